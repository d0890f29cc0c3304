"""Disturb a run at a seeded point, watch what a consumer sees, and compare with an undisturbed run."""

import random
import time
import uuid
from types import SimpleNamespace

import numpy as np

import cloudmap
from cloudmap.pipeline.clock import STAGES
from cloudmap.store.catalog import latest_run
from cloudmap.store.folder import Folder
from tests.faults import processes
from tests.jobs import QUICK, assert_same_maps, maps

VICTIMS = ("worker", "scheduler", "client")
PATIENCE = 300


class Trials:
    """``store`` is a folder or bucket, under which each trial gets an output of its own."""

    def __init__(self, path, store, cluster):
        self.path, self.store, self.cluster, self.expected = path, store, cluster, None
        output = self.output()
        assert self.finish(self.start(output), output) == 0
        self.expected = maps(SimpleNamespace(run=output.path(f"runs/{latest_run(output)}")))

    def output(self):
        return Folder(f"{self.store}/{uuid.uuid4().hex}")

    def start(self, output, *sabotage, environment=None):
        cluster = {"kind": "address", "address": self.cluster.address}
        settings = QUICK | {
            "output": output.url,
            "grid.tile": 48,
            "properties": {"soc": {}},
            "cluster": cluster,
        }
        return processes.start(
            processes.client, self.path, settings, *sabotage, environment=environment
        )

    def finish(self, client, output):
        """Wait for a client, all the while reading as a consumer would. Returns its exit status."""
        deadline, seen = time.monotonic() + PATIENCE, None
        try:
            while True:
                alive, run = client.is_alive(), latest_run(output)
                if run != seen and self.expected:
                    self.assert_whole(output / "runs" / run)
                if not alive:
                    return client.exitcode
                assert time.monotonic() < deadline, "the run hangs"
                seen = run
                client.join(0.05)
        finally:
            client.kill()

    def assert_whole(self, run):
        assert {"run.json", "cv.csv", "report.html", "models"} <= run.names()
        assert_same_maps(self.expected, found := maps(SimpleNamespace(run=run.url)))
        for name, values in cloudmap.open(run.url).data_vars.items():
            np.testing.assert_array_equal(values[0], found[name.replace("_", "_0-15cm_", 1)])

    def kill(self, seed):
        """SIGKILL one process. Returns whom, when, and whether the run needed starting again."""
        rng, output, struck = random.Random(seed), self.output(), processes.CONTEXT.Event()
        victim, stage = VICTIMS[seed % 3], STAGES[seed // 3 % len(STAGES)]
        target = {"worker": rng.choice(self.cluster.workers), "scheduler": self.cluster.scheduler}
        pid = 0 if victim == "client" else target[victim].pid
        client = self.start(output, stage, rng.random(), rng.uniform(0, 0.02), pid, struck)
        status = self.finish(client, output)
        assert struck.is_set()
        if pid:
            target[victim].join()  # or mend could still take it for alive
        assert status in {"worker": (0,), "scheduler": (0, 3), "client": (-9,)}[victim]
        self.cluster.mend()
        if status:
            assert self.finish(self.start(output), output) == 0
        assert latest_run(output)
        return victim, stage, bool(status)

    def interrupt(self, stage, disturb):
        """Call ``disturb`` in the middle of a stage. The same run must finish."""
        output, struck = self.output(), processes.CONTEXT.Event()
        client = self.start(output, stage, 0.5, 0, None, struck)
        assert struck.wait(PATIENCE)
        disturb()
        assert self.finish(client, output) == 0
        assert latest_run(output)
