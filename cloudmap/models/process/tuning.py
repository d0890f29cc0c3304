"""From a training table to a process that is ready to be conditioned: transform, features, kernel."""

from dataclasses import dataclass, replace

import numpy as np

from cloudmap.errors import InputError
from cloudmap.models.process.blocks import scattered_blocks
from cloudmap.models.process.distribution import Shape, WarpedNormal
from cloudmap.models.process.features import Features, fit_features
from cloudmap.models.process.kernel import Kernel, Term
from cloudmap.models.process.likelihood import Observations
from cloudmap.models.process.posterior import exact_posterior, whitener
from cloudmap.models.process.prior import NOISE_FLOOR, make_prior
from cloudmap.models.process.search import search
from cloudmap.models.process.settings import Hyperparameters, Matern, ProcessSettings
from cloudmap.models.training import Training
from cloudmap.models.transforms import Transform, candidate_transforms, fit_transform

#: The likelihood is summed over blocks of this many samples, and over this many blocks at most.
BLOCK, MOST_BLOCKS = 1000, 8


@dataclass(frozen=True, eq=False)
class Tuned:
    """A process with its hyperparameters set, on the standardised, transformed scale.

    Attributes:
        freedom: the effective number of hyperparameters that were fitted to the samples.
        cost: −log evidence for each sample searched, where 0.5 means that nothing is explained.
    """

    features: Features
    transform: Transform
    kernel: Kernel
    noise: float
    freedom: float = 0.0
    cost: float = 0.0

    def observe(self, training: Training) -> Observations:
        """The samples as this process sees them."""
        y, error = training.y, training.error
        return Observations(
            self.features.encode(training.X),
            self.transform.forward(y),
            np.zeros(len(y)) if error is None else self.transform.carry_error(y, error) ** 2,
            training.group_numbers,
        )

    def hyperparameters(self) -> Hyperparameters:
        """In the units of the columns and of the transformed property."""
        owners, size = self.features.owners, self.transform.spread**2
        terms = []
        for term in self.kernel.terms:
            lengths = np.full(owners.max() + 1, np.inf)
            lengths[owners[term.active]] = (
                self.features.units[term.active] / term.rates[term.active]
            )
            terms.append(Matern(term.variance * size, tuple(lengths.tolist()), term.nu))
        return Hyperparameters(tuple(terms), self.noise * size, self.features.ranked)


def tune(training: Training, settings: ProcessSettings) -> Tuned:
    """Choose whatever the settings leave open, by the samples' marginal likelihood."""
    if settings.hyperparameters is not None:
        # Fixed variances mean nothing on a scale that is yet to be chosen.
        name = "none" if settings.transform == "auto" else settings.transform
        transform = fit_transform(name, training.y, training.bounds)
        return _fixed(training, settings.hyperparameters, transform)
    rng = np.random.default_rng(settings.seed)
    blocks = scattered_blocks(places_of(training), BLOCK, rng)[:MOST_BLOCKS]
    if settings.transform == "auto":
        transform = _choose_transform(training, blocks[:3])
    else:
        transform = fit_transform(settings.transform, training.y, training.bounds)
    if settings.kernel != "per-covariate":
        return _search(training, blocks, transform, _Form(settings.kernel, settings.nu or 1.5))
    rough = _search(
        training, blocks, transform, _Form("per-covariate", settings.nu or 0.5, True, steps=6)
    )
    return rough if rough.cost > _PREDICTABLE else _try_smooth(training, blocks, rough, settings.nu)


# Soil in the field is rough, and a smoother kernel loses on new sites even where its likelihood is
# a little better. So that is tried only if most variance is explained, and must win by a margin.
_PREDICTABLE, _MARGIN = -0.05, 0.08


@dataclass(frozen=True)
class _Form:
    """One family of kernels to search."""

    kernel: str
    nu: float
    ranked: bool = False
    looseness: float = 1.0
    steps: int = 15


def _try_smooth(
    training: Training, blocks: list[np.ndarray], rough: Tuned, nu: float | None
) -> Tuned:
    form = _Form("per-covariate", nu or 2.5, looseness=3.0)
    smooth = _search(training, blocks, rough.transform, form)
    return smooth if smooth.cost < rough.cost - _MARGIN else rough


def places_of(training: Training) -> np.ndarray:
    """(n, k) what makes samples neighbours: their coordinates, or failing those their features."""
    spatial = training.indices("spatial")
    features = fit_features(training.select(spatial) if len(spatial) else training, True)
    return features.encode(training.X[:, spatial] if len(spatial) else training.X)


def _search(
    training: Training, blocks: list[np.ndarray], transform: Transform, form: _Form
) -> Tuned:
    features = fit_features(training, form.ranked)
    prior = make_prior(training, features.owners, form.kernel, form.nu).loosened(form.looseness)
    seen = Tuned(features, transform, Kernel(()), 0.0).observe(training)
    found = search(prior, [seen.take(rows) for rows in blocks], form.steps)
    cost = found.cost / sum(map(len, blocks))
    return Tuned(features, transform, *prior.realise(found.theta), found.freedom, cost)


def _choose_transform(training: Training, blocks: list[np.ndarray]) -> Transform:
    """The transform under which a typical kernel best predicts held-out samples.

    Squared error and CRPS count equally, on the property's own scale. The likelihood would not do:
    a logarithm wins it by fitting the smallest values, which matter least on the map.
    """
    candidates = candidate_transforms(training.y, training.bounds)
    if len(candidates) == 1:
        return candidates[0]
    features = fit_features(training, True)
    prior = make_prior(training, features.owners, "per-covariate", 0.5)
    kernel, noise = prior.realise(np.zeros(prior.effects.shape[1]))
    seen = Tuned(features, candidates[0], kernel, noise).observe(replace(training, error=None))
    losses = np.zeros((len(candidates), 2))
    levels = (np.arange(20) + 0.5) / 20
    for rows in blocks:
        block, y = seen.take(rows), training.y[rows]
        white = whitener(kernel, noise, block)
        for i, transform in enumerate(candidates):
            z = transform.forward(y)
            held = exact_posterior(white, replace(block, values=z))
            width = np.sqrt(held.variances * np.mean(held.residuals**2 / held.variances))
            guess = WarpedNormal(z - held.residuals, width, width, Shape(), transform)
            miss = y - guess.quantile(levels)
            pinball = miss * (levels[:, None] - (miss < 0))
            losses[i] += np.sum((y - guess.mean()) ** 2), np.sum(pinball)
    # Rounding must not decide between equals, as it would for a property with two values.
    cost = np.log(losses + 1e-300).sum(axis=1) + 1e-4 * np.arange(len(candidates))
    return candidates[int(cost.argmin())]


def _fixed(training: Training, given: Hyperparameters, transform: Transform) -> Tuned:
    features, size = fit_features(training, given.ranked), transform.spread**2
    terms = []
    for term in given.terms:
        lengths = np.asarray(term.length_scales, dtype=float)
        if lengths.shape not in ((), (len(training.columns),)) or not (lengths > 0).all():
            raise InputError(
                f"A term has the length scales {term.length_scales!r}. Give one positive number, "
                f"or one for each of the {len(training.columns)} columns."
            )
        lengths = np.broadcast_to(lengths, len(training.columns))[features.owners]
        terms.append(Term(term.variance / size, term.nu, features.units / lengths))
    kernel = Kernel(tuple(terms))
    return Tuned(features, transform, kernel, max(given.noise / size, NOISE_FLOOR))
