"""The keys that say where a covariate's rasters are and how their values are coded."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, FiniteFloat, model_validator

from cloudmap.covariates.covariate import Covariate, Workspace
from cloudmap.errors import InputError
from cloudmap.grid import Bounds, Grid
from cloudmap.job.section import Locations, Range, Section, as_list
from cloudmap.job.stac import Stac
from cloudmap.series.quality import Quality
from cloudmap.sources.asset import Asset, Coding
from cloudmap.sources.local import Dating, FileScenes
from cloudmap.sources.period import Period
from cloudmap.sources.rules import Masked
from cloudmap.sources.scenes import Found, Part, Scenes
from cloudmap.sources.stac.scenes import ItemScenes

Codes = Annotated[tuple[int, ...], BeforeValidator(as_list)]


@dataclass(frozen=True)
class Planning:
    """What a covariate may know of the job. The samples' variogram range is in metres.

    ``area`` is NaN outside the mapped area; None is the whole grid. ``bounded_margin`` is false
    for a stored model whose terrain had a default margin that took no account of the DEM's pixels.
    """

    workspace: Workspace
    variogram_range: Callable[[], float | None]
    area: Covariate | None = None
    bounded_margin: bool = True


class CovariateSection(Section):
    @abstractmethod
    def plan(self, name: str, planning: Planning) -> Covariate:
        """The covariate, from headers and catalogues alone."""


class Coded(Section):
    source: Locations = Field((), description="A path, glob or URL, or a list of them: a mosaic.")
    band: int | str | None = Field(None, description="A band's number, from 1, or its description.")
    scale: FiniteFloat | None = Field(
        None, description="Multiplies stored numbers. Default: the source's."
    )
    offset: FiniteFloat | None = Field(
        None, description="Is added after scaling. Default: the source's."
    )
    nodata: Annotated[tuple[float, ...], BeforeValidator(as_list)] = Field(
        (), description="Stored numbers that mean missing, besides those that the source declares."
    )
    valid_range: Range | None = Field(None, description="Stored numbers outside it are missing.")

    @property
    def coding(self) -> Coding:
        return Coding(self.scale, self.offset, self.nodata, self.valid_range)


class Companion(Coded):
    """Another band of the same scenes: other files, another band of the same, or another asset."""

    asset: str | None = Field(None, description="For STAC: an asset's key or common name.")

    def part(self, role: str, owner: "Source") -> Part:
        if owner.stac and self.source:
            raise InputError(f"{role} has a source, but the values come from stac. Name its asset.")
        if not owner.stac and (self.asset or not (self.source or (owner.source and self.band))):
            raise InputError(
                f"{role} needs a source of its own, or a band of the covariate's source. "
                f'Write {role} = {{ source = "..." }} or {role} = {{ band = ... }}.'
            )
        own = owner.stac.asset if owner.stac and self.band else None
        return Part(
            role, self.source or owner.source, self.asset or own or role, self.band, self.coding
        )


class QualityMask(Companion):
    keep: Codes = Field((), description="The only codes that pass. Default: the preset's.")
    drop: Codes = Field((), description="Codes that do not pass.")
    bits: dict[str, Codes] = Field(
        {}, description='What each field of bits may hold, such as { "0-1" = [0, 1], "10" = 0 }.'
    )

    def quality(self, usual: Quality | None) -> Quality:
        if usual and not (self.keep or self.drop or self.bits):
            return usual
        return Quality.of(self.keep, self.drop, self.bits)


def spell_out(table: Any, roles: tuple[str, ...]) -> Any:
    """Let bare text stand for a companion's source or, with STAC, for its asset."""
    if not isinstance(table, dict):
        return table
    key = "asset" if table.get("stac") else "source"
    bare = [role for role in roles if isinstance(table.get(role), str | list)]
    return table | {role: {key: table[role]} for role in bare}


class Source(Coded):
    stac: Stac | None = Field(None, description="A catalogue to search, in place of source.")
    mask: QualityMask | Literal[False] | None = Field(
        None,
        description="A quality layer, and its good codes. Default: the preset's; false for none.",
    )
    fill: FiniteFloat = Field(
        0.0, ge=0, description="Fill gaps from cells up to this many metres away."
    )

    @model_validator(mode="before")
    @classmethod
    def _bare_mask(cls, table: Any) -> Any:
        return spell_out(table, ("mask",))

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if self.source and self.stac:
            raise ValueError("give source or stac, not both.")
        if not (self.stac or self._part().source):
            raise ValueError(
                'source is required. Add source = "path.tif", or stac = { url = ... }.'
            )
        return self

    def assets(self, grid: Grid, around: Bounds | None = None) -> list[Asset]:
        """The mosaic's assets. A catalogue is searched within ``around``, or else on the grid.

        The caller must hand ``self.fill`` to ``Mosaic.plan``.
        """
        return self.values(self.scenes(grid, around)).assets

    def scenes(
        self, grid: Grid, around: Bounds | None = None, dating: Dating | None = None
    ) -> Scenes:
        if not self.stac:
            return FileScenes(grid, dating)
        left, bottom, right, top = around or grid.bounds
        bounds = left - self.fill, bottom - self.fill, right + self.fill, top + self.fill
        return self.stac.scenes(
            grid.crs, bounds, dating.period if dating else Period(), bool(dating)
        )

    def values(self, scenes: Scenes) -> Found:
        """One asset for each scene, with its quality mask."""
        found = self._unmasked(scenes)
        mask = QualityMask() if self.mask is None and self._offered("mask", scenes) else self.mask
        if not mask:
            return found
        quality = mask.quality(scenes.preset.quality if isinstance(scenes, ItemScenes) else None)
        masks = scenes.beside(mask.part("mask", self), found.assets)
        pairs = zip(found.assets, masks, strict=True)
        return replace(found, assets=[asset.then(Masked(codes, quality)) for asset, codes in pairs])

    def _unmasked(self, scenes: Scenes) -> Found:
        return scenes.find(self._part())

    def _part(self) -> Part:
        asset = self.stac.asset if self.stac else None
        return Part("the values", self.source, asset, self.band, self.coding)

    def _offered(self, role: str, scenes: Scenes) -> bool:
        return isinstance(scenes, ItemScenes) and scenes.offers(role, self._part())
