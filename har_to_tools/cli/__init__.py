"""The `har-to-tools` command."""
