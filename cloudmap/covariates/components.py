"""Principal components of a stored series: one pass to fit them, and one to score the cells."""

import datetime
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass

import numpy as np
from numpy.typing import NDArray

from cloudmap.covariates.engine import Engine
from cloudmap.grid import Window
from cloudmap.series.components import Basis, Scatter
from cloudmap.series.days import day_numbers
from cloudmap.store.cube import Cube

BASIS = "basis.npz"
"""Beside the scores: each date's mean, the loadings and the shares of variance."""
HELD_BYTES = 256 << 20
"""A tile whose dates need more than this passes through a temporary file."""
_RETURNED_BYTES = 256 << 20


@dataclass(frozen=True)
class Components:
    name: str
    stack: Cube
    dates: Sequence[datetime.date]
    scores: Cube

    def complete(self, engine: Engine, area: Cube | None) -> None:
        pending = self.scores.pending()
        if pending and not self.scores.folder.exists(BASIS):
            self.scores.folder.write_arrays(BASIS, asdict(self._fit(engine, area)))
        engine.map("derive", self._store_scores, pending)

    def _fit(self, engine: Engine, area: Cube | None) -> Basis:
        """On the area's cells, because which cells share a tile with it depends on the tile size."""
        tiles = list(self.stack.tiling.tiles())
        # Each task returns a matrix of dates by dates, so very many tiles must share tasks.
        tasks = min(len(tiles), _RETURNED_BYTES // (8 * len(self.dates) ** 2))
        jobs = [(tiles[first::tasks], area) for first in range(tasks)]
        scatter = Scatter.pooled(engine.map("derive", self._scatter, jobs))
        return Basis.fit(scatter, len(self.scores.names), f"Covariate {self.name!r}")

    def _scatter(self, job: tuple[list[Window], Cube | None]) -> Scatter:
        tiles, area = job
        return Scatter.pooled(part for tile in tiles for part in self._tile_scatters(tile, area))

    def _tile_scatters(self, tile: Window, area: Cube | None) -> Iterator[Scatter]:
        inside = ~np.isnan(area.read(tile)[0]) if area else np.ones(tile.shape, bool)
        for rows, values in self._strips(tile):
            yield Scatter.of(day_numbers(self.dates), values, inside[rows])

    def _store_scores(self, tile: Window) -> None:
        basis, times = Basis(**self.scores.folder.read_arrays(BASIS)), day_numbers(self.dates)
        strips = [basis.scores(times, values) for _, values in self._strips(tile)]
        self.scores.write(tile, np.concatenate(strips, axis=1))

    def _strips(self, tile: Window) -> Iterator[tuple[slice, NDArray[np.float32]]]:
        """Some rows of a tile at a time, with all their dates. Each chunk is fetched once."""
        names = [str(date) for date in self.dates]
        if 4 * len(names) * tile.size <= HELD_BYTES:
            yield slice(None), self.stack.read(tile, names)
            return
        height = max(HELD_BYTES // 4 // (4 * len(names) * tile.width), 1)
        with tempfile.TemporaryFile() as spool:
            for name in names:
                spool.write(self.stack.read(tile, [name]).data)
            for top in range(0, tile.height, height):
                strip = np.empty(
                    (len(names), min(height, tile.height - top), tile.width), np.float32
                )
                for date, image in enumerate(strip):
                    spool.seek(4 * (date * tile.size + top * tile.width))
                    spool.readinto(image.data)
                yield slice(top, top + height), strip
