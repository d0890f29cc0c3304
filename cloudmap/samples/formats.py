"""Read delimited text, xlsx, Parquet and vector files into a table."""

import csv
import gzip
import io
import math
import zipfile
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from pathlib import PurePosixPath
from urllib.parse import urlsplit

import numpy as np

from cloudmap.errors import InputError, suggest
from cloudmap.samples.header import Expected, Reading, Rows, best_table
from cloudmap.samples.table import Cell, Table, fold
from cloudmap.sources import files

MOST_BYTES = 256 << 20
"""Of a table's file, and of its content once unpacked."""
VECTOR = (".gpkg", ".geojson", ".json", ".shp", ".zip", ".fgb")
_ZIPPED_VECTOR = (".gpkg", ".geojson", ".shp", ".fgb", ".gdbtable")
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, OSError, SyntaxError)


@dataclass(frozen=True)
class TableFile:
    """``sheet`` names a workbook's sheet, a vector file's layer or a zipped text file."""

    href: str
    sheet: str | None = None
    encoding: str = "utf-8"

    @property
    def address(self) -> str:
        return files.address(self.href)


def read_table(file: TableFile, expected: Expected = ()) -> Table:
    """Read a table. The ``expected`` column names tell its header from any title above it."""
    name = (urlsplit(file.href).path if files.is_web(file.href) else file.href).lower()
    _limit(file, files.size(file.href))
    unzipped = _zipped_text(file) if name.endswith(".zip") else None
    if name.endswith(VECTOR) and unzipped is None:
        return _vector(file)
    if name.endswith((".xls", ".ods")):
        raise InputError(f"{file.address} is in a format that is not read. Save it as xlsx or CSV.")
    content = files.fetch(file.href) if unzipped is None else unzipped
    if name.endswith(".parquet"):
        return _parquet(file, content)
    if name.endswith((".xlsx", ".xlsm")):
        return _workbook(file, _sheets(file, content), expected)
    separations = _separations(file, content, packed=name.endswith(".gz"))
    return best_table(file.address, (Reading.of(rows, expected) for rows in separations))


def _limit(file: TableFile, size: int) -> None:
    if size > MOST_BYTES:
        raise InputError(
            f"{file.address} holds more than {MOST_BYTES >> 20} MiB. Keep only the rows and columns in use."
        )


