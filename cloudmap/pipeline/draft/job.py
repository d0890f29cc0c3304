"""Put a draft together, and write it."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from cloudmap.errors import InputError
from cloudmap.pipeline.draft.columns import Columns, read_columns
from cloudmap.pipeline.draft.covariates import covariate_blocks
from cloudmap.pipeline.draft.depths import find_depths
from cloudmap.pipeline.draft.grid import grid_keys
from cloudmap.pipeline.draft.lines import EDIT, GUESS, UNKNOWN, Block, Key, absolute, from_folder
from cloudmap.pipeline.draft.position import GPS, Points, System, find_points
from cloudmap.pipeline.draft.properties import find_properties
from cloudmap.pipeline.draft.rasters import VECTOR, Raster, expand, find_rasters
from cloudmap.projection import crs_label, parse_crs, reproject
from cloudmap.samples.formats import TableFile

Ask = Callable[[Sequence[System]], str | None]
"""Is given the systems that fit, and returns the samples' CRS, or None if the user does not know."""


@dataclass(frozen=True)
class Request:
    """The arguments of ``cloudmap init``. Relative paths start at the working folder."""

    samples: str
    rasters: Sequence[str]
    job: str = "cloudmap.toml"
    crs: str | None = None
    properties: Sequence[str] = ()
    sites: str | None = None
    sheet: str | None = None
    encoding: str = "utf-8"

    @property
    def folder(self) -> str:
        return os.path.dirname(absolute(self.job))


@dataclass(frozen=True)
class Draft:
    """The file written. By key: what must be edited before it runs, and why each guess was made."""

    job: str
    edits: dict[str, str]
    guesses: dict[str, str]
    crs_candidates: list[str]


def write_draft(request: Request, ask: Ask | None = None) -> Draft:
    """Draft a job file. An existing file is never replaced."""
    path = absolute(request.job)
    if "://" in path or os.path.lexists(path):
        fault = "is not on this disk" if "://" in path else "exists, and is not replaced"
        raise InputError(f"{request.job} {fault}. Name another file with --job.")
    blocks, systems = _blocks(request, ask)
    try:
        os.makedirs(request.folder, exist_ok=True)
        with open(path, "x", encoding="utf-8") as file:
            file.write("\n\n".join(block.text for block in blocks) + "\n")
    except OSError as error:
        raise InputError(
            f"{request.job} cannot be written ({error}). Name another with --job."
        ) from None
    keys = {f"{b.title}.{k.name}": k for b in blocks if b.active for k in b.keys if k.active}
    edits = {name: key.edit for name, key in keys.items() if key.edit}
    guesses = {name: key.guess for name, key in keys.items() if key.guess}
    return Draft(request.job, edits, guesses, [str(own) for own in systems])


def _blocks(request: Request, ask: Ask | None) -> tuple[list[Block], Sequence[System]]:
    """The draft, and the systems that fit if the samples' own is still unknown."""
    file = TableFile(absolute(request.samples), request.sheet, request.encoding)
    sites = TableFile(absolute(request.sites), None, request.encoding) if request.sites else None
    columns, joining = read_columns(file, sites, request.properties)
    hrefs = [href for href in expand(request.rasters) if href != file.href]
    vectors = [href for href in hrefs if href.lower().endswith(VECTOR)]
    rasters = find_rasters([href for href in hrefs if href not in vectors])
    if not rasters:
        raise InputError("None of the files after the sample table is a raster. Name at least one.")
    points, crs = _locate(columns, rasters, request.crs or columns.table.crs, ask)
    depths = find_depths(columns)
    site = joining or (columns.site(points.xy) if points else None)
    used = [*(points.names if points else ()), site or ""]
    properties, codes = find_properties(columns, depths, used, request.properties)
    samples = [
        *_file_keys(request),
        *_position_keys(points, crs, declared=bool(columns.table.crs) and not request.crs),
        *([Key("site", site, guess="an id for each place")] if site else []),
        *depths.keys,
        *([Key("missing", codes, guess="these look like codes, not values")] if codes else []),
    ]
    blocks = [
        _top(request.job),
        Block("grid", grid_keys(rasters, _lonlat(points, rasters), request.folder)),
        Block("samples", samples),
        *properties,
        *covariate_blocks(rasters, vectors, request.folder),
        Block("model", [Key("kind", "gp", hint='or "forest" or "ensemble"')]),
        Block("validation", [Key("folds", 10)]),
    ]
    return blocks, points.systems if points and not crs else ()


def _top(job: str) -> Block:
    name = os.path.basename(job)
    above = [
        f"Drafted by `cloudmap init`. Fill in any line marked {EDIT}, look over each {GUESS}, then:",
        f"  cloudmap check {name}",
        f"  cloudmap run {name}",
    ]
    # Two drafts in one folder would otherwise take turns at one catalog.
    output = "output" if name == Request.job else f"{os.path.splitext(name)[0]}-output"
    return Block("", [Key("output", output, hint="a folder, or s3://bucket/prefix")], above=above)


def _locate(
    columns: Columns, rasters: Sequence[Raster], crs: str | None, ask: Ask | None
) -> tuple[Points | None, str | None]:
    if crs is None:
        points = find_points(columns, rasters, None)
        if not (ask and points and (crs := ask(points.systems))):
            return points, None
    parse_crs(crs)
    points = find_points(columns, rasters, crs)
    if points and not points.systems:
        other = find_points(columns, rasters, None)
        fitting = "".join(f"\n  {own}" for own in (other.systems if other else ()))
        raise InputError(
            f"In {crs_label(crs)}, no sample of {columns.table.address} falls on all of the rasters. "
            + (
                f"Check --crs. These would fit:{fitting}"
                if fitting
                else "Check --crs and the rasters."
            )
        )
    return points, crs


def _lonlat(points: Points | None, rasters: Sequence[Raster]) -> NDArray | None:
    """Near enough to frame the map, since the systems that fit all put the samples on the rasters."""
    if not points or not points.systems:
        return None
    crs = points.systems[0].crs
    x, y = points.xy[points.inside(crs, rasters)].T
    return np.column_stack(reproject(x, y, crs, GPS))


def _file_keys(request: Request) -> Iterator[Key]:
    for name, path in (("path", request.samples), ("sites", request.sites)):
        if path:
            yield Key(name, from_folder(absolute(path), request.folder))
    if request.sheet:
        yield Key("sheet", request.sheet)
    if request.encoding != Request.encoding:
        yield Key("encoding", request.encoding)


def _position_keys(points: Points | None, crs: str | None, declared: bool) -> Iterator[Key]:
    if points is None:
        yield Key("x", UNKNOWN, edit="the column of longitude or easting")
        yield Key("y", UNKNOWN, edit="the column of latitude or northing")
    elif points.names:
        yield Key("x", points.names[0], guess=points.why)
        yield Key("y", points.names[1], guess=points.why)
    if crs is None:
        key = Key("crs", UNKNOWN, edit='the coordinate system of x and y, as "EPSG:..."')
        if points and points.systems:
            lead = "Only the survey's records can say which system this is. These would fit:"
            key = replace(key, above=[lead, *(f"  {own}" for own in points.systems)])
        yield key
    elif not declared:
        yield Key("crs", crs)
