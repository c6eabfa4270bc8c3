"""Signing in without a browser, and the parts of signing in that the crawler shares."""
