"""Merging catalogs, operations and schemas from several sources and runs."""
