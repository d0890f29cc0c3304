"""Choose the columns of each fit from its own training rows: first the scales, then by annealing."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from numpy.typing import NDArray

from cloudmap.job.model import ModelSection
from cloudmap.models.process.settings import ProcessSettings
from cloudmap.pipeline.fitting import Fit, Subtable
from cloudmap.pipeline.tasks import Results


@dataclass(frozen=True, eq=False)
class _ChooseScales:
    training: Subtable
    seed: int

    def run(self) -> dict[str, NDArray]:
        from cloudmap.scales.choice import choose_scales

        return {"columns": choose_scales(self.training.get(), self.seed)}


@dataclass(frozen=True, eq=False)
class _Search:
    training: Subtable
    process: ProcessSettings
    searches: int
    index: int

    def run(self) -> dict[str, NDArray]:
        from cloudmap.models.selection import SelectionSettings, anneal

        settings = SelectionSettings(self.searches, seed=self.process.seed)
        return vars(anneal(self.training.get(), self.process, settings, self.index))


@dataclass(frozen=True)
class Narrowed:
    """``information`` has the information value of each covariate that the annealing tried."""

    fit: Fit
    information: dict[str, float]


def narrow(fits: Iterable[Fit], model: ModelSection, results: Results) -> dict[Fit, Narrowed]:
    narrowed = {fit: fit for fit in fits}
    if model.scales == "per-target":
        choices = {fit: _ChooseScales(fit.training, model.seed) for fit in narrowed}
        results.complete(choices.values())
        narrowed = {
            fit: _keeping(fit, results.address(own).get()["columns"])
            for fit, own in choices.items()
        }
    if model.selection == "none":
        return {planned: Narrowed(fit, {}) for planned, fit in narrowed.items()}
    searches = {
        planned: [
            _Search(fit.training, fit.learner.process, model.searches, i)
            for i in range(model.searches)
        ]
        for planned, fit in narrowed.items()
    }
    results.complete(search for own in searches.values() for search in own)
    return {
        planned: _selected(fit, searches[planned], results) for planned, fit in narrowed.items()
    }


def _keeping(fit: Fit, positions: Iterable[int]) -> Fit:
    """``positions`` count among the columns that the fit has so far."""
    columns = tuple(fit.training.columns[i] for i in positions)
    return replace(fit, training=replace(fit.training, columns=columns))


def _selected(fit: Fit, searches: list[_Search], results: Results) -> Narrowed:
    from cloudmap.models.selection import Selection, combine

    found = combine([Selection(**results.address(search).get()) for search in searches])
    tried = tuple(fit.training.table.columns[i] for i in fit.training.columns)
    values = zip(tried, found.information.tolist(), strict=True)
    information = {column.name: value for column, value in values if column.role != "spatial"}
    return Narrowed(_keeping(fit, found.kept(tried)), information)
