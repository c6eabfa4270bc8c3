"""Choosing what to click next, and clicking it."""
