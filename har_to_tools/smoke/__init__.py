"""Calling every read, to see whether the catalog still holds."""
