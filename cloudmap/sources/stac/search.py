"""Find items in a STAC API, a static catalogue, or files of items."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from pystac_client import ItemSearch
from pystac_client.exceptions import APIError

from cloudmap.errors import InputError
from cloudmap.sources import files
from cloudmap.sources.links import resolve
from cloudmap.sources.period import Period
from cloudmap.sources.stac import web
from cloudmap.sources.stac.item import Item, Json
from cloudmap.sources.stac.query import Query, halves
from cloudmap.store.overlap import LANES, overlapped

MOST_ITEMS = 50_000
_PAGE = 100


def search(urls: Sequence[str], query: Query, usual: str | None = None) -> list[Item]:
    """The matching items, each once. An API is asked for the ``usual`` collection if none is named."""
    places = [place for url in urls for place in files.expand(url)]
    found = {}
    for count, item in enumerate(_Walk(query, usual).items(places), 1):
        if count > MOST_ITEMS:
            raise InputError(
                f"{urls[0]} offers more than {MOST_ITEMS:,} items for {query}. Narrow the search "
                "with collection, datetime or query; in a static catalogue, name a deeper one."
            )
        if query.matches(item):
            # Tools that make items name them after their files, whose names may repeat.
            found[item.collection, item.id, item.time, item.bbox] = item
    if not found:
        raise InputError(
            f"{urls[0]} has no item for {query}. Check the collection's id, its dates and extent."
        )
    if len(collections := {item.collection for item in found.values()} - {None}) > 1:
        raise InputError(
            f"{urls[0]} has items of several collections: {sorted(map(str, collections))}. "
            "Choose one with collection."
        )
    return list(found.values())


class _Walk:
    """A breadth-first walk over linked documents. An API among them is asked, not walked."""

    def __init__(self, query: Query, usual: str | None) -> None:
        self._query, self._usual = query, usual
        self._web = web.connection()

    def items(self, places: list[str]) -> Iterator[Item]:
        level: dict[str, str | None] = dict.fromkeys(places)
        seen: set[str] = set()
        while level:
            seen.update(level)
            if len(seen) > MOST_ITEMS:
                raise InputError(
                    f"{places[0]} links to more than {MOST_ITEMS:,} documents. "
                    "Name a catalogue or collection further down."
                )
            below: dict[str, str | None] = {}
            documents = overlapped(self._read, level, 2 * LANES)
            for (place, collection), content in zip(level.items(), documents, strict=True):
                yield from self._visit(content, place, collection, below)
            level = {place: owner for place, owner in below.items() if place not in seen}

    def _visit(
        self, content: Json, place: str, collection: str | None, below: dict[str, str | None]
    ) -> Iterable[Item]:
        """A document's items. The documents that it links to are added to ``below``."""
        if links := _links(content, "search"):
            return self._ask(links, content.get("conformsTo") or (), place)
        if self._query.filter:
            raise InputError(f"{place} is not a STAC API, so it cannot apply filter. Use query.")
        if content.get("type") == "Collection":
            collection = content.get("id")
            if not self._may_match(content):
                return ()
        for link in _links(content, "child", "item", "items", "next"):
            below[resolve(link["href"], place)] = collection
        features = [content] if content.get("type") == "Feature" else content.get("features") or ()
        return [Item.parse(feature, place, collection) for feature in features]

    def _may_match(self, collection: Json) -> bool:
        """Collections may nest, so only one without children is judged by its id."""
        wanted = self._query.collection
        return wanted in (None, collection.get("id")) or bool(_links(collection, "child"))

    def _ask(self, links: list[Json], abilities: Sequence[str], place: str) -> Iterator[Item]:
        query = replace(self._query, collection=self._query.collection or self._usual)
        if query.collection is None:
            raise InputError(
                f"{place} is a STAC API. Say which of its collections with collection."
            )
        if query.filter and not any("#filter" in name or "cql2" in name for name in abilities):
            raise InputError(
                f"{place} does not declare CQL2 filters. Use query in place of filter."
            )
        if not any(name.endswith("#query") for name in abilities):
            query = replace(query, conditions={})
        link = next((link for link in links if link.get("method") != "GET"), links[0])
        url = resolve(link["href"], place.rstrip("/") + "/")
        for box in halves(query.box):
            for feature in self._features(url, link.get("method"), replace(query, box=box)):
                own = _links(feature, "self")
                yield Item.parse(feature, resolve(own[0]["href"], url) if own else url)

    def _features(self, url: str, method: str | None, query: Query) -> Iterator[Json]:
        """Where the link names no method, POST is tried before GET, which limits a query's length."""
        with web.asking(url):
            try:
                yield from self._paged(url, method or "POST", query)
            except APIError as error:
                if method or getattr(error, "status_code", None) not in (404, 405, 501):
                    raise
                yield from self._paged(url, "GET", query)

    def _paged(self, url: str, method: str, query: Query) -> Iterator[Json]:
        language = "cql2-text" if isinstance(query.filter, str) else "cql2-json"
        request = ItemSearch(
            url,
            method=method,
            stac_io=self._web,
            limit=_PAGE,
            collections=query.collection,
            bbox=list(query.box),
            datetime=None if query.period == Period() else str(query.period),
            query={name: dict(test) for name, test in query.conditions.items() if name != "id"}
            or None,
            filter=query.filter if isinstance(query.filter, str | None) else dict(query.filter),
            filter_lang=language if query.filter else None,
        )
        try:
            for page in request.pages_as_dicts():
                yield from page["features"]
        except (json.JSONDecodeError, AttributeError, KeyError) as error:
            raise APIError(f"its reply is not a page of items: {error}") from None

    def _read(self, place: str) -> Json:
        content: Any
        if files.is_web(place):
            with web.asking(place):
                text: str | bytes = self._web.read_text(place)
        else:
            text = files.fetch(place)
        try:
            content = json.loads(text)
        except (ValueError, RecursionError):
            content = None
        if not isinstance(content, dict) or not {"links", "features", "assets"} & set(content):
            raise InputError(
                f"{place} is not a STAC document. Give an API's root, a catalog.json, a "
                "collection.json or files of items."
            )
        return content


def _links(content: Json, *relations: str) -> list[Json]:
    """Those that lead to JSON. An OpenSearch description also goes by the name of "search"."""
    links = content.get("links") if isinstance(content, dict) else None
    return [
        link
        for link in links or ()
        if isinstance(link, dict)
        and link.get("rel") in relations
        and isinstance(link.get("href"), str)
        and "json" in (link.get("type") or "json")
    ]
