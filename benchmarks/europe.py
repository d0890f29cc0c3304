"""The synthetic continent from COGs to published COGs, with default settings, and its full size projected.

    python -m benchmarks.europe [--share 0.1] [--properties 8] [--job FILE]

--job takes one that benchmarks.continent has already written.
"""

import argparse
import json
import tempfile
from pathlib import Path

from benchmarks.continent import LAND_CELLS, PROPERTIES, write_continent
from benchmarks.measure import print_table, run_job


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--share", type=float, default=0.1)
    parser.add_argument("--properties", type=int, default=len(PROPERTIES))
    parser.add_argument("--job", type=Path)
    parser.add_argument("--output", type=Path, help="An empty folder in which to keep the run.")
    options = parser.parse_args()
    chosen = ", ".join(f"{name} = {{}}" for name in PROPERTIES[::-1][: options.properties])
    with tempfile.TemporaryDirectory() as name:
        job = options.job or write_continent(Path(name, "job"), options.share)
        output = options.output or Path(name, "out")
        run = run_job(job, output=output, properties=f"{{{chosen}}}")
        cells = json.loads(Path(output, "latest/metrics.json").read_text())["coverage"][
            "mapped_cells"
        ]
    area, properties = LAND_CELLS / cells, len(PROPERTIES) / options.properties
    growth = {
        "plan": 1,
        "fit": properties,
        "predict": area * properties,
        "publish": area * properties,
    }
    projected = {
        stage: own["seconds"] * growth.get(stage, area) for stage, own in run.stages.items()
    }
    print(
        f"{cells:,} cells and {options.properties} properties; "
        f"client {run.own / 1e9:.2f} GB, worker {run.child / 1e9:.2f} GB\n"
    )
    rows = [
        [stage, own["tasks"], f"{own['seconds']:.0f}", f"{projected[stage] / 60:.1f}"]
        for stage, own in run.stages.items()
    ]
    total = ["all", "", f"{run.seconds:.0f}", f"{sum(projected.values()) / 60:.0f}"]
    print_table(["Stage", "Tasks", "Measured, s", "Extrapolated to full size, min"], [*rows, total])
    names = ["property", "design", "explained_variance", "interval_coverage"]
    print_table(
        names,
        [[f"{s[n]:.3f}" if isinstance(s[n], float) else s[n] for n in names] for s in run.scores],
    )


if __name__ == "__main__":
    main()
