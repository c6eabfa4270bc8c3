"""From recorded exchanges to a catalog."""
