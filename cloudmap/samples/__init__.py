"""Soil samples: from a table as people keep it to observations by site, property and depth."""
