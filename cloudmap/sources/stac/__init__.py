"""STAC catalogues: the search for items, and their assets as the one reader takes them."""
