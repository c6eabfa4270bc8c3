"""`sites.toml`: the sites, and how to sign in to them. The crawler and the runtime both read it."""
