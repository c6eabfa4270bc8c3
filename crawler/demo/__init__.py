"""A small backoffice for the first run."""
