"""Read small hand-written tables as a job would."""

from cloudmap.grid import Grid
from cloudmap.job.samples import SamplesSection
from cloudmap.samples.layout import Variable
from cloudmap.samples.measurements import Measurand
from cloudmap.samples.reading import read_survey

GRID = Grid("EPSG:32633", 500_000, 5_300_000, 30, 30, 100, 100)
PLACE = {"x": "x", "y": "y", "crs": "EPSG:32633"}


def survey(path, content=None, variable=None, fold=None, holdout=None, grid=GRID, **keys):
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    variable = variable or Variable("v", "v")
    wide = () if isinstance(variable.columns, str) else tuple(variable.columns)
    section = SamplesSection.model_validate({"path": str(path), **PLACE, **keys})
    return read_survey(section.layout(wide, fold, holdout or {}), [variable], grid)


def column_of(tmp_path, cells, header="v", separator=";", decimal=None, missing=(), **measurand):
    """The survey of one site a cell, in order."""
    rows = [
        separator.join([str(500_010 + 10 * i), "5299000", cell]) for i, cell in enumerate(cells)
    ]
    content = "\n".join([separator.join(["x", "y", header]), *rows])
    variable = Variable("v", "v", Measurand(**measurand))
    return survey(tmp_path / "t.csv", content, variable, decimal=decimal, missing=missing)


def values(found, target=0):
    return found.observations[target].kept()["value"].tolist()


def reasons(found, status):
    return [entry.reason for entry in found.ledger() if entry.status == status]
