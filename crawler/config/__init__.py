"""Settings: one site, and the `sites.toml` that lists them."""
