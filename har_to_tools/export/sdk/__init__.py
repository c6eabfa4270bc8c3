"""Typed clients that need nothing installed. All of a catalog's text enters them as string literals."""
