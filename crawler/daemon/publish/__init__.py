"""Sending the reference to wikis, and the news to a webhook."""
