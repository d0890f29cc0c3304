"""The peers' reading and writing, on a disk or on S3, in the chunks and codec that cloudmap uses."""

import json
import os

import dask.array
import fsspec
import numpy as np
import rioxarray
import zarr

TILE = 1024
# GDAL's best settings for reading and writing COGs.
os.environ |= {
    "GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR",
    "GDAL_HTTP_MERGE_CONSECUTIVE_RANGES": "YES",
    "COG_TMP_COMPRESSION": "NONE",
}


def read_json(url):
    with fsspec.open(url) as file:
        return json.load(file)


def read_table(url):
    with fsspec.open(url) as file:
        return np.loadtxt(file, delimiter=",", skiprows=1)


def rasters(source, chunks=TILE):
    """Each GeoTIFF in a folder as a lazy DataArray, (1, y, x)."""
    fs, path = fsspec.url_to_fs(source)
    urls = [f"{source}/{name.rpartition('/')[2]}" for name in sorted(fs.glob(f"{path}/*.tif"))]
    return [rioxarray.open_rasterio(url, masked=True, chunks=chunks, lock=False) for url in urls]


def stacked(source):
    """(file, y, x), in tiles that hold every file. They are smaller where that keeps both cores busy."""
    images = rasters(source)
    if images[0].size <= TILE**2:
        images = rasters(source, TILE // 2)
    return dask.array.concatenate([image.data for image in images]).rechunk({0: -1})


def to_zarr(array, output):
    """Store (layer, y, x). The codec is faster than Zarr's default."""
    codec = zarr.codecs.BloscCodec(cname="lz4", clevel=5, shuffle="shuffle")
    stored = zarr.create_array(
        output,
        shape=array.shape,
        chunks=(1, *array.chunksize[1:]),
        dtype="f4",
        compressors=codec,
        fill_value=np.nan,
    )
    dask.array.store(array, stored, lock=False)


def by_tile(stack, function, layers, output):
    """Store a function from (cells, files) to (layers, cells)."""

    def apply(block):
        return np.float32(function(block.reshape(len(block), -1).T)).reshape(-1, *block.shape[1:])

    to_zarr(stack.map_blocks(apply, chunks=((layers,), *stack.chunks[1:]), dtype="f4"), output)
