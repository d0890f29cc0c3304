"""Put samples on the grid, and say what is wrong when they miss it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cloudmap.errors import InputError
from cloudmap.grid import Grid
from cloudmap.projection import crs_label, parse_crs, reproject
from cloudmap.samples.layout import Position
from cloudmap.samples.numbers import Numbers


@dataclass(frozen=True)
class Coordinates:
    """Points as the table gives them, (row, 2), with NaN where it gives none."""

    xy: NDArray[np.float64]
    crs: str

    @classmethod
    def read(cls, numbers: Numbers, position: Position) -> "Coordinates":
        table = numbers.table
        if position.x and position.y:
            xy, crs = (
                np.column_stack([numbers.read(position.x), numbers.read(position.y)]),
                position.crs,
            )
        elif table.points is not None:
            xy, crs = table.points, position.crs or table.crs
        else:
            raise InputError(
                f"{table.address} has no points. Name its columns in samples.x and samples.y."
            )
        if crs is None:
            raise InputError(
                f"{table.address} does not say what its coordinates are. Set samples.crs, "
                'for example to "EPSG:4326" for GPS longitude and latitude.'
            )
        return cls(np.where(np.isnan(xy).any(axis=1, keepdims=True), np.nan, xy), crs)

    def on(self, grid: Grid) -> NDArray[np.float64]:
        return np.column_stack(reproject(self.xy[:, 0], self.xy[:, 1], self.crs, grid.crs))

    def inside(self, grid: Grid) -> NDArray[np.bool_]:
        return grid.cells(*self.on(grid).T)[0] >= 0


def faults(points: Coordinates, grid: Grid, address: str) -> NDArray[np.object_]:
    """Why each point cannot be used, or "". A fault of the whole table is an error."""
    inside, swapped = points.inside(grid), Coordinates(points.xy[:, ::-1], points.crs).inside(grid)
    absent = np.isnan(points.xy[:, 0])
    if absent.all():
        raise InputError(
            f"{address} has no row with coordinates. Check samples.x, samples.y and samples.site."
        )
    if not inside.any() or swapped.sum() > 2 * inside.sum():
        count = f"{address}: {np.sum(~inside & ~absent):,} of {np.sum(~absent):,} rows lie outside the grid. "
        if swapped.any():
            raise InputError(
                f"{count}With x and y swapped, {swapped.sum():,} lie inside. Swap samples.x and "
                "samples.y: x is the longitude or easting."
            )
        raise InputError(count + _crs_remedy(points, grid))
    reasons = np.where(inside, "", "outside the grid").astype(object)
    reasons[~inside & swapped] = "outside the grid: x and y look swapped"
    reasons[absent] = "no coordinates"
    return reasons


def _crs_remedy(points: Coordinates, grid: Grid) -> str:
    declared = crs_label(points.crs)
    for crs in (grid.crs, "EPSG:4326"):
        for order, also in ((1, ""), (-1, ", and x and y swapped")):
            if Coordinates(points.xy[:, ::order], crs).inside(grid).any():
                return (
                    f"They would lie inside with samples.crs = {crs_label(crs)!r}, "
                    f"not {declared!r}{also}. Check the CRS."
                )
    x, y = np.nanmedian(points.xy, axis=0)
    unit = "degrees" if parse_crs(points.crs).is_geographic else "map units"
    left, bottom, right, top = grid.bounds
    middle = reproject(
        np.array([(left + right) / 2]), np.array([(bottom + top) / 2]), grid.crs, points.crs
    )
    return (
        f"They lie around ({x:.7g}, {y:.7g}), and the grid around ({middle[0][0]:.7g}, {middle[1][0]:.7g}) "
        f"in the {unit} of {declared}. Check samples.crs, the coordinates' signs and the grid."
    )
