"""The steps from recordings and specs to an output folder."""
