"""Find out, before any work, whether a job's output can take a run."""

import os
from pathlib import Path

from cloudmap.errors import InputError
from cloudmap.store import catalog
from cloudmap.store.folder import Folder


def check_output(output: Folder, writing: bool = True) -> None:
    """Writes nothing."""
    try:
        if output.is_local and writing:
            _check_disk(Path(output.url))
        elif output.url.startswith("s3://"):
            bucket, _, prefix = output.url.removeprefix("s3://").partition("/")
            # Unlike asking for the bucket, a listing needs no right beyond the output's prefix.
            output.fs.call_s3(
                "list_objects_v2", Bucket=bucket, Prefix=f"{prefix.rstrip('/')}/", MaxKeys=1
            )
        catalog.latest_run(output)
    except InputError:
        raise
    except Exception as error:  # botocore and fsspec raise classes of their own
        raise InputError(
            f"The output {output.url} cannot be used ({error}). "
            "Check that its bucket or parent exists, and your credentials."
        ) from None


def _check_disk(folder: Path) -> None:
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        fault = "cannot be written" if nearest.is_dir() else "is a file"
        raise InputError(
            f"The output {folder} cannot be used: {nearest} {fault}. Choose another with --set output=..."
        )
    latest = folder / catalog.LATEST
    if latest.exists() and not latest.is_symlink():
        raise InputError(
            f"{latest} is not cloudmap's link, and is not replaced. Move it, or choose another output."
        )
