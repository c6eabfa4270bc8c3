"""Nexacro's datasets, in SSV, XML and JSON. docs/nexacro.md has the formats' limits."""
