"""A small backoffice that `har-crawler demo` crawls."""
