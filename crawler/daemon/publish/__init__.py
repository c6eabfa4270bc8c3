"""Publishing the API reference to wikis, and sending notifications to a webhook."""
