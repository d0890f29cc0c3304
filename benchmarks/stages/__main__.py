"""Each stage beside its peers: by the command and from Python, on disk and MinIO, small and large.

    python -m benchmarks.stages [CASE ...] [--sizes small large] [--stores disk MinIO]
                                [--latency MS] [--ours]

docs/performance.md explains the columns.
"""

import argparse
import contextlib
import itertools
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import distributed
import fsspec

from benchmarks.clock import QUICK
from benchmarks.latency import delayed
from benchmarks.measure import print_row
from benchmarks.stages.cases import CASES, Case
from benchmarks.stages.entrants import ASIDE, Timing, ours, peer
from cloudmap.cluster.local import local_client
from tests import minio

SIZES, STORES = ("small", "large"), ("disk", "MinIO")
PATIENCE = 3
"""A peer is stopped once it has taken this many times as long as our command, or as a quick run."""
HEADER = [
    "Stage",
    "Side",
    "Store",
    "Python, s",
    "Command, s",
    "GB",
    "Peer",
    "Loaded, s",
    "Fresh, s",
    "GB",
    "Times faster",
]


def placed(inputs: Path, store: str) -> str:
    """The folder's address, once it is in the store."""
    if store == "disk":
        return str(inputs)
    s3, source = fsspec.filesystem("s3"), f"s3://bench/{inputs.parent.name}/inputs"
    s3.put(str(inputs), source, recursive=True)
    if (items := inputs / "items.json").exists():
        s3.pipe(f"{source}/items.json", items.read_text().replace(str(inputs), source).encode())
    return source


def rows(own: Timing, peers: dict[str, Timing]) -> Iterator[list[str]]:
    start = [f"{own.warm:.2f}", f"{own.fresh:.1f}", f"{own.memory / 1e9:.1f}"]
    for name, other in peers.items():
        over = "> " * other.stopped
        ratios = f"{over}{other.warm / own.warm:.1f}; {over}{other.fresh / own.fresh:.1f}"
        yield [
            *start,
            name,
            f"{over}{other.warm:.2f}",
            f"{over}{other.fresh:.1f}",
            f"{other.memory / 1e9:.1f}",
            ratios,
        ]
    if not peers:
        yield start


def compare(case: Case, side: int, options: argparse.Namespace, client: distributed.Client) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        inputs, job = Path(scratch, "inputs"), Path(scratch, "job.toml")
        inputs.mkdir()
        text = case.write(inputs, side)
        for store in options.stores:
            source = placed(inputs, store)
            job.write_text('output = "out"\n' + text.replace("SOURCE", source))
            beside = source.removesuffix("/inputs")
            for step in case.steps:
                own = ours(job, step, beside, client)
                limit = ASIDE + PATIENCE * max(own.fresh, QUICK)
                peers = {
                    name: peer(entrant, source, f"{beside}/{entrant.replace(' ', '-')}", limit)
                    for name, entrant in ({} if options.ours else step.peers).items()
                }
                for row in rows(own, peers):
                    print_row([step.label, f"{side:,}", store, *row])
            if store == "MinIO":
                fsspec.filesystem("s3").rm(beside, recursive=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=SIZES)
    parser.add_argument("--stores", nargs="+", choices=STORES, default=STORES)
    parser.add_argument("--ours", action="store_true", help="Leave out the peers.")
    parser.add_argument("--latency", type=float, metavar="MS", help="Of each request to MinIO.")
    options = parser.parse_args()
    os.environ.update(minio.ENVIRONMENT)
    with (
        tempfile.TemporaryDirectory() as scratch,
        minio.serve(Path(scratch)),
        delayed(options.latency / 1000) if options.latency else contextlib.nullcontext(),
        local_client(2) as client,
    ):
        fsspec.filesystem("s3").mkdir("bench")
        print_row(HEADER)
        print_row(["---"] * len(HEADER))
        for name, size in itertools.product(options.cases, options.sizes):
            compare(CASES[name], CASES[name].sides[SIZES.index(size)], options, client)


if __name__ == "__main__":
    main()
