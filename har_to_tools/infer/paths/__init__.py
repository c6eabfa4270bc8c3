"""Turn recorded paths into templates such as `/users/{user_id}`.

`segments` splits a path and recognises ids by their form. `hosts` finds the origins that serve one app, and `long_ids`
the ids that contain slashes. `tree` holds all the paths of an origin. `templating` finds the remaining parameters from
evidence. `routes` lists the resulting templates and names their parameters. `finding` runs these steps.
"""
