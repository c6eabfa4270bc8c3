"""Infer the parts of an operation from its route: `names`, `effects`, `links` and `arguments`."""
