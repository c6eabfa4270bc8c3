"""Finds a site's specs and scripts, with requests that only read. Start at `search`."""
