"""The API reference, for people: Markdown, one HTML page, and Confluence's storage format."""

from har_to_tools.export.wiki.rendering import MARKER, to_confluence, to_html, to_markdown

__all__ = ["MARKER", "to_confluence", "to_html", "to_markdown"]
