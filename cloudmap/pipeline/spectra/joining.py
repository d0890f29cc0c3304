"""Join the lab's table and each instrument's spectra into one set of samples."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cloudmap.errors import InputError
from cloudmap.pipeline.spectra.bands import band_columns, read_bands, without_columns
from cloudmap.pipeline.spectra.request import SpectraRequest
from cloudmap.samples.formats import TableFile, read_table
from cloudmap.samples.table import Table, fold
from cloudmap.soil.spectra import UNITS, Scans, splice


@dataclass(frozen=True, eq=False)
class Samples:
    """``table`` has every column but the bands. ``spectra`` has each instrument's (sample, band)
    values, for those of its rows that are ``scanned`` by all. ``replicates`` counts averaged scans.
    """

    table: Table
    scanned: NDArray[np.bool_]
    spectra: list[NDArray[np.float64]]
    replicates: int


def read_samples(request: SpectraRequest) -> Samples:
    expected = [name for name in (request.id, request.site, *request.properties) if name]
    tables = [
        read_table(TableFile(href, encoding=request.encoding), expected) for href in request.inputs
    ]
    if tables[0].points is not None:
        raise InputError(
            f"{tables[0].address} holds points, which a CSV would lose. Export it as a table with x and y."
        )
    instruments = []
    for i in range(-len(request.spectra), 0):
        tables[i], scans = _split(tables[i], request, request.units[i] if request.units else None)
        instruments.append(scans)
    if request.id:
        table, places = _join(tables, request)
    else:
        table, places = tables[0], [np.arange(len(tables[0]))]
    averaged, replicates = [], 0
    for scans, place in zip(instruments, places[-len(instruments) :], strict=True):
        present = ~np.isnan(scans.values[:, 0])
        counts, sums = (
            np.bincount(place[present], minlength=len(table)),
            np.zeros((len(table), len(scans.wavelengths))),
        )
        np.add.at(sums, place[present], scans.values[present])
        averaged.append(Scans(scans.wavelengths, sums / np.where(counts, counts, np.nan)[:, None]))
        replicates += int(present.sum() - np.count_nonzero(counts))
    scanned = ~np.any([np.isnan(own.values[:, 0]) for own in averaged], axis=0)
    spectra = [own.values[scanned] for own in splice(averaged, request.splice)]
    return Samples(table, scanned, spectra, replicates)


def _split(table: Table, request: SpectraRequest, stated: str | None) -> tuple[Table, Scans]:
    bands, named = band_columns(table)
    unit = next((unit for unit in UNITS if unit == stated), named)
    if unit is None and len(request.spectra) > 1:
        raise InputError(
            f"{table.address} does not say whether its bands are wavelengths or wavenumbers. "
            "Give each file's, as in --unit nm --unit cm-1."
        )
    scans = Scans.of(*read_bands(request.numbers(table), bands), unit or "nm")
    return without_columns(table, bands), scans


def _join(tables: Sequence[Table], request: SpectraRequest) -> tuple[Table, list[NDArray[np.intp]]]:
    """A row for each id of any table, and the place of each table's rows among them.

    Where tables share a column, the first that has a value gives it.
    """
    assert request.id
    ids: dict[str, int] = {}
    places = []
    for table in tables:
        labels = table.labels(request.id)
        if (labels == "").any():
            table.refuse(
                int((labels == "").argmax()), request.id, "is empty. Give every row an id."
            )
        places.append(np.array([ids.setdefault(fold(label), len(ids)) for label in labels]))
        _refuse_conflicts(table, places[-1], request)
    header: dict[str, str] = {}
    for name in (name for table in tables for name in table.header if name):
        header.setdefault(fold(name), name)
    cells, rows = np.full((len(ids), len(header)), "", dtype=object), np.zeros(len(ids), np.int64)
    for table, place in zip(tables[::-1], places[::-1], strict=True):
        rows[place] = table.rows
        for name in filter(None, table.header):
            given = table.column(name) != ""
            cells[place[given], list(header).index(fold(name))] = table.column(name)[given]
    return Table(
        " + ".join(table.address for table in tables), tuple(header.values()), cells, rows
    ), places


def _refuse_conflicts(table: Table, place: NDArray[np.intp], request: SpectraRequest) -> None:
    """Rows with one id are scans of one sample, so they cannot differ in what the lab found."""
    for name in filter(table.matches, request.properties):
        found: dict[int, object] = {}
        for position, (sample, cell) in enumerate(
            zip(place.tolist(), table.column(name), strict=True)
        ):
            if cell != "" and found.setdefault(sample, cell) != cell:
                table.refuse(
                    position,
                    name,
                    f"differs from an earlier row of the same {request.id}. Give each sample its own id.",
                )
