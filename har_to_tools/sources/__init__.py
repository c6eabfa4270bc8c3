"""Operations from anything but traffic: specs, found or given, and an app's scripts."""
