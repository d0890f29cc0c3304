"""The stages of a run: ingest, derive, sample, fit, predict and publish."""
