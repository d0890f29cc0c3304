"""Where to take samples."""
