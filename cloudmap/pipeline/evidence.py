"""The evidence behind a run's maps, as files: cv.csv, samples.csv and metrics.json."""

import json
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from cloudmap.covariates.stack import NO_CLASS
from cloudmap.models.training import Column
from cloudmap.pipeline.coverage import Coverage
from cloudmap.pipeline.fit import Fitted, Fold
from cloudmap.pipeline.plan import Plan
from cloudmap.pipeline.products import Output, Target
from cloudmap.pipeline.sample import Sampled
from cloudmap.pipeline.statistics import quantile_name
from cloudmap.samples.layout import depth_label
from cloudmap.samples.ledger import Entry
from cloudmap.samples.sites import Sites
from cloudmap.store.tables import to_csv
from cloudmap.validation.metrics import HeldOut, score

METRICS = "metrics.json"
_COLUMNS = "property depth design repeat fold site x y observed mean sd"
Validated = Mapping[Output, Sequence[Fold]]


def evidence(
    plan: Plan, sampled: Sampled, fitted: Mapping[Target, Fitted], validated: Validated
) -> dict[str, bytes]:
    ledger, columns = sampled.survey.ledger(), plan.stack.columns
    metrics = {
        "scores": list(_scores(validated)),
        "model": [_about(target) | own.summary for target, own in fitted.items()],
        "importance": [_importance(target, own, columns) for target, own in fitted.items()],
        "residuals_by_class": list(_by_class(plan, sampled, validated)),
        "coverage": coverage_facts(sampled.coverage, sampled.lost_sites),
        "samples": dict(sorted(Counter(entry.status for entry in ledger).items())),
    }
    return {
        "cv.csv": _held_out_table(validated, sampled.survey.sites),
        "samples.csv": to_csv(Entry._fields, ledger),
        METRICS: json.dumps(_finite(metrics), indent=1).encode(),
    }


def _held_out_table(validated: Validated, sites: Sites) -> bytes:
    levels = next(fold.held.levels for folds in validated.values() for fold in folds)

    def rows(output: Output, fold: Fold) -> Iterator[tuple[object, ...]]:
        start = (
            output.name,
            depth_label(output.depth),
            fold.design.name,
            fold.design.repeat,
            fold.label,
        )
        held = fold.held
        numbers = (*sites.xy[fold.sites].T, held.observed, held.mean, held.sd, *held.quantiles)
        for own in zip(
            sites.ids[fold.sites],
            *(column.astype(float).tolist() for column in numbers),
            strict=True,
        ):
            yield *start, *own

    body = (
        row for output, folds in validated.items() for fold in folds for row in rows(output, fold)
    )
    return to_csv([*_COLUMNS.split(), *map(quantile_name, levels)], body)


def _by_design(validated: Validated) -> Iterator[tuple[Output, dict[str, str], list[Fold]]]:
    for output, folds in validated.items():
        for design in dict.fromkeys(fold.design.name for fold in folds):
            names = {"property": output.name, "depth": depth_label(output.depth), "design": design}
            yield output, names, [_defined(fold) for fold in folds if fold.design.name == design]


def _defined(fold: Fold) -> Fold:
    """Without the samples at which a derived map is empty, since there it claims nothing."""
    rows = np.isfinite(fold.held.mean)
    held, baseline = fold.held.take(rows), fold.baseline.take(rows)
    return replace(
        fold, sites=fold.sites[rows], exact=fold.exact[rows], held=held, baseline=baseline
    )


def _scores(validated: Validated) -> Iterator[dict[str, Any]]:
    for output, names, folds in _by_design(validated):
        scores = _pooled([fold.held for fold in folds]) | {
            "mean_only": _pooled([f.baseline for f in folds])
        }
        exact = np.concatenate([fold.exact for fold in folds])
        if exact.any() and not exact.all():
            scores["measured_only"] = _pooled([fold.held.take(fold.exact) for fold in folds])
        yield names | {"unit": output.unit} | scores


def _by_class(plan: Plan, sampled: Sampled, validated: Validated) -> Iterator[dict[str, Any]]:
    for _, names, folds in _by_design(validated):
        errors = np.concatenate([fold.held.mean - fold.held.observed for fold in folds])
        sites = np.concatenate([fold.sites for fold in folds])
        for i, layer in enumerate(plan.stack.layers):
            if not layer.categorical:
                continue
            legend, codes = dict(layer.legend) | {int(NO_CLASS): "no class"}, sampled.X[sites, i]
            for code in np.unique(codes).astype(int).tolist():
                own = errors[codes == code]
                yield names | {
                    "covariate": layer.name,
                    "class": legend.get(code, str(code)),
                    "n": len(own),
                    "bias": float(own.mean()),
                    "rmse": float(np.sqrt(np.mean(own**2))),
                }


def _about(target: Target) -> dict[str, str]:
    own = target.observations
    return {"property": own.property, "depth": depth_label(own.depth)}


def _pooled(parts: Sequence[HeldOut]) -> dict[str, Any]:
    scores = asdict(score(HeldOut.concatenate(parts)))
    names = map(quantile_name, scores.pop("levels"))
    return scores | {
        "quantile_coverage": dict(zip(names, scores["quantile_coverage"], strict=True))
    }


def _importance(target: Target, fitted: Fitted, columns: Sequence[Column]) -> dict[str, Any]:
    found = fitted.importance
    return _about(target) | {
        "by_layer": dict(
            zip((column.name for column in columns), found.by_column.tolist(), strict=True)
        ),
        "by_covariate": dict(zip(found.sources, found.by_source.tolist(), strict=True)),
        "by_octave": {
            f"{octave:g}": rise
            for octave, rise in zip(found.octaves, found.by_octave.tolist(), strict=True)
        },
    }


def coverage_facts(coverage: Coverage, lost_sites: Mapping[str, int]) -> dict[str, Any]:
    km2 = coverage.cube.grid.dx * coverage.cube.grid.dy / 1e6
    return {
        "area_cells": coverage.area_cells,
        "mapped_cells": coverage.mapped_cells,
        "mapped_km2": coverage.mapped_cells * km2,
        "lost": {
            name: {"cells": cells, "km2": cells * km2, "sites": lost_sites.get(name, 0)}
            for name, cells in coverage.lost_cells.items()
        },
    }


def _finite(value: Any) -> Any:
    """JSON has no NaN, so an undefined score is null."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
