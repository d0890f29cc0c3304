"""Run every benchmark, or the named ones, each beside its peers: python -m benchmarks [NAME ...]

docs/performance.md says which peers to install. One that is missing fails only its own benchmark.
"""

import subprocess
import sys

NAMES = (
    "stages",
    "whole_job",
    "terrain",
    "pyramid",
    "process_speed",
    "process_scale",
    "validation_speed",
    "forest_speed",
    "accuracy",
    "prediction_stage",
    "report",
    "scales",
    "spectra",
    "europe",
)

if __name__ == "__main__":
    failed = []
    for name in sys.argv[1:] or NAMES:
        print(f"\n## {name}\n", flush=True)
        if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode:
            failed.append(name)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
