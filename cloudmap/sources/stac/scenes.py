"""Scenes that a catalogue's items describe."""

import contextlib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from cloudmap.errors import InputError, suggest
from cloudmap.sources import files
from cloudmap.sources.asset import Asset, Coding, File
from cloudmap.sources.links import resolve
from cloudmap.sources.scenes import Found, Part
from cloudmap.sources.signing import Signer
from cloudmap.sources.stac.footprint import footprint
from cloudmap.sources.stac.item import Description, Item
from cloudmap.sources.stac.presets import Preset, require_clear_offset
from cloudmap.store.overlap import WIDE, overlapped


@dataclass(frozen=True)
class Access:
    """How an asset's file is reached.

    ``alternate`` names one of its alternate hrefs, and ``relocate`` replaces the start of an href.
    """

    signer: Signer | None = None
    alternate: str | None = None
    relocate: Mapping[str, str] = field(default_factory=dict, repr=False)

    def file(self, item: Item, key: str) -> File:
        """Where asking costs little, on a disk or in S3, the file's own version joins the item's."""
        href, entry = self._href(item, key), item.assets[key]
        stamps = (entry.get("file:checksum"), entry.get("updated"), item.properties.get("updated"))
        identity = " ".join(str(word) for word in (item.id, *stamps, item.processed) if word)
        if "://" in href and (files.is_web(href) or self.signer):
            return File(href, files.address(href), None, identity, self.signer)
        try:
            return replace(files.find(href), item=identity)
        except InputError as error:
            raise InputError(f"The asset {key!r} of item {item.id}: {error}") from None

    def _href(self, item: Item, key: str) -> str:
        entry = item.assets[key]
        if self.alternate:
            options = entry.get("alternate") or {}
            if self.alternate not in options:
                raise InputError(
                    f"The asset {key!r} of item {item.id} has no alternate {self.alternate!r}, "
                    f"only {list(options)}. Change stac.alternate, or use stac.relocate."
                )
            entry = options[self.alternate]
        href = resolve(entry["href"], item.base)
        start = max(
            (start for start in self.relocate if href.startswith(start)), key=len, default=""
        )
        if start:
            href = f"{self.relocate[start].rstrip('/')}/{href.removeprefix(start).lstrip('/')}"
        if "://" not in href and files.is_web(item.base) and not start:
            raise InputError(
                f"The item {item.id}, from the web, names the local file {href}. "
                "If that is meant, say so with stac.relocate."
            )
        return href


class ItemScenes:
    """One scene an item. In a mosaic the newest wins, among items of one projection."""

    def __init__(self, items: Sequence[Item], crs: str, preset: Preset, access: Access) -> None:
        newest = sorted(items, key=lambda item: (item.time.date(), item.processed, item.id))[::-1]
        self._items, self._crs, self._access, self.preset = newest, crs, access, preset

    def find(self, part: Part) -> Found:
        # The reader joins the assets of one pixel lattice. If two lattices were interleaved, which
        # of them won would depend on which assets a tile happens to touch.
        self._items.sort(key=lambda item: self._lattice(item, part))
        with _understanding(self._items[0]):
            first = self._describe(self._items[0], part)[1]
            unit = self.preset.unit or str(first.fields.get("unit") or "")
            return Found(self._assets(part), unit, first.legend or self.preset.legend)

    def beside(self, part: Part, assets: Sequence[Asset]) -> list[tuple[Asset, ...]]:
        return [(asset,) for asset in self._assets(part)]

    def offers(self, role: str, values: Part) -> bool:
        """Whether the preset knows a "mask" or "day" for these values, and the items have it."""
        measured = re.fullmatch(self.preset.measured, self._key(self._items[0], values))
        keys = self.preset.names.get(role, ())
        return bool(measured) and any(key in item.assets for item in self._items for key in keys)

    def _assets(self, part: Part) -> list[Asset]:
        return list(overlapped(lambda item: self._asset(item, part), self._items, WIDE))

    def _asset(self, item: Item, part: Part) -> Asset:
        with _understanding(item):
            key, description = self._describe(item, part)
            coding = self._coding(item, key, part.coding, description.coding)
            place = footprint(item, description, self._crs)
            return Asset(self._access.file(item, key), description.band, coding, item.time, place)

    def _coding(self, item: Item, key: str, given: Coding, declared: Coding) -> Coding:
        """The job's, over the item's, over the product's. What is still open is left to the file."""
        if given.offset is None:
            require_clear_offset(item, declared)
        settled = declared if given.offset is None else replace(declared, offset=given.offset)
        return given.over(declared).over(self.preset.coding(item, key, settled))

    def _lattice(self, item: Item, part: Part) -> tuple[str, float]:
        with _understanding(item):
            description = self._describe(item, part)[1]
            pixels = description.pixels
            return str(description.crs), float(f"{abs(pixels[0].a):.6g}") if pixels else 0.0

    def _describe(self, item: Item, part: Part) -> tuple[str, Description]:
        key = self._key(item, part)
        return key, item.describe(key, part.band)

    def _key(self, item: Item, part: Part) -> str:
        name = part.asset or self.preset.default_asset
        if name is None:
            if len(item.raster_keys) == 1:
                return item.raster_keys[0]
            raise InputError(
                f"The item {item.id} has several assets. Name one with asset. {suggest('', item.assets)}"
            )
        for candidate in (name, *self.preset.names.get(name.lower(), ())):
            if key := item.key_named(candidate):
                return key
        raise InputError(
            f"The item {item.id} has no asset {name!r} for {part.role}. {suggest(name, item.assets)}"
        )


@contextlib.contextmanager
def _understanding(item: Item) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(
            f"The item {item.id} of {item.base} describes an asset in a way that STAC does not "
            f"({type(error).__name__}: {error}). Correct the item, or leave it out with query."
        ) from None
