"""Signing in with the browser, and keeping the crawl signed in."""
