"""A synthetic landscape whose soil is known everywhere, for the demo and for tests."""
