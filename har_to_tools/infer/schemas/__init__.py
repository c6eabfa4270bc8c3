"""Infers JSON Schemas from samples.

`shape` summarises the samples while the recording is read. `records` then finds the maps, the recursive types and the
shared types among them. `writer` writes the result as JSON Schema.
"""
