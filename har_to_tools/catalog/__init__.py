"""The catalog: the model of an API that every source produces and every export reads."""
