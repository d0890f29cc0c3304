"""Held-out predictions of what is published: of targets as they are, and through each formula."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cloudmap.models.baseline import BaselinePredictor
from cloudmap.models.joint import error_correlation, propagate
from cloudmap.pipeline.designs import Design
from cloudmap.pipeline.fit import Fitted, Fold
from cloudmap.pipeline.fitting import held_out, load_model
from cloudmap.pipeline.products import Formula, Output, Product, Target
from cloudmap.pipeline.sample import Sampled
from cloudmap.pipeline.tasks import Results
from cloudmap.store.shelf import Stored, nest
from cloudmap.validation.metrics import HeldOut


@dataclass(frozen=True, eq=False)
class _FormulaTest:
    """Predict a formula's outputs at rows X with one fold's models. ``observed`` is (output, row)."""

    models: tuple[Stored, ...]
    formula: Formula
    correlation: NDArray[np.float64]
    X: NDArray[np.float64]
    observed: NDArray[np.float64]
    levels: NDArray[np.float64]

    def run(self) -> dict[str, NDArray]:
        inputs = [
            model.predict(self.X[:, list(model.columns)]) for model in map(load_model, self.models)
        ]
        outputs = zip(propagate(self.formula, inputs, self.correlation), self.observed, strict=True)
        return nest(
            **{
                str(i): vars(HeldOut.of(*pair, self.levels.tolist()))
                for i, pair in enumerate(outputs)
            }
        )


def correlation(
    fitted: Sequence[Fitted], unseen: NDArray[np.intp] | None = None
) -> NDArray[np.float64]:
    """Of the targets' held-out errors in their first design, leaving out the sites ``unseen``."""
    pits, sites = [], []
    for own in fitted:
        folds = [fold for fold in own.folds if fold.design is own.folds[0].design]
        at = np.concatenate([fold.sites for fold in folds])
        kept = np.ones(len(at), bool) if unseen is None else ~np.isin(at, unseen)
        pits.append(np.concatenate([fold.held.pit for fold in folds])[kept])
        sites.append(at[kept])
    return error_correlation(pits, sites)


def validate(
    products: Sequence[Product], fitted: Mapping[Target, Fitted], sampled: Sampled, results: Results
) -> dict[Output, list[Fold]]:
    tests = {product: _tests(product, fitted, sampled) for product in products if product.formula}
    results.complete(test for own in tests.values() for _, test in own.values())
    folds: dict[Output, list[Fold]] = {
        output: [] for product in products for output in product.outputs
    }
    for product in products:
        if product.formula is None:
            folds[product.outputs[0]] += fitted[product.targets[0]].folds
        for (design, label), (rows, test) in tests.get(product, {}).items():
            found = results.address(test).get()
            for i, output in enumerate(product.outputs):
                held, kept = held_out(found, str(i)), product.observed[i].kept()
                known = np.delete(kept, rows)
                known = known[~sampled.survey.sites.holdout[known["site"]]]
                if len(known):
                    mean_only = BaselinePredictor(np.sort(known["value"])).predict(test.X)
                    baseline = HeldOut.of(mean_only, held.observed, held.levels.tolist())
                    sites, exact = kept["site"][rows], kept["error"][rows] == 0
                    folds[output].append(Fold(design, label, sites, exact, held, baseline))
    return folds


def _tests(
    product: Product, fitted: Mapping[Target, Fitted], sampled: Sampled
) -> dict[tuple[Design, str], tuple[NDArray, _FormulaTest]]:
    """For each fold that holds samples of the product: their rows, and the task that predicts them."""
    assert product.formula
    inputs = [fitted[target] for target in product.targets]
    sites = product.observed[0].kept()["site"]
    observed = np.stack([own.kept()["value"] for own in product.observed])
    tests = {}
    for fold in inputs[0].folds:
        key = fold.design, fold.label
        rows = np.flatnonzero(fold.design.folds[sites] == fold.label)
        if len(rows):
            models = tuple(own.models[key] for own in inputs)
            errors = correlation(inputs, unseen=sites[rows])
            X, levels = sampled.X[sites[rows]], fold.held.levels
            test = _FormulaTest(models, product.formula, errors, X, observed[:, rows], levels)
            tests[key] = rows, test
    return tests
