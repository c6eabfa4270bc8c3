"""Word lists and dictionaries: what the words in paths, field names and labels mean."""
