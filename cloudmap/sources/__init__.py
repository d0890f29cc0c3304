"""Input rasters: where they are, how their values are coded, and the one reader."""
