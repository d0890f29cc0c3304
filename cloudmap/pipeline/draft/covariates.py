"""A table for each covariate, with its kind guessed from names, legends and a glimpse of its values."""

import os
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from rasterio.enums import ColorInterp
from rasterio.windows import Window

from cloudmap.errors import InputError
from cloudmap.pipeline.draft.columns import has_word
from cloudmap.pipeline.draft.lines import UNKNOWN, Block, Key, from_folder, new_name
from cloudmap.pipeline.draft.rasters import Raster
from cloudmap.samples.formats import TableFile, read_table
from cloudmap.samples.table import text
from cloudmap.sources import gdal
from cloudmap.sources.header import Header
from cloudmap.sources.polygons import read_features

FEW_CLASSES, MANY_CLASSES = 20, 255
"""How many whole numbers suggest classes: by themselves, and with a telling name."""
_GLIMPSE = 256

_ELEVATION = r"dem(srt|top)?x?|dtm|dsm|dgm|mnt|\w+dem|elev(ation)?|altitude|srtm"
_DERIVED = r"slope|aspect|twi|tpi|tri|curv\w*|wetness|hillshade|mrvbf|rough\w*|flow\w*|sd|std"
_CLASSES = (
    r"(land|world)?cover|(land)?use|lulc|lc|clc|corine|geol\w*|lith\w*|class\w*|(soil)?type|units?"
)
_RESERVED = ("x", "y", "coordinates")


def elevation(rasters: Sequence[Raster]) -> Raster | None:
    """The finest of those that are named like an elevation model."""
    named = [
        own
        for own in rasters
        if has_word(own.stem, _ELEVATION) and not has_word(own.stem, _DERIVED)
        if len(own.first.descriptions) == 1 and not own.dates
    ]
    return min(named, key=lambda own: own.metres, default=None)


def covariate_blocks(rasters: Sequence[Raster], vectors: Sequence[str], folder: str) -> list[Block]:
    dem = elevation(rasters)
    tables = [table for own in rasters for table in _raster_tables(own, own is dem, folder)]
    tables += [_vector_table(href, folder) for href in vectors]
    # The terrain's layers are named <covariate>_slope and so on, as the user's own files may be.
    prefix = f"{new_name(dem.stem, _RESERVED)}_" if dem else None
    names = list(_RESERVED)
    for wish, _ in tables:
        name = new_name(wish, names)
        clashes = prefix and name.startswith(prefix)
        names.append(new_name(f"own_{name}", names) if clashes else name)
    pairs = zip(names[len(_RESERVED) :], tables, strict=True)
    return [Block(f"covariates.{name}", keys) for name, (_, keys) in pairs]


def _raster_tables(raster: Raster, is_dem: bool, folder: str) -> Iterator[tuple[str, list[Key]]]:
    paths = [from_folder(href, folder) for href in raster.source]
    tiles = f"{len(raster.headers)} tiles of one mosaic" * (
        len(raster.headers) > 1 and not raster.dates
    )
    source = Key("source", paths[0] if len(paths) == 1 else paths, guess=tiles)
    bands = raster.first.descriptions
    if raster.dates:
        yield raster.stem, [Key("kind", "series", guess=f"{raster.dates} dated images"), source]
    elif is_dem:
        why = "named like an elevation model; its heights must be in metres"
        yield raster.stem, [Key("kind", "terrain", guess=why), source]
    elif len(bands) > 1:
        for number, description in enumerate(bands, 1):
            yield f"{raster.stem}_{description or number}", [source, Key("band", number)]
    else:
        yield raster.stem, [source, *_classes(raster)]


def _classes(raster: Raster) -> Iterator[Key]:
    """Nothing for plain numbers or a yes and no. What may be codes is never taken without a word."""
    values, coloured = _glimpse(raster.first)
    if (values != values.round()).any() or not 0 < len(values) <= MANY_CLASSES:
        return
    legend = _legend(raster.first.file.href)
    signs = {
        "a legend lies beside it": legend,
        "it has a colour table": coloured,
        "by its name and its whole numbers": has_word(raster.stem, _CLASSES),
        f"it holds only {len(values)} whole numbers; remove this line if they are amounts": (
            2 < len(values) <= FEW_CLASSES
        ),
    }
    if why := next((why for why, sign in signs.items() if sign), ""):
        yield Key("kind", "categorical", guess=why)
    elif len(values) > 2:
        yield Key(
            "kind",
            "numeric",
            guess='its whole numbers are amounts; for classes write "categorical"',
        )
    if any(label != str(code) for code, label in legend.items()):
        yield Key("legend", legend)


def _glimpse(header: Header) -> tuple[NDArray, bool]:
    """The distinct values on a coarse lattice, and whether the file has a colour table."""

    def read() -> tuple[NDArray, bool]:
        with gdal.environment(), gdal.open_raster(header.file) as dataset:
            # Without overviews, a lattice over a large file would decode all of it.
            most = max(dataset.shape) if dataset.overviews(1) else 2048
            height, width = (min(side, most) for side in dataset.shape)
            middle = Window(
                (dataset.width - width) // 2, (dataset.height - height) // 2, width, height
            )
            shape = min(height, _GLIMPSE), min(width, _GLIMPSE)
            values = np.unique(
                dataset.read(1, window=middle, out_shape=shape, masked=True).compressed()
            )
            return values[np.isfinite(values)], dataset.colorinterp[0] == ColorInterp.palette

    return gdal.retrying(header.file, read)


def _legend(href: str) -> dict[int, str]:
    """The codes and labels of a table <raster>_legend.csv, if there is one that starts with those."""
    path = f"{os.path.splitext(href)[0]}_legend.csv"
    try:
        cells = read_table(TableFile(path), ["code", "value"]).cells if os.path.isfile(path) else ()
        return {int(code): text(label) for code, label, *_ in cells}
    except (InputError, ValueError):
        return {}


def _vector_table(href: str, folder: str) -> tuple[str, list[Key]]:
    columns = read_features(href).columns
    counts = {name: len(set(own)) for name, own in columns.items() if own.dtype == object}
    usable = [name for name, count in counts.items() if 1 < count <= MANY_CLASSES]
    if usable:
        column = Key(
            "column", min(usable, key=counts.__getitem__), guess="the text with fewest classes"
        )
    else:
        column = Key("column", UNKNOWN, edit=f"the column of classes, one of {', '.join(columns)}")
    kind = Key("kind", "categorical", guess="polygons")
    stem = os.path.splitext(os.path.basename(href))[0]
    return stem, [kind, Key("source", from_folder(href, folder)), column]
