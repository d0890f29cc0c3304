"""The arguments of a scikit-learn regressor's ``fit``, as a training table."""

import math
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_consistent_length, validate_data

from cloudmap.errors import InputError, suggest
from cloudmap.models.training import Column, Role, Training


def training_table(
    model: Any, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None, error: ArrayLike | None
) -> Training:
    """The table that an estimator's ``spatial``, ``categorical`` and ``bounds`` describe."""
    rows, values = validate_data(model, X, y, dtype=np.float64, y_numeric=True)
    names = list(getattr(model, "feature_names_in_", [f"x{j}" for j in range(rows.shape[1])]))
    spatial = _positions("spatial", model.spatial, names)
    categorical = _positions("categorical", model.categorical, names)
    if len(set(spatial) - set(categorical)) != len(spatial) or len(spatial) not in (0, 2):
        raise InputError(f"spatial is {model.spatial!r}. Give the two columns that hold x and y.")
    roles: dict[int, Role] = dict.fromkeys(categorical, "categorical")
    roles.update(dict.fromkeys(spatial, "spatial"))
    if error is not None:
        error = np.asarray(error, dtype=float)
        if error.shape not in ((), values.shape) or not (error >= 0).all():
            raise InputError("error must be one sd of 0 or more, or one for each row.")
        error = np.broadcast_to(error, values.shape)
    check_consistent_length(rows, groups)
    labels = rows[:, spatial] if groups is None and spatial else groups
    return Training(
        rows,
        values.astype(float),
        tuple(Column(name, roles.get(j, "numeric")) for j, name in enumerate(names)),
        None if labels is None else _number(np.asarray(labels)),
        error,
        getattr(model, "bounds", None) or (-math.inf, math.inf),
    )


def _number(labels: np.ndarray) -> np.ndarray:
    return np.unique(labels, axis=0 if labels.ndim > 1 else None, return_inverse=True)[1].ravel()


def _positions(parameter: str, chosen: Sequence[int | str] | None, names: list[str]) -> list[int]:
    """Columns are given by position or name, or all together as a mask."""
    chosen = [] if chosen is None else [chosen] if isinstance(chosen, str) else list(chosen)
    if any(isinstance(own, bool | np.bool_) for own in chosen):
        if len(chosen) != len(names):
            raise InputError(f"As a mask, {parameter} needs a value for each of X's columns.")
        return np.flatnonzero(np.array(chosen, bool)).tolist()
    positions = []
    for column in chosen:
        if isinstance(column, Integral) and -len(names) <= int(column) < len(names):
            positions.append(int(column) % len(names))
        elif column in names:
            positions.append(names.index(str(column)))
        else:
            raise InputError(
                f"{parameter} names the column {column!r}, which is not among the {len(names)} "
                f"of X. {suggest(str(column), names)}"
            )
    return positions
