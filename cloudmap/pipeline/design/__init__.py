"""Sampling designs for a job's area."""
