"""The proxy that all browser traffic must pass. It holds writes and records everything."""
