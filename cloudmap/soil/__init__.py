"""Soil science on arrays."""
