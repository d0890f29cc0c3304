"""Open a raster with GDAL: settings, bounded retries, and errors that name the file."""

import logging
import os
import re
import time
import warnings
from collections.abc import Callable
from typing import TypeVar
from urllib.parse import urlsplit

import rasterio
from rasterio.errors import NotGeoreferencedWarning, RasterioError

from cloudmap.errors import InputError, redact
from cloudmap.sources.asset import File
from cloudmap.store.cog import CACHE_BYTES

_PAUSES = (0.2, 1.0, 3.0)
_OUTAGE = re.compile(
    r"(response|error) code\D{0,3}(5\d\d|429)|(couldn.t|could not|failed to) connect"
    r"|timed out|empty reply|connection reset|reduce your request rate",
    re.IGNORECASE,
)
T = TypeVar("T")


def _without_secrets(record: logging.LogRecord) -> bool:
    record.msg, record.args = redact(record.getMessage()), None
    return True


for _module in ("_base", "_env", "_err", "_io", "env"):
    logging.getLogger(f"rasterio.{_module}").addFilter(_without_secrets)


def environment() -> rasterio.Env:
    options: dict[str, object] = {
        "GDAL_CACHEMAX": CACHE_BYTES,
        "GDAL_HTTP_MAX_RETRY": 4,
        "GDAL_HTTP_RETRY_DELAY": 0.3,
        "GDAL_HTTP_CONNECTTIMEOUT": 30,
        "GDAL_HTTP_LOW_SPEED_TIME": 120,
        "GDAL_HTTP_LOW_SPEED_LIMIT": 1,
        "GDAL_HTTP_MERGE_CONSECUTIVE_RANGES": "YES",
        # A worker outlives a run, and would otherwise serve a replaced object from its cache.
        "CPL_VSIL_CURL_NON_CACHED": "/vsicurl/:/vsis3/",
    }
    # GDAL 3.10 does not know the variable that points every other S3 client at an endpoint.
    endpoint = urlsplit(os.environ.get("AWS_ENDPOINT_URL", ""))
    if endpoint.netloc and "AWS_S3_ENDPOINT" not in os.environ:
        secure = endpoint.scheme == "https"
        options |= {
            "AWS_S3_ENDPOINT": endpoint.netloc,
            "AWS_HTTPS": secure,
            "AWS_VIRTUAL_HOSTING": False,
        }
    return rasterio.Env(**options)


def limit_cache() -> None:
    """For a worker's whole life: ``environment`` lifts the limit as the first of its threads leaves."""
    rasterio.env.set_gdal_config("GDAL_CACHEMAX", CACHE_BYTES)


def open_raster(file: File) -> rasterio.DatasetReader:
    """Open a file inside ``environment()``. A remote TIFF is read without looking for sidecars."""
    alone = file.is_remote and urlsplit(file.href).path.lower().endswith((".tif", ".tiff"))
    listing = {"GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR"} if alone and file.alone else {}
    with rasterio.Env(**listing), warnings.catch_warnings():
        warnings.simplefilter("ignore", NotGeoreferencedWarning)
        dataset = rasterio.open(file.signer.sign(file.href) if file.signer else file.href)
    if dataset.count == 0:
        dataset.close()
        raise InputError(
            f"{file.address} holds several rasters or none. Save the one you need as a GeoTIFF."
        )
    if not dataset.crs or dataset.transform.is_identity:
        dataset.close()
        raise InputError(
            f"{file.address} has no coordinate system or position. "
            "Assign one, for example with `gdal_edit -a_srs EPSG:...`."
        )
    return dataset


def retrying(file: File, action: Callable[[], T]) -> T:
    """Run an action that opens and reads a file. A remote one gets a few more tries.

    Each has a new signature, since GDAL does not say whether a read failed on an expired one.
    """
    pauses = [0.0] * bool(file.signer) + list(_PAUSES) if file.is_remote else []
    while True:
        try:
            return action()
        except RasterioError as error:
            fault = str(error.__cause__ or error)
        # Raised out here: as its context, GDAL's error would hold the signed URL and fail to unpickle.
        if not pauses and _OUTAGE.search(fault):
            raise ConnectionError(redact(f"The server of {file.address} is failing ({fault})"))
        if not pauses:
            raise InputError(
                f"{file.address} cannot be read as a raster ({fault}). "
                "Check that it exists, is complete and is in a format that GDAL reads."
            )
        if file.signer:
            file.signer.forget(file.href)
        time.sleep(pauses.pop(0))
