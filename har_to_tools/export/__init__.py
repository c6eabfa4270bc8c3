"""The formats that a catalog is written in."""
