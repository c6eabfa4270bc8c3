"""Finds the API calls in an app's scripts. Nothing is run: expressions are evaluated as far as their source allows."""
