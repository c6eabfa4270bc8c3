"""Keep credentials and the site's data out of everything that is published.

The site's data. A recorded word is published only if there is evidence that it belongs to the API:

- `vocabulary` classifies one text (using `value_index`), and `keys` classifies all the keys of an object together.
- `forms` asks for more evidence, for the labels, options and limits that a page shows.
- `scrubbing` applies both to a catalog (using `removal`), and `stored` to the catalog of an earlier run.

Credentials:

- `known_secrets` decides which credentials are safe to search for, and how they may be spelled.
- `masking` masks them in traffic, and `results` in the responses that a model sees.
- `scanning` is the last check before anything is written.
"""
