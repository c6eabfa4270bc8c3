"""The daemon: it crawls each site on a schedule, stores and publishes the results, and serves a status page."""
