"""What `cloudmap spectra` is asked to do."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from cloudmap.errors import InputError, suggest
from cloudmap.samples.numbers import Mark, Numbers
from cloudmap.samples.table import Table, fold
from cloudmap.soil.spectra import UNITS


@dataclass(frozen=True)
class SpectraRequest:
    """The command's options, under the same names; docs/spectra.md describes them."""

    spectra: tuple[str, ...]
    properties: tuple[str, ...]
    output: str
    lab: str | None = None
    id: str | None = None
    site: str | None = None
    units: tuple[str, ...] = ()
    splice: float | None = None
    bounds: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    holdout: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    folds: int = 10
    plain: bool = False
    seed: int = 0
    missing: tuple[str, ...] = ()
    decimal: Mark | None = None
    encoding: str = "utf-8"

    def __post_init__(self) -> None:
        rules = {
            "Name at least one file of spectra and one --property.": self.spectra
            and self.properties,
            "A --property is named twice. Name each once.": len(set(map(fold, self.properties)))
            == len(self.properties),
            "Several tables are joined by a column of sample ids. Name it with --id.": self.id
            or len(self.inputs) == 1,
            "Give one --unit for each file of spectra, in their order.": len(self.units)
            in (0, len(self.spectra)),
            "--splice needs spectra from two instruments. Give both files.": self.splice is None
            or len(self.spectra) > 1,
            "--folds is out of range. Give 3 to 20.": 3 <= self.folds <= 20,
            "--seed is negative. Give 0 or more.": self.seed >= 0,
            "The output is a CSV file. End its name in .csv.": self.output.lower().endswith(".csv"),
            "The output cannot be written over http. Give a path or an s3:// URL.": not self.output.startswith(
                ("http://", "https://")
            ),
        }
        for message, holds in rules.items():
            if not holds:
                raise InputError(message)
        for option, names, known in (
            ("--unit", self.units, UNITS),
            ("--bounds", self.bounds, self.properties),
        ):
            for name in names:
                if name not in known:
                    raise InputError(f"{option} cannot take {name!r}. {suggest(name, known)}")

    @property
    def inputs(self) -> tuple[str, ...]:
        return (self.lab, *self.spectra) if self.lab else self.spectra

    def numbers(self, table: Table) -> Numbers:
        return Numbers(table, self.decimal, self.missing)
