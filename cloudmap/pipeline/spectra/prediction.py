"""From tables of spectra and lab values to one sample table that a job can map."""

import contextlib
import os
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cloudmap.errors import InputError
from cloudmap.pipeline.spectra.filling import SUFFIXES, Filled, fill
from cloudmap.pipeline.spectra.joining import Samples, read_samples
from cloudmap.pipeline.spectra.request import SpectraRequest
from cloudmap.samples.numbers import Numbers, readings
from cloudmap.samples.table import fold
from cloudmap.store.folder import Folder
from cloudmap.store.tables import to_csv


@dataclass(frozen=True)
class SpectraResult:
    """``unscanned`` samples lack a spectrum from some instrument. ``replicates`` were averaged away."""

    output: str
    samples: int
    unscanned: int
    replicates: int
    bands: int
    properties: list[Filled]


def predict_from_spectra(request: SpectraRequest) -> SpectraResult:
    """Write the sample table. Each property gets columns for its error, source and outlier flags."""
    place, file = os.path.split(Folder.at(request.output).url)
    folder = Folder(place)
    _protect(folder, file, request)
    try:
        samples = read_samples(request)
        columns, summaries = _columns(samples, request)
    except InputError as error:
        # The readers name the job file's keys, which here are options.
        text = (
            str(error)
            .replace("samples.missing", "--missing")
            .replace("samples.decimal", "--decimal")
        )
        raise InputError(text.replace("encoding = ", "--encoding ")) from None
    folder.write(
        file,
        to_csv([name for name, _ in columns], zip(*(cells for _, cells in columns), strict=True)),
    )
    unscanned, bands = int((~samples.scanned).sum()), sum(own.shape[1] for own in samples.spectra)
    return SpectraResult(
        folder.path(file), len(samples.table), unscanned, samples.replicates, bands, summaries
    )


def _protect(folder: Folder, file: str, request: SpectraRequest) -> None:
    """Only a table that this command wrote is replaced, and never one that it is reading."""
    if not folder.exists(file):
        return
    path = folder.path(file)
    is_input = any(
        href == path or (folder.is_local and os.path.exists(href) and os.path.samefile(href, path))
        for href in request.inputs
    )
    if (
        is_input
        or not folder.fs.isfile(path)
        or SUFFIXES[-1].encode() not in folder.fs.cat_file(path, 0, 1 << 16).partition(b"\n")[0]
    ):
        raise InputError(
            f"{path} is an input, or was not written by this command, so it is not replaced. "
            "Choose another --output."
        )


def _columns(
    samples: Samples, request: SpectraRequest
) -> tuple[list[tuple[str, NDArray]], list[Filled]]:
    table = samples.table
    replaced = [table.index(name) for name in request.properties]
    for added in (name + suffix for name in request.properties for suffix in SUFFIXES):
        if table.matches(added):
            raise InputError(
                f"{table.address} already has a column {added!r}. Rename it, and do not calibrate "
                "on predictions."
            )
    numbers = request.numbers(table)
    labels = {fold(name or "") for name in (request.id, request.site)}
    columns = [
        (name, cells if fold(name) in labels else _carried_over(numbers, name, cells))
        for i, (name, cells) in enumerate(zip(table.header, table.cells.T, strict=True))
        if i not in replaced
    ]
    summaries = []
    for name in request.properties:
        summary, own = fill(samples, name, request)
        summaries.append(summary)
        columns += zip((name + suffix for suffix in ("", *SUFFIXES)), own, strict=True)
    return columns, summaries


def _carried_over(numbers: Numbers, name: str, cells: NDArray) -> NDArray:
    """Cells stay as typed, but numbers with a sign or a comma are rewritten as numbers.

    As text the former would be guarded like formulas, and the latter be at odds with the new columns.
    """
    words = {cell for cell in cells if isinstance(cell, str)}
    numeric = {word for word in words if numbers.is_missing(word) or readings(word)}
    signed = any(word.startswith(("-", "+")) for word in numeric)
    if signed or (numeric == words and any("," in word for word in words)):
        # Bare digits may be a label, such as 007.
        rewritten = np.array([cell in numeric and not cell.isdigit() for cell in cells])
        with contextlib.suppress(InputError):
            return np.where(rewritten, numbers.read(name, np.where(rewritten, cells, "")), cells)
    return cells
