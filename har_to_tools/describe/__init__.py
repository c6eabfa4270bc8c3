"""Better descriptions, proposed by a model. All else works without them."""
