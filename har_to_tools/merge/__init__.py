"""Merging catalogs, operations and schemas from several sources and runs.

`catalogs` merges the specs, traffic and scripts of one run. `history.accumulate` merges that with earlier runs.
Both merge each pair of operations with `operations`. Schemas from different runs are merged by `schemas`.
"""
