"""Dated mosaics as stackstac's lazy (time, y, x) array.

stackstac lays out the chunks and the one reader fills them. Its own decoding would ignore a scale
in STAC 1.1 or in the file and a nodata in STAC, and would turn a missing file into NaN.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import rasterio.windows
import stackstac
import xarray as xr
from numpy.typing import NDArray

from cloudmap.covariates.lazy import georeferenced
from cloudmap.covariates.stored import Images
from cloudmap.grid import Grid, Tiling, Window
from cloudmap.sources.reader import Reader
from cloudmap.store.keys import fingerprint

_ANY_EPSG = 3857


def lazy_stack(images: Images, tiling: Tiling) -> xr.DataArray:
    """One image a date, chunked by date and tile."""
    grid = tiling.grid
    # stackstac takes only EPSG codes, so it is shown a grid of unit cells and never a real CRS.
    box = (0, 0, grid.width, grid.height)
    alone = {str(dated.date): Images((dated,), images.gaps) for dated in images.dates}
    items = [
        {
            "id": date,
            "properties": {
                "datetime": f"{date}T00:00:00Z",
                "proj:epsg": _ANY_EPSG,
                "proj:bbox": box,
            },
            "assets": {"value": {"href": date}},
        }
        for date in alone
    ]
    array = stackstac.stack(
        items,
        assets=["value"],
        epsg=_ANY_EPSG,
        resolution=1,
        bounds=box,
        chunksize=tiling.size,
        dtype=np.dtype("float32"),
        fill_value=np.float32("nan"),
        rescale=False,
        xy_coords=False,
        properties=False,
        band_coords=False,
        reader=_Readers(alone, grid),  # type: ignore[arg-type]
    )
    times = np.array(list(alone), "datetime64[ns]")
    dataset = xr.Dataset({"value": (("time", "y", "x"), array.data[:, 0])}, {"time": times})
    return georeferenced(dataset, grid)["value"]


class _Readers:
    """Stands in for stackstac's reader class. It is no dataclass, so Dask does not look inside."""

    def __init__(self, dates: dict[str, Images], grid: Grid) -> None:
        self._dates, self._grid = dates, grid

    def __dask_tokenize__(self) -> str:
        return fingerprint(self._dates, self._grid)

    def __call__(self, url: str, **_: Any) -> "_Date":
        return _Date(self._dates[url], self._grid)


@dataclass(frozen=True, repr=False)
class _Date:
    """stackstac's reader protocol. Each read opens its own files, so threads share nothing."""

    images: Images
    grid: Grid

    def read(self, window: rasterio.windows.Window) -> NDArray[np.float32]:
        cells = Window(*map(int, (window.row_off, window.col_off, window.height, window.width)))
        with Reader(self.grid) as reader:
            return self.images.read(reader, self.images.dates[0], cells)

    def close(self) -> None:
        """Nothing stays open."""
