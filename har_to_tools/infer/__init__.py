"""Infer a catalog from recorded exchanges.

First, one pass over the recording collects the evidence:

1. `selection` decides which exchanges are calls to the app's API.
2. `collector` adds each call to an `endpoint`, which summarises its bodies as shapes (`schemas.shape`).
   `auth` notes the credentials, and `displayed_values` the values in tables and response headers.
3. `recorded_values` sorts all values by how private they are, for the `privacy` package.

Then `build` turns the endpoints into a catalog:

4. `occurrences` finds the fields in which each path segment and each id appears.
5. `paths` decides which segments are parameters, and groups the endpoints into routes.
6. `operations` gives each route its name, effect, links and arguments.
7. `schemas` writes the JSON Schemas, with what `forms` says about the arguments, and `auth` the security schemes.

`overrides` holds the user's corrections, which apply at several of these steps.
"""
