"""Settings, from `sites.toml` and from command-line flags. Both the crawler and the client use them."""
