import numpy as np
import pytest
import zarr
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from cloudmap.errors import LostResultError
from cloudmap.grid import Grid, Tiling, Window
from cloudmap.store.cube import Cube
from cloudmap.store.folder import Folder

TILING = Tiling(Grid("EPSG:32633", 0, 0, 30, 30, 21, 30), 8)
VALUES = np.random.default_rng(0).normal(size=(2, 21, 30)).astype(np.float32)
VALUES[1, :8, :8] = np.nan


def filled(url, tiling=TILING):
    cube = Cube(Folder(str(url)), tiling, ("a", "b"))
    for tile in cube.pending():
        cube.write(tile, VALUES[:, *tile.slices])
    return cube


@pytest.fixture(params=["disk", "s3", "memory"])
def cube(request, tmp_path):
    roots = {
        "disk": lambda: tmp_path / "odd [name]",
        "s3": lambda: request.getfixturevalue("bucket"),
        "memory": lambda: f"memory:/{tmp_path}",
    }
    return filled(f"{roots[request.param]()}/cube")


@pytest.fixture(scope="module")
def shared_cube(tmp_path_factory):
    return filled(tmp_path_factory.mktemp("cube"))


def test_zarr_reads_what_was_written(cube):
    assert_array_equal(zarr.open_array(cube.folder.url, mode="r")[:], VALUES)
    assert cube.valid_cells().tolist() == [630, 630 - 64]


@given(st.integers(-12, 25), st.integers(-12, 35), st.integers(1, 30), st.integers(1, 30))
def test_any_window_reads_as_a_padded_array(shared_cube, row, col, height, width):
    padded = np.pad(VALUES, ((0, 0), (50, 50), (50, 50)), constant_values=np.nan)
    window = Window(row, col, height, width)
    assert_array_equal(
        shared_cube.read(window, ["b", "a"]), padded[::-1, *window.shift(50, 50).slices]
    )


def test_a_tile_without_data_is_done_though_it_stores_no_chunk(cube):
    assert not cube.folder.exists("c.1.0.0")
    assert cube.pending() == []


def test_chunks_without_a_record_are_not_trusted(cube):
    cube.folder.remove("done/1.2")
    assert cube.pending() == [Window(8, 16, 8, 8)]


def test_lost_chunks_are_an_error_and_then_all_pending(cube):
    cube.folder.remove("c.0.0.1")
    cube.folder.remove("c.1.2.3")
    with pytest.raises(LostResultError, match=r"c\.0\.0\.1 is missing"):
        cube.read(Window(0, 8, 2, 2))
    assert cube.pending() == [Window(0, 8, 8, 8), Window(16, 24, 5, 6)]


@pytest.mark.parametrize(
    "damage", [lambda b: b[:-9], lambda b: b"", lambda b: b[:50] + bytes([b[50] ^ 1]) + b[51:]]
)
def test_a_damaged_chunk_is_an_error_and_then_pending(tmp_path, damage):
    cube = filled(tmp_path)
    cube.folder.write("c.0.1.1", damage(cube.folder.read("c.0.1.1")))
    with pytest.raises(LostResultError, match="is damaged"):
        cube.read(TILING.grid.window)
    assert cube.pending() == [Window(8, 8, 8, 8)]


@pytest.mark.parametrize("content", [b"", b"[64, 6", b"{}"])
def test_a_damaged_record_is_an_error_and_then_pending(tmp_path, content):
    cube = filled(tmp_path)
    cube.folder.write("done/1.1", content)
    with pytest.raises(LostResultError):
        cube.valid_cells()
    assert cube.pending() == [Window(8, 8, 8, 8)]


def test_skipped_tiles_are_never_asked_for_and_read_as_missing(tmp_path):
    used = np.zeros(TILING.shape, bool)
    used[1, 3] = True
    cube = filled(tmp_path, TILING.keeping(used))
    assert (cube.folder / "done").names() == {"1.3"}
    assert np.isfinite(cube.read(TILING.grid.window)).sum() == 2 * 8 * 6


def test_a_window_of_several_tiles_is_stored_tile_by_tile(cube):
    other = Cube(cube.folder / "other", TILING, cube.names)
    rest = other.pending()
    for window in (Window(0, 0, 8, 16), Window(16, 8, 5, 22)):
        other.write(window, VALUES[:, *window.slices])
        rest = [tile for tile in rest if not tile.overlap(window).size]
        assert_array_equal(other.read(window), VALUES[:, *window.slices])
    assert other.pending() == rest
    with pytest.raises(ValueError, match="does not fill"):
        other.write(Window(8, 0, 8, 12), VALUES[:, 8:16, :12])


def test_a_tile_is_not_recorded_if_a_write_in_the_background_fails(bucket, monkeypatch):
    cube, write = Cube(Folder(f"{bucket}/cube"), TILING, ("a", "b")), Folder.write

    def failing(folder, name, content):
        if name.startswith("c.1."):
            raise ConnectionError
        write(folder, name, content)

    monkeypatch.setattr(Folder, "write", failing)
    tile = cube.pending()[1]
    with pytest.raises(ConnectionError):
        cube.write(tile, VALUES[:, *tile.slices])
    assert tile in cube.pending()


def test_halos_fetch_each_chunk_of_a_bucket_once_and_never_keep_a_damaged_one(bucket, monkeypatch):
    cube, fetched, read_many = filled(f"{bucket}/cube"), [], Folder.read_many
    cube.folder.write("c.0.1.1", b"damaged")
    with pytest.raises(LostResultError):
        cube.read(TILING.tile(0, 0).grow(1), ["a"])
    filled(cube.folder.url)
    monkeypatch.setattr(
        Folder, "read_many", lambda own, names: fetched.extend(names) or read_many(own, names)
    )
    for tile in TILING.tiles():
        assert_array_equal(cube.read(tile.grow(1), ["a"])[0, 1:-1, 1:-1], VALUES[0][tile.slices])
    assert "c.0.1.1" in fetched
    assert len(fetched) == len(set(fetched))
