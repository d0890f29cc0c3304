"""Models of a soil property: mathematics on arrays, with no I/O."""
