"""The covariate functions for lazy DataArrays. None computes anything until a value is asked for."""
