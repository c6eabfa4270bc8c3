"""The HTTP client: TLS, proxies and rate limits."""
