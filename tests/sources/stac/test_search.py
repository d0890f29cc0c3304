import logging
from dataclasses import replace

import pytest

from cloudmap.errors import InputError
from cloudmap.sources.period import Period
from cloudmap.sources.stac import search as searching
from cloudmap.sources.stac import web
from cloudmap.sources.stac.footprint import search_box
from cloudmap.sources.stac.query import Query, conditions
from cloudmap.sources.stac.search import search
from tests.covariates.scenery import GRID
from tests.sources.stac.items import item, save

BOX = search_box(GRID.bounds, GRID.crs)
ITEMS = [item(f"m{m}", f"2021-{m:02}-10", {"a": "a.tif"}, cloud=m * 5) for m in range(1, 13)]
STRAYS = [
    item("far", "2021-05-01", {}, cloud=0) | {"bbox": [20, 50, 0, 21, 51, 9]},
    item("other", "2021-05-01", {}, collection="other", cloud=0),
    item("unknown", "2021-05-01", {}),
]
WANTED = Query(BOX, "greenness", Period.parse("2021-03/.."), conditions({"cloud": {"lt": 56}}))


def ids(items):
    return sorted(one.id for one in items)


@pytest.mark.parametrize("method", ["POST", "GET", None])
def test_an_api_is_paged_through_and_its_answer_checked(api, method):
    api.configure(items=STRAYS + ITEMS * 3, method=method)
    assert ids(search([api.url], WANTED)) == sorted(f"m{m}" for m in range(3, 12))
    state = api.state
    assert len(state["searches"]) == 8
    assert state["statuses"]["503"] >= 1
    first = state["searches"][0]
    assert first["datetime"] == "2021-03-01T00:00:00Z/.."
    assert {"bbox", "collections", "query"} <= set(first)


def test_failures_of_an_api_are_bounded_and_hold_no_secret(api, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setattr(web._BoundedRetry, "sleep", lambda *_: None)
    api.configure(items=ITEMS, down=True)
    with pytest.raises(InputError, match="answered with HTTP 503") as failure:
        search([f"{api.url}/?key=hush"], WANTED)
    assert 6 <= api.state["statuses"]["503"] <= 7
    assert "hush" not in str(failure.value) + caplog.text
    monkeypatch.setattr(searching, "MOST_ITEMS", 20)
    api.configure(items=ITEMS, endless=True)
    for url, query, message in [
        (api.url, WANTED, "more than 20 items"),
        (api.url, Query(BOX), "which of its collections"),
        (api.url, Query(BOX, "greenness", filter="cloud < 5"), "does not declare CQL2"),
        (f"{api.url}/v2", WANTED, "HTTP 404"),
        (f"{api.url}/token", WANTED, "not a STAC document"),
    ]:
        with pytest.raises(InputError, match=message):
            search([url], query)


def test_a_search_across_the_antimeridian_asks_for_both_sides(api):
    box = search_box((790_000, 8_100_000, 850_000, 8_150_000), "EPSG:32760")
    places = {
        "west": [179, -18, 180, -16],
        "east": [-180, -18, -179, -16],
        "both": [179, -18, -179, -16],
        "no": [0, -18, 1, -16],
    }
    api.configure(items=[ITEMS[0] | {"id": name, "bbox": place} for name, place in places.items()])
    assert ids(search([api.url], Query(box, "greenness"))) == ["both", "east", "west"]
    assert [asked["bbox"][0] > 0 for asked in api.state["searches"]] == [True, False]


def catalogue(folder):
    def links(relation, *hrefs):
        return [{"rel": relation, "href": href} for href in hrefs]

    for one in ITEMS:
        save(folder / "greenness" / "items" / f"{one['id']}.json", one | {"collection": None})
    own = links("item", *(f"./items/{one['id']}.json" for one in ITEMS))
    save(
        folder / "greenness/collection.json",
        {"type": "Collection", "id": "greenness", "links": own},
    )
    save(
        folder / "other.json", {"type": "Collection", "id": "other", "links": links("item", "gone")}
    )
    children = links("child", "../greenness/collection.json", "../other.json", "catalog.json")
    return save(folder / "top/catalog.json", {"type": "Catalog", "links": children})


def test_a_static_catalogue_is_walked_on_disk_and_in_s3(tmp_path, s3, bucket):
    expected = sorted(f"m{m}" for m in range(3, 12))
    assert ids(search([catalogue(tmp_path)], WANTED)) == expected
    assert ids(search([f"{tmp_path}/greenness/items/*.json"], WANTED)) == expected
    s3.put(f"{tmp_path}/", bucket, recursive=True)
    found = search([f"{bucket}/top/catalog.json"], WANTED)
    assert ids(found) == expected
    assert found[0].base == f"{bucket}/greenness/items/m3.json"


def test_items_with_only_a_start_and_an_end(tmp_path):
    spans = {"start_datetime": "2020-12-18T00:00:00Z", "end_datetime": "2021-01-02T23:59:59Z"}
    path = save(tmp_path / "item.json", item("winter", None, {}, **spans))
    (found,) = search([path], Query(BOX, period=Period.parse("2021")))
    assert str(found.time) == "2020-12-18 00:00:00"
    with pytest.raises(InputError, match=r"no item for .* datetime 2021-01-01/2021-12-31"):
        search([path], Query(BOX, period=Period.parse("2021"), dated=True))


def test_faults_in_files_are_named(tmp_path):
    for content, query, message in [
        ([item("undated", None, {})], Query(BOX), "'undated' of .* is not a STAC item"),
        (ITEMS + STRAYS, Query(BOX), "several collections"),
        (ITEMS, Query(BOX, conditions={"cloud": {"lt": "5"}}), "cannot compare cloud"),
        (ITEMS, Query(BOX, filter="cloud < 5"), "not a STAC API"),
    ]:
        with pytest.raises(InputError, match=message):
            search([save(tmp_path / "items.json", content)], query)
    with pytest.raises(InputError, match="Did you mean 'lte'"):
        conditions({"cloud": {"le": 1}})


def test_an_api_is_sent_only_what_it_declares(api):
    api.configure(items=ITEMS, abilities=["https://api.stacspec.org/v1.0.0/item-search#filter"])
    assert len(search([api.url], replace(WANTED, filter="cloud > 0"))) == 9
    asked = api.state["searches"][0]
    assert (asked["filter"], asked["filter-lang"]) == ("cloud > 0", "cql2-text")
    assert "query" not in asked


def test_items_that_share_an_id_are_told_apart_by_date_and_place(tmp_path):
    namesakes = [own | {"id": "ndvi.tif"} for own in ITEMS]
    wider = namesakes[0] | {"bbox": [0, 40, 20, 60]}
    path = save(tmp_path / "items.json", [*namesakes, wider, *namesakes])
    assert len(search([path], Query(BOX))) == 13
