"""Finding a site's spec and scripts, with requests that only read."""
