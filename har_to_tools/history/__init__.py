"""An API over time.

`observation` is what one run showed, and `health` decides whether to trust it. `accumulate` adds a healthy run to
the site's catalog, and `diff` lists what changed. `store` keeps the runs and catalogs in `history.db`.
"""
