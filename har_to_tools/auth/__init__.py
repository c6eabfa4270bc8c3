"""Signing in over HTTP, without a browser. The crawler shares the parts that need no HTTP client."""
