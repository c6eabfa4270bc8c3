"""Reading an app's calls out of its scripts. Nothing is run: expressions are evaluated as far as their text allows."""
