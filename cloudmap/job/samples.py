"""The [samples] table."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, FiniteFloat, model_validator

from cloudmap.job.section import Crs, Location, Section, as_list
from cloudmap.samples.formats import TableFile
from cloudmap.samples.intervals import parse_depth
from cloudmap.samples.layout import Depth, Layering, Layout, Position


def as_depth(value: object) -> Depth:
    depth = parse_depth(value) if isinstance(value, str) else value
    match depth:
        case (int() | float() as top, int() | float() as bottom) if -1e5 < top < bottom < 1e5:
            return Depth(float(top), float(bottom))
    raise ValueError(
        f'{value!r} is not a depth. Write [0, 5] or "0-5", in centimetres, the top first.'
    )


Interval = Annotated[tuple[FiniteFloat, FiniteFloat], BeforeValidator(as_depth)]
Cells = Annotated[tuple[str | float, ...], BeforeValidator(as_list)]
Filter = dict[str, Annotated[Cells, Field(min_length=1)]]


class SamplesSection(Section):
    path: Location = Field(
        description="CSV (also zipped or gzipped), xlsx, Parquet, GeoPackage, GeoJSON or shapefile."
    )
    sheet: str | None = Field(None, description="A workbook's sheet, a layer, or a file in a zip.")
    encoding: str = Field("utf-8", description='Of a text file, such as "cp1252".')
    decimal: Literal[".", ","] | None = Field(
        None, description="The decimal mark, where the table leaves it in doubt."
    )
    x: str | None = Field(
        None, description="The column of longitude or easting. A vector file needs none."
    )
    y: str | None = Field(None, description="The column of latitude or northing.")
    crs: Crs | None = Field(None, description="Of x and y. A vector file brings its own.")
    site: str | None = Field(
        None, description="The column of site ids. Default: equal coordinates are one site."
    )
    sites: Location | None = Field(
        None, description="A table of sites, joined to the samples by site."
    )
    sites_sheet: str | None = Field(None, description="The sheet or layer of the table of sites.")
    top: str | None = Field(None, description="The column of upper depths, in centimetres.")
    bottom: str | None = Field(None, description="The column of lower depths, in centimetres.")
    interval: str | None = Field(
        None, description='A column of depths such as "0-5", in place of top and bottom.'
    )
    depths: tuple[Interval, ...] = Field(
        (), max_length=50, description="The depths to map, such as [[0, 5], [5, 15]]."
    )
    depth_method: Literal["spline", "weighted"] = Field(
        "spline", description="The equal-area spline, or the thickness-weighted mean."
    )
    min_coverage: float = Field(
        0.6, gt=0, le=1, description="The least share of a depth that a profile must cover."
    )
    missing: Cells = Field(
        (), description="Codes for a missing value, besides empty cells, NA and the like."
    )
    where: Filter = Field(
        {}, description="Use only rows with these values, such as { campaign = [2009, 2015] }."
    )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for first, second in (("x", "y"), ("top", "bottom")):
            if bool(getattr(self, first)) != bool(getattr(self, second)):
                raise ValueError(f"give both {first} and {second}, or neither.")
        if self.top and self.interval:
            raise ValueError("give top and bottom, or interval, not both.")
        if (self.top or self.interval) and not self.depths:
            raise ValueError(
                "say which depths to map, such as depths = [[0, 5], [5, 15], [15, 30]]."
            )
        if len(set(self.depths)) < len(self.depths):
            raise ValueError("depths lists an interval twice. Remove one.")
        if self.sites and not self.site:
            raise ValueError("set site to the column that joins sites to the samples.")
        return self

    def layout(self, wide: tuple[Depth, ...], fold: str | None, holdout: Filter) -> Layout:
        """``wide`` holds the depths of wide columns, which are mapped as they are by default."""
        depths = tuple(Depth(*depth) for depth in self.depths)
        method = self.depth_method if depths else "weighted"
        layering = Layering(
            depths or wide, self.top, self.bottom, self.interval, method, self.min_coverage
        )
        return Layout(
            file=TableFile(self.path, self.sheet, self.encoding),
            position=Position(self.x, self.y, self.crs, self.site),
            layering=layering if layering.depths else None,
            sites=TableFile(self.sites, self.sites_sheet, self.encoding) if self.sites else None,
            decimal=self.decimal,
            missing=self.missing,
            where=self.where,
            holdout=holdout,
            fold=fold,
        )
