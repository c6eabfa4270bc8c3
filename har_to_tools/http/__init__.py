"""The HTTP, WebSocket and gRPC client, with its TLS, proxy and rate limits."""
