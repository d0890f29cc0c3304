"""Partial least squares regression (PLS1, Wold et al. 2001), for many subsets of the rows at once.

The spectra are never deflated or copied. Each fit's next score is X·Xᵀ·residual, made orthogonal
to its earlier ones, so that one pair of matrix products advances every fold by a component.
"""

from dataclasses import dataclass

import numpy as np

SCORE_BYTES = 200 << 20


@dataclass(frozen=True, eq=False)
class Components:
    """``scores`` is (fit, component, row), orthonormal over each fit's own rows, and zero for a
    component that the data leave no room for. ``loadings`` is (fit, component), ``means`` (fit,).
    """

    scores: np.ndarray
    loadings: np.ndarray
    means: np.ndarray

    def predictions(self) -> np.ndarray:
        """(fit, component, row): with one component, with two, and so on."""
        return self.means[:, None, None] + np.cumsum(self.scores * self.loadings[..., None], axis=1)


def fit_pls(X: np.ndarray, y: np.ndarray, seen: np.ndarray, count: int) -> Components:
    """Fit ``count`` components to centred, unscaled X, (row, band).

    ``y`` and ``seen`` are (fit, row). A fit learns from the rows that it sees, and scores them all;
    its other values of y may be NaN.
    """
    X = X - X[seen.any(axis=0)].mean(axis=0)
    # With few rows and many fits it is cheaper to form X·Xᵀ once.
    gram = X @ X.T if len(X) < min(2 * X.shape[1], 4 * len(y) * count) else None
    rows = seen.sum(axis=1, keepdims=True)
    means = np.sum(y, axis=1, where=seen, keepdims=True) / rows
    residual = np.where(seen, y - means, 0)
    scores, loadings = np.zeros((len(y), count, len(X))), np.zeros((len(y), count))
    rounding = 1e-13 * np.vdot(X, X) * np.linalg.norm(residual, axis=1)
    for k in range(count):
        score, earlier = (residual @ X) @ X.T if gram is None else residual @ gram, scores[:, :k]
        score -= np.vecdot(score, seen)[:, None] / rows
        score -= ((earlier @ (score * seen)[..., None]).mT @ earlier)[:, 0]
        size = np.linalg.norm(score * seen, axis=1)
        scores[:, k] = score / np.where(size > rounding, size, np.inf)[:, None]
        loadings[:, k] = np.vecdot(scores[:, k], residual)
        residual -= loadings[:, [k]] * scores[:, k] * seen
    return Components(scores, loadings, means[:, 0])


def held_out_predictions(X: np.ndarray, y: np.ndarray, folds: np.ndarray, count: int) -> np.ndarray:
    """Predictions for nested cross-validation, as (fold, component, row), of (row,) values y.

    At [j, :, i], row i is predicted without its own fold and without fold j. So [folds[i], :, i]
    is plain cross-validation, and [j] is that of the table which lacks fold j.
    """
    first, second = np.triu_indices(folds.max() + 1)
    held = np.empty((folds.max() + 1, count, len(y)))
    batch = max(SCORE_BYTES // (8 * count * len(y)), 1)
    for start in range(0, len(first), batch):
        a, b = first[start : start + batch], second[start : start + batch]
        seen = (folds != a[:, None]) & (folds != b[:, None])
        fitted = fit_pls(X, np.broadcast_to(y, seen.shape), seen, count)
        for i, j, predicted in zip(a, b, fitted.predictions(), strict=True):
            held[i][:, folds == j], held[j][:, folds == i] = (
                predicted[:, folds == j],
                predicted[:, folds == i],
            )
    return held
