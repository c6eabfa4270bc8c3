"""Turn recorded paths into templates such as `/users/{user_id}`.

`segments` splits a path and recognises ids by their form. `tree` holds all the paths of an origin. `templating` finds
the remaining parameters from evidence. `routes` lists the resulting templates and names their parameters.
"""
