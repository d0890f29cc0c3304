"""Covariates as lazy layers on the job's grid: the one way that samples and maps get their values."""