def _zipped_text(file: TableFile) -> bytes | None:
    """The content of an archive's text table, or None for an archive of a vector file."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(files.fetch(file.href)))
        names = [name for name in archive.namelist() if not name.startswith("__MACOSX/")]
        found = _ending(names, (".csv", ".tsv")) or _ending(names, (".txt",))
        if not found or _ending(names, _ZIPPED_VECTOR):
            return None
        chosen = [name for name in found if file.sheet is None or _is_called(name, file.sheet)]
        if len(chosen) != 1:
            raise InputError(f"{file.address} holds the tables {found}. Set sheet to one of them.")
        _limit(file, archive.getinfo(chosen[0]).file_size)
        return archive.read(chosen[0])
    except (*_DAMAGE, RuntimeError) as error:  # RuntimeError: a password, or an unknown method
        raise _not_unpacked(file, error) from None


def _ending(names: list[str], endings: tuple[str, ...]) -> list[str]:
    return [name for name in names if name.lower().endswith(endings)]


def _is_called(member: str, name: str) -> bool:
    path = PurePosixPath(member)
    return fold(name) in map(fold, (member, path.name, path.stem))


def _not_unpacked(file: TableFile, error: Exception) -> InputError:
    return InputError(f"{file.address} cannot be unpacked ({error}). Compress it again.")


def _workbook(file: TableFile, sheets: dict[str, Rows], expected: Expected) -> Table:
    readings = {name: Reading.of(rows, expected) for name, rows in sheets.items()}
    most = max(reading.found for reading in readings.values())
    if most and len(alike := [name for name, own in readings.items() if own.found == most]) > 1:
        raise InputError(
            f"{file.address} has several sheets with these columns: {alike}. Set sheet to one."
        )
    return best_table(file.address, readings.values())


def _separations(file: TableFile, content: bytes, packed: bool) -> list[Rows]:
    try:
        content = (
            gzip.GzipFile(fileobj=io.BytesIO(content)).read(MOST_BYTES + 1) if packed else content
        )
        _limit(file, len(content))
        lines = io.StringIO(
            content.decode(file.encoding).removeprefix("\ufeff"), newline=""
        ).readlines()
    except (OSError, EOFError, zlib.error) as error:
        raise _not_unpacked(file, error) from None
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"{file.address} is not {file.encoding} text ({error}). Save it as UTF-8, or name its "
            'encoding, such as encoding = "cp1252" or "utf-16".'
        ) from None
    return [_delimited(file, lines, separator) for separator in ",;\t| "]


def _delimited(file: TableFile, lines: list[str], separator: str) -> Rows:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    start = 1
    try:
        for row in reader:
            if reader.line_num > start:
                # A cell over several lines must be quoted properly, or it has swallowed rows.
                next(csv.reader(lines[start - 1 : reader.line_num], reader.dialect, strict=True))
            yield start, [cell.strip() for cell in row]
            start = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{file.address}, row {start}, is not valid delimited text ({error}). Close or remove its quotes."
        ) from None


def _sheets(file: TableFile, content: bytes) -> dict[str, Rows]:
    import openpyxl

    try:
        _limit(
            file, sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist())
        )
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    except _DAMAGE as error:
        raise _damaged(file, error) from None
    sheets = [s for s in book.worksheets if file.sheet is None or fold(s.title) == fold(file.sheet)]
    if not sheets:
        raise InputError(
            f"{file.address} has no sheet {file.sheet!r}. {suggest(file.sheet or '', book.sheetnames)}"
        )
    for sheet in sheets:
        sheet.reset_dimensions()  # some programs write a wrong extent, which would cut the table
    return {sheet.title: _sheet_rows(file, sheet.values) for sheet in sheets}


def _sheet_rows(file: TableFile, rows: Iterable[Sequence]) -> Rows:
    try:
        yield from enumerate(([as_cell(value) for value in row] for row in rows), start=1)
    except _DAMAGE as error:
        raise _damaged(file, error) from None


def _damaged(file: TableFile, error: Exception) -> InputError:
    return InputError(f"{file.address} is not an xlsx workbook ({error}). Save it again.")


def _parquet(file: TableFile, content: bytes) -> Table:
    import pyarrow
    import pyarrow.parquet

    try:
        stored = pyarrow.parquet.ParquetFile(io.BytesIO(content))
        _limit(file, stored.metadata.num_rows * stored.metadata.num_columns * 8)
        table = stored.read()
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(
            f"{file.address} is not a Parquet file ({error}). Save it again."
        ) from None
    columns = [
        own.to_numpy() if pyarrow.types.is_floating(own.type) else own.to_pylist()
        for own in table.columns
    ]
    return _from_columns(file, table.column_names, columns)


def _vector(file: TableFile) -> Table:
    import shapely

    from cloudmap.sources.polygons import read_features

    found = read_features(file.href, file.sheet)
    other = (shapely.get_dimensions(found.shapes) > 0) | (
        shapely.get_num_coordinates(found.shapes) > 1
    )
    if other.any():
        raise InputError(
            f"{file.address}, row {other.argmax() + 1}, is not one point. Give each sample a point."
        )
    points = shapely.bounds(found.shapes)[:, :2]
    # The row number keeps a feature whose attributes are all empty from passing as an empty row.
    table = _from_columns(file, ["", *found.columns], [range(len(points)), *found.columns.values()])
    bare = found.crs is None and np.isnan(points).all()
    return table if bare else replace(table, points=points, crs=found.crs)


def _from_columns(file: TableFile, names: Sequence[str], columns: Sequence) -> Table:
    rows = zip(*map(_cells, columns), strict=True)
    return Table.of(file.address, [name.strip() for name in names], enumerate(rows, start=1))


def _cells(column: Sequence) -> list[Cell]:
    if not (isinstance(column, np.ndarray) and column.dtype.kind == "f"):
        return [as_cell(value) for value in column]
    # Through its shortest spelling, a float32 is the 0.7 that was typed, and not 0.699999988.
    values = column if column.dtype == float else column.astype(str).astype(float)
    return np.where(np.isnan(values), "", values.astype(object)).tolist()


def as_cell(value: object) -> Cell:
    if isinstance(value, bool | np.bool_) or not isinstance(value, Real):
        return "" if value is None else str(value).strip()
    if isinstance(value, int | np.integer):
        return str(value)  # an id may have more digits than a float holds
    return "" if math.isnan(value) else float(value)
