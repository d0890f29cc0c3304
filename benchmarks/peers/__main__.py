"""Time one peer in a process of its own: python -m benchmarks.peers MODULE.FUNCTION SOURCE OUTPUT

The function takes the folder of the inputs and does whatever is not part of the stage. It returns the
stage, a function of the output folder. Either folder may be on S3. A quick stage runs again, warm.
"""

import importlib
import json
import sys

from benchmarks.clock import QUICK, timed

if __name__ == "__main__":
    name, source, output = sys.argv[1:]
    module, function = name.split(".")
    stage, aside = timed(
        getattr(importlib.import_module(f"{__package__}.{module}"), function), source
    )
    times = [timed(stage, f"{output}/0")[1]]
    if times[0] < QUICK:
        times += [timed(stage, f"{output}/{again}")[1] for again in (1, 2)]
    print(json.dumps({"warm": min(times), "aside": aside + sum(times[1:])}))
