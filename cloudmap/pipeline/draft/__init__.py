"""Draft a job file from a sample table and rasters, marking whatever had to be guessed."""
