"""SIGKILL a worker, the scheduler or the client at seeded points in every stage of a run on MinIO.

Each trial must end in the undisturbed run's maps, and a consumer that polls the catalog must never
see a partial run. Usage: python -m benchmarks.soak [TRIALS]
"""

import os
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests import minio


def main(count: int) -> None:
    os.environ.update(minio.ENVIRONMENT)
    import s3fs

    from tests.faults.processes import Cluster
    from tests.faults.trials import Trials
    from tests.jobs import small_job_file

    with tempfile.TemporaryDirectory() as scratch, minio.serve(Path(scratch)), Cluster() as cluster:
        s3fs.S3FileSystem().mkdir("soak")
        trials = Trials(small_job_file(Path(scratch, "job")), "s3://soak", cluster)
        outcomes = []
        for seed in range(count):
            outcomes.append(trials.kill(seed))
            print(seed, *outcomes[-1], file=sys.stderr, flush=True)
    print("| Killed | Trials, all with the same maps | Needed a second run |\n|---|---|---|")
    for victim, total in Counter(victim for victim, _, _ in outcomes).items():
        print(
            f"| {victim} | {total} | {sum(again for own, _, again in outcomes if own == victim)} |"
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100)
