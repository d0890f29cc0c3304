from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import xarray as xr

import cloudmap
from cloudmap.errors import InputError
from cloudmap.store import catalog
from cloudmap.store.folder import Folder
from cloudmap.store.leases import Lease
from tests.jobs import assert_same_maps, load, maps, tasks

ONE = {"properties": {"ph": {}}}
OTHER = {"properties": {"soc": {}}}


@pytest.mark.parametrize("store", ["disk", "s3"])
def test_clean_removes_old_runs_and_their_cache_and_nothing_else(run, job_file, request, store):
    output = Folder(
        request.getfixturevalue("bucket") if store == "s3" else str(job_file.parent / "out")
    )
    old, new = (run(job_file, output=output.url, **own) for own in (ONE, OTHER))
    mine = ["runs/notes/a.txt", "cache/fit/notes.txt", "readme.txt"]
    output.write_many(dict.fromkeys([*mine, "runs/20200101T000000-00000000/maps/half.tif"], b"x"))
    job = load(job_file, output=output.url)
    planned = cloudmap.clean(job, keep=1, dry_run=True)
    assert len(cloudmap.status(job).runs) == 2
    done = cloudmap.clean(job, keep=1)
    assert (
        done.removed_runs
        == planned.removed_runs
        == [Path(old.run).name, "20200101T000000-00000000"]
    )
    assert (output / "runs").names() == {Path(new.run).name, "notes"}
    assert all(map(output.exists, mine))
    assert len((output / "cache/predict").names()) == 1
    assert tasks(
        run(job_file, output=output.url, **OTHER, maps__largest_cog=4000, grid__tile=512)
    ) <= {"publish"}
    assert tasks(run(job_file, output=output.url, **ONE)) == {"fit", "predict", "publish"}


def test_clean_keeps_what_an_unfinished_run_needs_to_resume(run, job_file):
    run(job_file, until="predict", **ONE)
    assert cloudmap.clean(load(job_file)).removed_results == 0
    assert tasks(run(job_file, **ONE)) == {"publish"}


def test_clean_leaves_the_cache_and_unfinished_folders_to_a_live_run(run, job_file):
    output = Folder(str(job_file.parent / "output"))
    run(job_file, **ONE)
    output.write_many(
        {f"cache/fit/{'0' * 24}.npz": b"x", "runs/20990101T000000-00000000/maps/a.tif": b"x"}
    )
    with Lease(output, "run"):
        done = cloudmap.clean(load(job_file), keep=1)
    assert (done.postponed, done.removed_runs, done.removed_results) == (True, [], 0)
    assert cloudmap.clean(load(job_file), keep=1).removed_results == 1


def test_a_job_can_keep_only_its_newest_runs(run, job_file):
    done = [run(job_file, properties={"ph": {"unit": unit}}, publish__keep=2) for unit in "abc"]
    assert cloudmap.status(load(job_file)).runs == [Path(own).name for own in done[1:]]


def test_two_runs_and_clean_at_once_harm_nothing(run, job_file, bucket):
    expected, job = maps(run(job_file, **ONE)), load(job_file, output=bucket)
    with ThreadPoolExecutor(2) as pool:
        running = [
            pool.submit(run, job_file, output=bucket, grid__tile=48, **ONE) for _ in range(2)
        ]
        while not all(future.done() for future in running):
            cloudmap.clean(job, keep=2)
    for future in running:
        assert_same_maps(expected, maps(future.result()))
    assert cloudmap.status(job).run == max(future.result().run for future in running)


def test_status_tells_how_far_the_last_attempt_came_and_why_it_failed(run, job_file):
    assert cloudmap.status(load(job_file)).attempts == []
    # Alone, since other covariates may or may not have announced their tasks when it fails.
    empty = {"source": str(job_file.with_name("ndvi.tif")), "valid_range": [-2, -1]}
    with pytest.raises(InputError):
        run(job_file, covariates={"ndvi": empty})
    found = cloudmap.status(load(job_file))
    assert (found.run, found.attempts[0].state, found.attempts[0].tasks["ingest"]) == (
        None,
        "failed",
        [1, 1],
    )
    assert "has no valid cell" in found.attempts[0].error


@pytest.mark.parametrize("lost", [["report.html"], ["run.json"], ["report.html", "run.json"]])
def test_a_published_run_that_lost_a_file_is_kept_like_any_other(job_file, lost):
    output, job = Folder(str(job_file.parent / "output")), load(job_file)
    ids = first, damaged, latest, _ = [f"202{n}0101T000000-00000000" for n in range(4)]
    for own in ids:
        names = {"maps/item.json", "run.json", "report.html"}
        names -= set() if own in (first, latest) else set(lost)
        (output / "runs" / own).write_many(dict.fromkeys(names, b'{"cache": []}'))
    catalog.announce(output, latest)
    # The last never reached the catalog, and the damaged one takes no whole run's place.
    assert cloudmap.clean(job, keep=2).removed_runs == ids[3:]
    assert cloudmap.status(job).runs == ids[:3]
    assert cloudmap.clean(job, keep=1).removed_runs == [first, damaged]


def test_runs_without_their_records_lose_only_cache_that_no_rerun_needs(run, job_file):
    old, new = (run(job_file, **own) for own in (ONE, OTHER))
    before = [cloudmap.open(own).compute() for own in (old, new)]
    for own in (old, new):
        Path(own, "run.json").unlink()
    files = {path: path.read_bytes() for path in Path(old).parent.rglob("*") if path.is_file()}
    assert cloudmap.clean(load(job_file)).removed_results > 0
    assert all(path.read_bytes() == content for path, content in files.items())
    for own, expected in zip((old, new), before, strict=True):
        assert xr.open_zarr(Path(own, "maps/maps.zarr"), decode_coords="all").equals(expected)
    assert tasks(run(job_file, **OTHER)) == {"publish"}
