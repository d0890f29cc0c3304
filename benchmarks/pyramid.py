"""The pyramid of Rentschler et al. (2022) through ``cloudmap run --until derive``.

    python -m benchmarks.pyramid [--size 6325] [--dem FILE]

The default is 40 million cells, 23 levels and 9 attributes. There is no peer.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path

import numpy as np

import cloudmap
from benchmarks.measure import run_job
from benchmarks.synthetic import write_dem
from cloudmap.covariates.terrain.settings import MULTISCALE
from cloudmap.grid import Window
from cloudmap.pipeline.plan import make_plan

JOB = """
output = "out"
[grid]
like = "dem.tif"
[covariates.dem]
kind = "terrain"
source = "dem.tif"
octaves = {octaves}
"""


def storage(cache: Path, size: int) -> tuple[int, int]:
    """The bytes of the whole cache, and of just the nine layers of the base level."""
    base = 0
    for metadata in cache.glob("*/*/zarr.json"):
        array = json.loads(metadata.read_text())
        if array["shape"][1] == size and array["attributes"]["layers"][0] in {*MULTISCALE, "value"}:
            base += sum(chunk.stat().st_size for chunk in metadata.parent.glob("c.*"))
    return sum(file.stat().st_size for file in cache.rglob("*") if file.is_file()), base


def expansion(job: Path, size: int) -> tuple[int, float, float]:
    """The layers, and the nanoseconds a value to read them for a tile and to copy that array."""
    (terrain,) = make_plan(cloudmap.Job.load(job)).stack.covariates
    names, side = [layer.name for layer in terrain.layers], min(1024, size // 3)
    np.copy(terrain.read(Window(0, 0, side, side), names))  # memory is slow when first touched
    start = time.perf_counter()
    values = terrain.read(Window(side, side, side, side), names)
    read = time.perf_counter()
    np.copy(values)
    copied = time.perf_counter()
    return len(names), (read - start) * 1e9 / values.size, (copied - read) * 1e9 / values.size


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=6325)
    parser.add_argument("--dem")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        job = Path(name) / "cloudmap.toml"
        job.write_text(JOB.format(octaves=min(11, options.size.bit_length() - 1)))
        write_dem(job.with_name("dem.tif"), options.size, options.dem)
        first, again = (run_job(job, "--until", "derive") for _ in range(2))
        total, base = storage(job.with_name("out") / "cache", options.size)
        layers, read, copy = expansion(job, options.size)
    print("| Measure | Result |\n|---|---|")
    print(f"| Cells, layers | {options.size**2:,}, {layers} |")
    print(f"| Time, with the cluster's start | {first.seconds:.1f} s |")
    print(f"| A second run | {again.seconds:.1f} s |")
    print(f"| Peak memory of a process | {max(first.own, first.child) / 1e9:.2f} GB |")
    print(
        f"| Storage | {total / 1e9:.2f} GB, {total / base:.2f} times the base level's nine layers |"
    )
    print(
        f"| Reading every layer of a tile | {read:.2f} ns a value; a plain copy takes {copy:.2f} |"
    )


if __name__ == "__main__":
    main()
