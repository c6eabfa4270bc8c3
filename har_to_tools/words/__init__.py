"""What the words in paths, names and labels mean."""
