"""Terrain analysis on arrays: derivatives, the Gaussian pyramid, hydrology and landform indices."""
