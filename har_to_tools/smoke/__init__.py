"""The smoke test, which calls every read to check that the catalog still matches the site."""
