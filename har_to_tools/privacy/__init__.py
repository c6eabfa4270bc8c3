"""What may be published. A recorded word is published only on evidence that it belongs to the API.

`vocabulary` judges a word, `keys` the keys of an object together, and `scrubbing` applies both to a catalog.
`scanning` is the last check of what is about to be written.
"""
