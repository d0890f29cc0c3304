"""The page of the scale analysis."""
