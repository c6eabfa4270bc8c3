"""Find the values that the app always sends, so that calls can send them too.

That a value never varied in a recording proves little: a short one has one id, one search and one page. `finder` asks
for more evidence, from the other routes (`candidates`) and from names (`roles`). `grids` finds a grid's columns, and
`tenants` the constants in paths.
"""
