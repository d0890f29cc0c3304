"""The published maps as one Zarr group, in format 2, which GDAL has long read as well as xarray."""

from collections.abc import Mapping, Sequence

import numpy as np

from cloudmap.grid import Tiling
from cloudmap.projection import parse_crs
from cloudmap.store.cube import CODEC
from cloudmap.store.folder import Folder


def create_group(
    folder: Folder,
    tiling: Tiling,
    variables: Mapping[str, Mapping[str, str]],
    depths: Sequence[tuple[str, float, float]],
) -> None:
    """Write the coordinates and an empty ([depth,] y, x) array for each variable and its attributes.

    Each depth is a label, a top and a bottom. A chunk is one tile at one depth.
    """
    import zarr

    grid, crs = tiling.grid, parse_crs(tiling.grid.crs)
    metadata: dict = {}
    group = zarr.create_group(metadata, zarr_format=2, attributes={"Conventions": "CF-1.8"})

    def coordinate(name: str, dimension: str, values: np.ndarray, **attributes: str) -> None:
        described: dict = {"_ARRAY_DIMENSIONS": [dimension] if dimension else [], **attributes}
        array = group.create_array(
            name,
            shape=values.shape,
            chunks=values.shape,
            dtype=values.dtype,
            fill_value=None,
            attributes=described,
            compressors=None,
            config={"write_empty_chunks": True},
        )
        array[...] = values

    for axis, centres in (
        ("y", grid.y(np.arange(grid.height))),
        ("x", grid.x(np.arange(grid.width))),
    ):
        coordinate(
            axis,
            axis,
            centres,
            units="m",
            axis=axis.upper(),
            standard_name=f"projection_{axis}_coordinate",
        )
    wkt = crs.to_wkt()
    coordinate(
        "spatial_ref",
        "",
        np.array(0),
        crs_wkt=wkt,
        spatial_ref=wkt,
        GeoTransform=" ".join(map(repr, grid.transform.to_gdal())),
    )
    if depths:
        labels, tops, bottoms = zip(*depths, strict=True)
        coordinate("depth", "depth", np.array(labels))
        coordinate("depth_top", "depth", np.array(tops), units="cm")
        coordinate("depth_bottom", "depth", np.array(bottoms), units="cm")
    first = int(not depths)
    shared = {
        "_ARRAY_DIMENSIONS": ["depth", "y", "x"][first:],
        "_CRS": {"wkt": wkt},  # GDAL's own spelling
        "grid_mapping": "spatial_ref",
        "coordinates": "spatial_ref" + " depth_top depth_bottom" * bool(depths),
    }
    for name, attributes in variables.items():
        group.create_array(
            name,
            shape=(len(depths), *grid.window.shape)[first:],
            chunks=(1, *tiling.tile(0, 0).shape)[first:],
            dtype="<f4",
            fill_value=np.nan,
            compressors=CODEC,
            attributes={**shared, **attributes},  # type: ignore[dict-item]
        )
    zarr.consolidate_metadata(metadata, zarr_format=2)
    folder.write_many({name: content.to_bytes() for name, content in metadata.items()})


def chunk_name(variable: str, index: Sequence[int]) -> str:
    """Where a chunk goes in the group. It has a cube's codec, so a cube's chunk is copied as it is."""
    return f"{variable}/{'.'.join(map(str, index))}"
