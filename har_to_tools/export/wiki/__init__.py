"""The API reference, for people: Markdown, one HTML page, and Confluence's storage format."""
