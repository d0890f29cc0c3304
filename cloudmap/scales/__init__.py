"""The spatial scales at which a soil property varies."""
