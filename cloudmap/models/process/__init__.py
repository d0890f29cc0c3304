"""The Gaussian process: ``fit.py`` makes one, ``predictor.py`` maps with it."""
