from concurrent.futures import ThreadPoolExecutor

import pytest

from cloudmap.errors import InputError
from cloudmap.store import catalog, conditional
from cloudmap.store.folder import Folder


@pytest.fixture(params=["disk", "s3"])
def output(request, tmp_path):
    return Folder(str(tmp_path) if request.param == "disk" else request.getfixturevalue("bucket"))


def test_racing_changes_are_all_kept(output):
    def add(letter):
        conditional.update(output, "list", lambda content: (content or b"") + letter.encode())

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(add, "abcdefghijkl"))
    assert sorted(output.read("list").decode()) == list("abcdefghijkl")


def test_the_catalog_never_goes_back_to_an_older_run(output):
    for run, latest in (("2", "2"), ("1", "2"), ("3", "3")):
        catalog.announce(output, run)
        assert catalog.latest_run(output) == latest


def test_somebody_elses_catalog_is_not_replaced(output):
    output.write("catalog.json", b'{"type": "Catalog", "links": []}')
    with pytest.raises(InputError, match="was not written by cloudmap"):
        catalog.announce(output, "1")
    assert output.read_json("catalog.json")["links"] == []
