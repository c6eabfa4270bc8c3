"""One module for each protocol: how its calls are recognised, named, encoded and sent."""
