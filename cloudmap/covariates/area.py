"""The mapped area: the grid, less what lies outside the area's polygons or under a mask."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import shapely
from numpy.typing import NDArray

from cloudmap.covariates.covariate import Covariate, Layer, Workspace
from cloudmap.covariates.engine import Engine
from cloudmap.covariates.mosaic import Mosaic
from cloudmap.grid import Bounds, Tiling, Window
from cloudmap.sources.polygons import burn
from cloudmap.store.cube import Cube

VERSION = 1
Shapes = NDArray[np.object_]


@dataclass(frozen=True)
class ClassMask:
    """Removes the cells of some classes or, with ``keep``, all other cells, missing ones included."""

    classes: Mosaic
    codes: tuple[int, ...]
    keep: bool

    def allows(self, window: Window) -> NDArray[np.bool_]:
        return np.isin(self.classes.cube.read(window)[0], self.codes) == self.keep


@dataclass(frozen=True)
class Outline:
    """A cell is inside if its centre is in ``within`` (None is anywhere) and not in ``without``."""

    within: Shapes | None = None
    without: Shapes = field(default_factory=lambda: np.array([], dtype=object))

    def touched(self, tiling: Tiling) -> Tiling:
        """The tiling without the tiles that lie wholly outside."""
        if self.within is None:
            return tiling
        boxes = shapely.box(*np.transpose([tiling.grid.crop(t).bounds for t in tiling.tiles()]))
        used = np.zeros(len(boxes), bool)
        used[shapely.STRtree(boxes).query(self.within, predicate="intersects")[1]] = True
        return tiling.keeping(used.reshape(tiling.shape))

    def holds(self, x: NDArray, y: NDArray) -> NDArray[np.bool_]:
        points = shapely.STRtree(shapely.points(x, y))
        inside = np.full(len(x), self.within is None)
        if self.within is not None:
            inside[points.query(self.within, predicate="intersects")[1]] = True
        inside[points.query(self.without, predicate="contains")[1]] = False
        return inside

    def clipped(self, boxes: Sequence[Bounds]) -> list["Outline"]:
        """Its share of each box."""

        def clip(shapes: Shapes) -> Iterator[Shapes]:
            tree = shapely.STRtree(shapes)
            for box in boxes:
                parts = shapely.clip_by_rect(shapes[tree.query(shapely.box(*box))], *box)
                yield parts[~shapely.is_empty(parts)]

        within = itertools.repeat(None) if self.within is None else clip(self.within)
        return list(map(Outline, within, clip(self.without)))

    @property
    def key(self) -> list[object]:
        return [
            None if s is None else b"".join(shapely.to_wkb(s)) for s in (self.within, self.without)
        ]


@dataclass(frozen=True)
class Area(Covariate):
    """One layer, 1 inside the mapped area and NaN outside it."""

    outline: Outline
    masks: tuple[ClassMask, ...]
    cube: Cube

    @classmethod
    def plan(cls, outline: Outline, masks: Sequence[ClassMask], workspace: Workspace) -> "Area":
        return cls(
            outline,
            tuple(masks),
            workspace.cube("ingest", ["area"], ("area", VERSION, outline, masks)),
        )

    @property
    def layers(self) -> tuple[Layer, ...]:
        return (Layer("area", "area"),)

    @property
    def cubes(self) -> tuple[Cube, ...]:
        return (self.cube, *(mask.classes.cube for mask in self.masks))

    @property
    def is_whole_grid(self) -> bool:
        return self.outline.within is None and not len(self.outline.without) and not self.masks

    def ingest(self, engine: Engine) -> None:
        for mask in self.masks:
            mask.classes.store(engine)
        # Each task gets only its own tile's share of the polygons.
        tiles = self.cube.pending()
        shares = self.outline.clipped([self.cube.grid.crop(tile.grow(2)).bounds for tile in tiles])
        parts = list(zip(tiles, shares, strict=True))
        engine.map("ingest", partial(_store_tile, replace(self, outline=Outline())), parts)

    def read(self, window: Window, names: Sequence[str]) -> NDArray[np.float32]:
        return self.cube.read(window)


def _store_tile(area: Area, part: tuple[Window, Outline]) -> None:
    tile, outline = part

    def covered(shapes: Shapes) -> NDArray[np.bool_]:
        return burn(list(shapes), [1] * len(shapes), area.cube.grid, tile) == 1

    inside = ~covered(outline.without)
    if outline.within is not None:
        inside &= covered(outline.within)
    for mask in area.masks:
        inside &= mask.allows(tile)
    area.cube.write(tile, [np.where(inside, np.float32(1), np.nan)])
