"""The `har-crawler` command."""
