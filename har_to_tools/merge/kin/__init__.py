"""Guessing what no source shows from related operations. `step.add_kin` is the entry point.

`places` says which records an operation is about, `records` finds them in responses, and `fields` indexes what is
known by name. With those, `blanks` gives types, `responses` and `bodies` give whole ones, and `paths` gives ids.
"""
