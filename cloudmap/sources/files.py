"""Find input files on a disk, in S3 or on the web, and tell whether they have changed."""

import contextlib
import glob
import os
import re
import uuid
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import fsspec

from cloudmap.errors import InputError, redact
from cloudmap.sources.asset import File
from cloudmap.store.keys import fingerprint

# The parameters of S3, Google, CloudFront and Azure signatures, and the usual names of tokens.
_SECRET = re.compile(
    r"x-amz-.*|x-goog-.*|.*(token|key|signature|secret|password|auth).*|expires|policy"
    r"|googleaccessid|sig|s[eiprstv]|sip|spr|srt|sdd|ses|sk(oid|tid|t|e|s|v)|s[au]oid|scid",
    re.IGNORECASE,
)


def is_web(href: str) -> bool:
    return href.startswith(("http://", "https://"))


def address(href: str) -> str:
    """A name for a place that holds no secret, yet tells apart queries that select other data.

    >>> address("https://host/dem.tif?X-Amz-Signature=abc")
    'https://host/dem.tif'
    >>> address("https://host/get?layer=1") == address("https://host/get?layer=2")
    False
    """
    if not is_web(href):
        return href
    query = parse_qsl(urlsplit(href).query, keep_blank_values=True)
    selecting = [pair for pair in query if not _SECRET.fullmatch(pair[0])]
    return redact(href) + (f"#{fingerprint(selecting)[:12]}" if selecting else "")


def expand(pattern: str) -> list[str]:
    """The files that a path or glob names, sorted. A web address is never a glob."""
    if is_web(pattern) or not glob.has_magic(pattern):
        return [pattern]
    with _reaching(pattern) as fs:
        if "://" in pattern:
            found = [fs.unstrip_protocol(path) for path in fs.glob(pattern)]
        else:
            # Brackets in the name of a folder that exists are no pattern.
            root = next(path for path in (Path(pattern), *Path(pattern).parents) if path.exists())
            rest = Path(pattern).relative_to(root)
            found = glob.glob(str(Path(glob.escape(str(root)), rest)), recursive=True)
    if not found:
        raise InputError(f"No file matches {pattern}. Check the pattern and its folder.")
    return sorted(found)


def find(href: str) -> File:
    """A file with its present version."""
    with _reaching(href) as fs:
        info = fs.info(href if "://" in href else os.path.realpath(href))
    stamp = next((info[k] for k in ("ETag", "mtime", "Last-Modified") if info.get(k)), None)
    if stamp is None:
        return unversioned(href)
    return File(href, address(href), f"{info['size']} bytes, {stamp}")


def unversioned(href: str) -> File:
    """Nothing shows whether it changes, so no result made from it is reused."""
    return File(href, f"{redact(href)}#unversioned-{uuid.uuid4().hex}")


def size(href: str) -> int:
    with _reaching(href) as fs:
        return fs.size(href) or 0


def fetch(href: str) -> bytes:
    with _reaching(href) as fs:
        return fs.cat_file(href)


def confirm_unchanged(file: File) -> None:
    if file.version is not None and find(file.href).version != file.version:
        raise InputError(
            f"{file.address} changed during the run. Run again once it is no longer being written."
        )


@contextlib.contextmanager
def _reaching(href: str) -> Iterator[fsspec.AbstractFileSystem]:
    """The file system of an input, with its failures turned into messages."""
    try:
        yield _filesystem(href)
    except FileNotFoundError as error:
        cause = f" ({error.__cause__})" if is_web(href) and error.__cause__ else ""
        raise InputError(
            f"{href} was not found{cause}. Check the path; a relative one starts at the job file."
        ) from None
    except InputError:
        raise
    except Exception as error:  # botocore and aiohttp raise classes of their own
        raise InputError(
            f"{href} cannot be read ({error}). Check the path and your access to it."
        ) from None


def _filesystem(href: str) -> fsspec.AbstractFileSystem:
    if is_web(href):
        return fsspec.filesystem("https", encoded="%" in href, client_kwargs={"trust_env": True})
    if href.startswith("s3://"):
        public = os.environ.get("AWS_NO_SIGN_REQUEST", "").upper() in ("YES", "TRUE", "ON", "1")
        return fsspec.filesystem("s3", anon=public, use_listings_cache=False)
    if "://" in href:
        raise InputError(f"{href} has an unknown scheme. Give a local path, s3:// or https://.")
    return fsspec.filesystem("file")
