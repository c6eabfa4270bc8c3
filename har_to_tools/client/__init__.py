"""Builds and sends calls to the operations of a catalog. Signing in is left to `auth`."""
