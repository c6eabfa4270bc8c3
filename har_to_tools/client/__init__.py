"""Calling a catalog's operations."""
