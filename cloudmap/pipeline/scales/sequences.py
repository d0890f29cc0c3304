"""Plan, run and collect the variograms and model sequences of each property and depth."""

from dataclasses import dataclass

import numpy as np

from cloudmap.job.job import Job
from cloudmap.job.properties import PropertySection
from cloudmap.models.training import Training
from cloudmap.pipeline.fit import training_table
from cloudmap.pipeline.fitting import StoredTable
from cloudmap.pipeline.plan import Plan
from cloudmap.pipeline.products import Target
from cloudmap.pipeline.sample import Sampled
from cloudmap.pipeline.scales.tasks import FitVariograms, TryLevels
from cloudmap.pipeline.tasks import Results
from cloudmap.samples.layout import depth_label
from cloudmap.samples.observations import Observations
from cloudmap.scales.findings import Finding, ModelSequence, Variography
from cloudmap.scales.levels import DIRECTIONS, Direction, Levels
from cloudmap.scales.protocol import Protocol, Trial
from cloudmap.store.shelf import absent

VERSION = 1
VARIOGRAM_SAMPLES = 10_000
"""More are thinned at random: the pairs grow as the square."""


@dataclass(frozen=True, eq=False)
class _Study:
    """The tasks of one property at one depth."""

    observations: Observations
    table: Training
    logged: bool
    variograms: FitVariograms
    models: dict[Direction, list[TryLevels]]


def find_scales(plan: Plan, sampled: Sampled, results: Results) -> list[Finding]:
    wanted = plan.job.scales.properties or plan.job.properties
    studies = [
        _plan(plan, sampled, own, results)
        for own in sampled.survey.observations
        if own.property in wanted
    ]
    models = [task for study in studies for own in study.models.values() for task in own]
    # The widest go first, so that no worker is left alone with one at the end.
    models.sort(key=lambda task: -len(task.columns))
    results.complete([*models, *(study.variograms for study in studies)])
    return [
        _collect(study, plan.job.properties[study.observations.property], results)
        for study in studies
    ]


def _protocol(job: Job, section: PropertySection) -> Protocol:
    own = job.scales
    process = job.model.learner(section.transform).process if own.model == "gp" else None
    folds, repeats = (own.folds, own.repeats) if own.protocol == "paper" else (None, 1)
    return Protocol(process, folds, repeats, own.trees, own.seed)


def _plan(plan: Plan, sampled: Sampled, observations: Observations, results: Results) -> _Study:
    section, others = (
        plan.job.properties[observations.property],
        plan.job.scales.covariates == "all",
    )
    sites = observations.kept()["site"]
    used = ~sampled.survey.sites.holdout[sites]
    table = training_table(plan, sampled, Target(observations, section.limits)).take(used)
    # The table holds only what the models see, so that editing another covariate refits nothing.
    table = table.select(Levels.of(table.columns).between(0, np.inf, others))
    arrays = StoredTable.arrays(table)
    if absent([place := results.address(VERSION, arrays, table.columns)]):
        place.put(arrays)
    stored, levels, protocol = (
        StoredTable(place, table.columns),
        Levels.of(table.columns),
        _protocol(plan.job, section),
    )
    models = {
        direction: [TryLevels(stored, own, protocol) for own in levels.sequence(direction, others)]
        for direction in DIRECTIONS
    }
    logged = section.transform == "log" and bool(table.y.min() > 0)
    rows = np.random.default_rng(0).permutation(len(table.y))[:VARIOGRAM_SAMPLES]
    values = np.log(table.y) if logged else table.y
    variograms = FitVariograms(sampled.survey.sites.xy[sites[used]][rows], values[rows])
    return _Study(observations, table, logged, variograms, models)


def _collect(study: _Study, section: PropertySection, results: Results) -> Finding:
    def trial(task: TryLevels) -> Trial:
        found = results.address(task).get()
        return Trial(found["predicted"], found["folds"], int(found["mtry"]))

    sequences = {
        direction: ModelSequence.of(
            study.table, list(map(trial, tasks)), [len(own.columns) for own in tasks]
        )
        for direction, tasks in study.models.items()
    }
    return Finding(
        study.observations.property,
        depth_label(study.observations.depth),
        section.unit,
        study.logged,
        Variography.from_arrays(results.address(study.variograms).get()),
        Levels.of(study.table.columns).octaves,
        sequences,
    )
