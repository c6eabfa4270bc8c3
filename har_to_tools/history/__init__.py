"""An API over time: what changed, a catalog that accumulates, and the store that keeps both."""
