"""How good a model is and where it holds: folds, scores, importance, applicability."""
