"""What `cloudmap spectra` is asked to do."""

from collections.abc import Iterator, Mapping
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
        for fault in self._faults():
            raise InputError(fault)
        for option, names, known in (
            ("--unit", self.units, UNITS),
            ("--bounds", self.bounds, self.properties),
        ):
            for name in names:
                if name not in known:
                    raise InputError(f"{option} cannot take {name!r}. {suggest(name, known)}")

    def _faults(self) -> Iterator[str]:
        if not (self.spectra and self.properties):
            yield "Name at least one file of spectra and one --property."
        if len(set(map(fold, self.properties))) < len(self.properties):
            yield "A --property is named twice. Name each once."
        if len(self.inputs) > 1 and not self.id:
            yield "Several tables are joined by a column of sample ids. Name it with --id."
        if len(self.units) not in (0, len(self.spectra)):
            yield "Give one --unit for each file of spectra, in their order."
        if self.splice is not None and len(self.spectra) < 2:
            yield "--splice needs spectra from two instruments. Give both files."
        if not 3 <= self.folds <= 20:
            yield "--folds is out of range. Give 3 to 20."
        if self.seed < 0:
            yield "--seed is negative. Give 0 or more."
        if not self.output.lower().endswith(".csv"):
            yield "The output is a CSV file. End its name in .csv."
        if self.output.startswith(("http://", "https://")):
            yield "The output cannot be written over http. Give a path or an s3:// URL."

    @property
    def inputs(self) -> tuple[str, ...]:
        return (self.lab, *self.spectra) if self.lab else self.spectra

    def numbers(self, table: Table) -> Numbers:
        return Numbers(table, self.decimal, self.missing)
