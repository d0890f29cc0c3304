"""Dask clusters: starting one or joining one, and showing its progress."""
