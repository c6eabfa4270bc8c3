"""Finding Chromium, and two drivers for it behind one narrow interface."""
