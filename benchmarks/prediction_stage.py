"""The predict stage, reads and writes included, against the bare model; and how a run scales.

    python -m benchmarks.prediction_stage [--side 4000]

The job has 40 covariates, 2,000 samples and 1,024 inducing points. It also runs on a tenth of the
cells, and at each size with one worker and with two.
"""

import argparse
import json
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import rasterio
import threadpoolctl

from benchmarks.measure import Measured, print_table, run_job
from benchmarks.synthetic import write_survey
from cloudmap.models.learner import Model
from cloudmap.store.shelf import part

COVARIATES, SAMPLES = 40, 2000
JOB = """
output = "out"
model.inducing = 1024
validation = { designs = "random", folds = 2 }
"""


def write_job(folder: Path, side: int) -> tuple[Path, np.ndarray]:
    """The job file, and the model's columns at the cells of one corner."""
    folder.mkdir()
    (job := folder / "job.toml").write_text(JOB + write_survey(folder, side, COVARIATES, SAMPLES))
    corner = []
    for path in sorted(folder.glob("*.tif")):
        with rasterio.open(path) as file:
            corner.append(file.read(1, window=((0, 256), (0, 256))).ravel())
            places = file.xy(*np.indices((256, 256)).reshape(2, -1))
    return job, np.column_stack([*corner, *places])


def bare_rates(run: Measured, X: np.ndarray) -> tuple[float, float]:
    """Cells a second and core for the mean and sd of the run's own model.

    First at its best on one core, and then sustained for some seconds while both cores are at it.
    """
    stored = np.load(Path(json.loads(run.output)["run"], "models/value.npz"))
    model = Model.from_arrays(part(stored, "model"))

    def seconds(_: int) -> float:
        start = time.perf_counter()
        predicted = model.predict(X)
        predicted.mean(), predicted.sd()
        return time.perf_counter() - start

    with threadpoolctl.threadpool_limits(1), ThreadPoolExecutor(2) as pool:
        best = min(map(seconds, range(4)))
        return len(X) / best, len(X) / float(np.mean(list(pool.map(seconds, range(40)))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=4000)
    options, runs = parser.parse_args(), {}
    for side in (round(options.side / 10**0.5), options.side):
        with tempfile.TemporaryDirectory() as name:
            job, X = write_job(Path(name, "job"), side)
            for n in (1, 2):
                runs[side, n] = large = run_job(job, cluster__workers=n, output=f"{name}/{n}")
            bare = bare_rates(large, X)
    rate = options.side**2 / large.stages["predict"]["seconds"] / 2
    print_table(
        ["The bare model", "Cells/s a core", f"Share that the stage keeps, at {rate:,.0f}"],
        [
            [label, f"{own:,.0f}", f"{rate / own:.0%}"]
            for label, own in zip(
                ("At its best, on one core", "Sustained, on both"), bare, strict=True
            )
        ],
    )
    print_table(
        [
            "Cells",
            "Workers",
            "Seconds",
            *(f"{stage}, s (tasks)" for stage in large.stages),
            "Client, GB",
            "Worker, GB",
        ],
        [
            [
                f"{side**2:,}",
                n,
                f"{run.seconds:.1f}",
                *(f"{s['seconds']:.1f} ({s['tasks']})" for s in run.stages.values()),
                f"{run.own / 1e9:.2f}",
                f"{run.child / 1e9:.2f}",
            ]
            for (side, n), run in runs.items()
        ],
    )


if __name__ == "__main__":
    main()
