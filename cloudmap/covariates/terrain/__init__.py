"""Terrain covariates: the halos, seams and expansion that make terrain analysis exact across tiles."""
