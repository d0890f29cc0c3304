"""A map too large for one worker's scratch disk, as several COGs and the VRT that joins them."""

import math
from collections.abc import Mapping
from xml.etree.ElementTree import Element, SubElement, tostring

from cloudmap.grid import Grid, Tiling, Window
from cloudmap.projection import parse_crs
from cloudmap.store.cog import BLOCK, Band, Statistics


def sheets(tiling: Tiling, most_cells: int) -> list[Window]:
    """The whole grid if it is small enough, and else squares of whole tiles that hold a mapped one."""
    if tiling.grid.window.size <= most_cells:
        return [tiling.grid.window]
    side = max(math.isqrt(most_cells) // tiling.size, 1) * tiling.size
    return [sheet for sheet in Tiling(tiling.grid, side).tiles() if next(tiling.tiles(sheet), None)]


def vrt(grid: Grid, band: Band, statistics: Statistics, parts: Mapping[str, Window]) -> bytes:
    """``parts`` gives the place of each COG, by its path from the VRT."""
    root = Element("VRTDataset", rasterXSize=str(grid.width), rasterYSize=str(grid.height))
    SubElement(root, "SRS").text = parse_crs(grid.crs).to_wkt()
    SubElement(root, "GeoTransform").text = ", ".join(map(repr, grid.transform.to_gdal()))
    layer = SubElement(root, "VRTRasterBand", dataType="Float32", band="1")
    for tag, text in (("Description", band.name), ("UnitType", band.unit), ("NoDataValue", "nan")):
        SubElement(layer, tag).text = text
    metadata = SubElement(layer, "Metadata")
    for key, text in statistics.tags().items():
        SubElement(metadata, "MDI", key=key).text = text
    for path, sheet in parts.items():
        height, width = map(str, sheet.shape)
        source = SubElement(layer, "SimpleSource")
        SubElement(source, "SourceFilename", relativeToVRT="1").text = path
        SubElement(source, "SourceBand").text = "1"
        # With these, GDAL opens a COG only when its pixels are asked for.
        blocks = {"BlockXSize": str(BLOCK), "BlockYSize": str(BLOCK)}
        SubElement(
            source,
            "SourceProperties",
            blocks,
            RasterXSize=width,
            RasterYSize=height,
            DataType="Float32",
        )
        SubElement(source, "SrcRect", xOff="0", yOff="0", xSize=width, ySize=height)
        SubElement(
            source, "DstRect", xOff=str(sheet.col), yOff=str(sheet.row), xSize=width, ySize=height
        )
    return tostring(root, encoding="utf-8")
