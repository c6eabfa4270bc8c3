"""The steps from recordings, specs and scripts to an output folder.

1. `read`: infer a catalog from recordings, and load what the folder already has.
2. `assemble`: merge that with specs and scripts, and apply the user's overrides and rules, and guess from kin.
3. `update`: for a run against a site, check the run's health and add it to the site's catalog.
   Files are not accumulated. They replace the folder's catalog, and only its names are carried over.
4. `output`: apply learned responses and descriptions, redact, scan and write.

`convert` runs steps 1 and 4, since inference applies the overrides itself. It must not load an HTTP client,
so `read` and `output` must not either. `discover` and the crawler run all four steps.
`learn` adds one write's response to a folder between two runs.

A catalog is redacted whenever it leaves a step to be compared, stored, returned or written.
"""
