"""Attributes with no bounded halo, each computed by one task that holds all the analysed cells."""

import numpy as np
from numpy.typing import NDArray

from cloudmap.covariates.terrain.extent import middle_cell, spacing
from cloudmap.covariates.terrain.steps import Band
from cloudmap.terrain.airflow import air_flow_height
from cloudmap.terrain.channels import base_level, strahler_order
from cloudmap.terrain.downslope import downslope_gradient
from cloudmap.terrain.heights import valley_depth
from cloudmap.terrain.routing import d8

_INNER = np.s_[1:-1, 1:-1]


def depth(dem: Band, slope: Band, sign: int) -> NDArray:
    """Valley depth, or with a sign of −1 slope height."""
    return valley_depth(sign * _bordered(dem), _bordered(slope), _spacing(dem))[_INNER]


def base(filled: Band, rank: Band, least_order: int) -> NDArray:
    z, cells = _bordered(filled), _spacing(filled)
    order = strahler_order(d8(z, _bordered(rank), cells)).reshape(z.shape)
    return base_level(z, order >= least_order, cells)[_INNER]


def downslope(filled: Band, rank: Band, slope: Band, drop: float) -> NDArray:
    """An outlet, which has no path downslope, takes its own gradient."""
    z, cells = _bordered(filled), _spacing(filled)
    gradient = downslope_gradient(z, d8(z, _bordered(rank), cells), cells, drop)
    return np.where(np.isnan(gradient), np.tan(_bordered(slope)), gradient)[_INNER]


def air_flow(dem: Band, towards: int) -> NDArray:
    return air_flow_height(dem.read(dem.cube.grid.window), middle_cell(dem.cube.grid), towards)


def _bordered(band: Band) -> NDArray[np.float32]:
    return band.read(band.cube.grid.window.grow(1))


def _spacing(band: Band) -> NDArray[np.float64]:
    return spacing(band.cube.grid, band.cube.grid.window.grow(1))
