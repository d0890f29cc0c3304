"""Prove that a cluster is fit for a run before it computes anything.

Every task carries an ``Admission``, so a worker that joins late is checked like the first.
"""

import os
import tempfile
import threading
import uuid
from dataclasses import dataclass, field
from typing import Any

import distributed
import threadpoolctl

from cloudmap.cluster.launcher import ONE_THREAD
from cloudmap.cluster.software import Software, differences, installed
from cloudmap.covariates.retries import persist
from cloudmap.errors import InputError
from cloudmap.sources import gdal
from cloudmap.store import conditional
from cloudmap.store.folder import Folder

STORE_ID = ".store-id"
"""A random name in the output, by which workers know it from another store at the same address."""
SAME_IMAGE = "Install the same versions on both sides, as by using one image or one lock file."

_admitted: set[str] = set()
_admitting = threading.Lock()


@dataclass(frozen=True)
class Admission:
    """What a worker must prove, once a run: this software, and the use of this very store."""

    software: Software
    output: Folder
    store_id: bytes
    run: str = field(default_factory=lambda: uuid.uuid4().hex)

    @classmethod
    def to(cls, output: Folder) -> "Admission":
        conditional.update(
            output, STORE_ID, lambda present: None if present else uuid.uuid4().hex.encode()
        )
        return cls(installed(), output, output.read(STORE_ID))

    def __call__(self) -> None:
        with _admitting:
            if self.run in _admitted:
                return
            _refuse("A worker", self.software.differences(installed()))
            self._prove_store()
            if not _admitted:
                _pin_threads()
                gdal.limit_cache()
            _admitted.add(self.run)

    def _prove_store(self) -> None:
        remedy = (
            "Use an s3:// output, or a folder that every worker mounts at that path."
            if self.output.is_local
            else "Give the workers the same endpoint, and an identity that may read, write and delete there."
        )
        try:
            fault = persist(self._store_fault)
        except Exception as error:  # botocore and fsspec raise classes of their own
            fault = str(error)
        if fault is not None:
            raise InputError(
                f"A worker cannot use the output {self.output.url} ({fault}). {remedy}"
            )

    def _store_fault(self) -> str | None:
        if self.output.read_many([STORE_ID]) != [self.store_id]:
            return "it does not see the files that this machine sees there"
        probe = f".probe-{uuid.uuid4().hex}"
        self.output.write(probe, self.store_id)
        try:
            # Resuming rests on listings, and S3 grants them apart from reads.
            intact = self.output.read(probe) == self.store_id and probe in self.output.names()
        finally:
            self.output.remove(probe)
        return None if intact else "it does not get back what it wrote"


def _pin_threads() -> None:
    """Dask runs a task a core already. The variables reach the libraries that load later."""
    os.environ.update(ONE_THREAD)
    threadpoolctl.threadpool_limits(1)


def _refuse(who: str, found: list[str]) -> None:
    if found:
        raise InputError(f"{who} has {', '.join(found)}. {SAME_IMAGE}")


def check_dask(client: distributed.Client) -> None:
    """Compare what can be asked without a task, which another Dask might not even understand."""
    report: Any = client.get_versions()
    workers = [("A worker", own) for own in report["workers"].values()]
    for who, own in [("The scheduler", report["scheduler"]), *workers]:
        theirs = {name: str(own["packages"].get(name)) for name in ("dask", "distributed")}
        _refuse(who, differences(installed().versions, theirs | {"Python": own["host"]["python"]}))


def sees_our_files(client: distributed.Client) -> bool:
    """Whether there are workers, and all of them find a file that was just made on this machine."""
    with tempfile.NamedTemporaryFile(prefix=f"cloudmap-{uuid.uuid4().hex}") as probe:
        answers = client.run(os.access, probe.name, os.R_OK, on_error="ignore")
    return bool(answers) and all(answers.values())
