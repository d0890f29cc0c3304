"""The output store: folders on any fsspec file system, keyed results and tiled Zarr cubes."""
