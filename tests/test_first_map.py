"""Follow docs/first-map.md as a reader would."""

import re
import shlex
import tomllib
from pathlib import Path

from tests import jobs

PAGE = (Path(__file__).parents[1] / "docs" / "first-map.md").read_text("utf-8")


def examples(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


def shell(example):
    for line in example.splitlines():
        program, *arguments = shlex.split(line)
        result = jobs.command(*arguments)
        assert (program, result.returncode) == ("cloudmap", 0), result.stderr


def test_the_examples_lead_from_raw_files_to_maps_and_plots(job_file, monkeypatch):
    monkeypatch.chdir(job_file.parent)
    job_file.unlink()
    (draft, finish), (excerpt, edit) = examples("sh"), examples("toml")
    shell(draft)
    drafted = job_file.read_text("utf-8")
    assert tomllib.loads(drafted)["samples"] == tomllib.loads(excerpt)["samples"]
    # Fewer folds only make the test quick.
    edited = drafted.replace('crs = "?"', edit.strip()).replace("folds = 10", "folds = 2")
    job_file.write_text(edited, "utf-8")
    shell(finish)
    assert Path("output/latest/report.html").exists()
    assert Path("output/latest/maps/ph_0-5cm_mean.tif").exists()

    names = {}
    for example in examples("python"):
        exec(example, names)
    assert names["run"].reused
    assert names["topsoil"].shape == (70, 90)
    assert Path("ph.png").stat().st_size > 10_000
