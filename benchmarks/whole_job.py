"""Edgeroi from raw horizons to published COGs: by the command, from Python, and to MinIO.

    python -m benchmarks.whole_job

The peer is R with terra and ranger (peers/whole_job.R). It is given the harmonised samples and the folds,
validates in one design, not two, and writes 18 maps, not 36.
"""

import json
import os
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.measure import DATA, Measured, measure, print_table, run_job
from tests import minio

JOB = DATA / "cases/edgeroi-full.toml"
SCRIPT = """
import cloudmap, dataclasses, json, sys
print(json.dumps(dataclasses.asdict(cloudmap.run(cloudmap.Job.load(sys.argv[1], {"output": sys.argv[2]})))))
"""


def ours(scratch: Path) -> dict[str, Measured]:
    import s3fs

    compiled = {"NUMBA_CACHE_DIR": str(scratch / "numba")}
    runs = {
        "command, first ever, which compiles": run_job(
            JOB, output=scratch / "first", environment=compiled
        ),
        "command": run_job(JOB, output=scratch / "disk", environment=compiled),
        "Python": measure(sys.executable, "-c", SCRIPT, JOB, scratch / "python", **compiled),
    }
    with minio.serve(scratch):
        s3fs.S3FileSystem().mkdir("maps")
        runs["command, to MinIO"] = run_job(JOB, output="s3://maps/edgeroi", environment=compiled)
    return runs | {"command, again with nothing changed": run_job(JOB, output=scratch / "disk")}


def main() -> None:
    os.environ.update(minio.ENVIRONMENT)
    with tempfile.TemporaryDirectory() as name:
        runs = ours(Path(name))
        held = Path(json.loads(runs["command"].output)["run"], "cv.csv")
        peer = measure(
            "Rscript",
            Path(__file__).parent / "peers/whole_job.R",
            DATA / "data/edgeroi",
            held,
            name,
        )
    explained = np.mean(
        [s["explained_variance"] for s in runs["command"].scores if s["design"] == "random"]
    )
    print_table(
        ["Run", "Seconds", "Times faster than R", "Largest process, GB", "Mean explained variance"],
        [
            [
                "R: terra and ranger",
                f"{peer.seconds:.0f}",
                "",
                f"{peer.own / 1e9:.2f}",
                f"{np.mean(list(map(float, peer.output.split()))):.3f}",
            ],
            *(
                [
                    label,
                    f"{own.seconds:.1f}",
                    f"{peer.seconds / own.seconds:.1f}",
                    f"{max(own.own, own.child) / 1e9:.2f}",
                    f"{explained:.3f}",
                ]
                for label, own in runs.items()
            ),
        ],
    )
    shown = {label: runs[label].stages for label in ("command", "command, to MinIO")}
    print_table(
        ["Seconds", *shown["command"]],
        [
            [label, *(f"{s['seconds']:.1f}" for s in stages.values())]
            for label, stages in shown.items()
        ],
    )


if __name__ == "__main__":
    main()
