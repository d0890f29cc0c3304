"""Deal sites to folds, in each design that the job asks for."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cloudmap.errors import InputError
from cloudmap.job.validation import ValidationSection
from cloudmap.pipeline.products import Product, Target
from cloudmap.samples.sites import Sites
from cloudmap.validation.folds import block_folds, random_folds

HOLDOUT = "holdout"


@dataclass(frozen=True, eq=False)
class Design:
    """``folds`` has a label for each site of the survey, and "" for those that take no part."""

    name: str
    repeat: int
    folds: NDArray[np.object_]

    def labels(self, sites: NDArray[np.intp]) -> list[str]:
        return sorted(set(self.folds[sites]) - {""}, key=lambda label: (len(label), label))


def deal(
    settings: ValidationSection,
    sites: Sites,
    products: Sequence[Product],
    map_points: Callable[[], NDArray],
) -> dict[Target, list[Design]]:
    """The designs of each target. Targets that meet in a product share theirs."""
    families: list[list[Target]] = []
    for product in products:
        touched = [
            family for family in families if any(target in family for target in product.targets)
        ]
        families = [family for family in families if family not in touched]
        families.append(
            list(dict.fromkeys([*(t for family in touched for t in family), *product.targets]))
        )
    dealt: dict[bytes, list[Design]] = {}
    designs: dict[Target, list[Design]] = {}
    for family in families:
        used = np.unique(np.concatenate([target.observations.kept()["site"] for target in family]))
        used = used[~sites.holdout[used]]
        if used.tobytes() not in dealt:
            dealt[used.tobytes()] = list(_designs(settings, sites, used, map_points))
        designs |= dict.fromkeys(family, dealt[used.tobytes()])
    return designs


def _designs(
    settings: ValidationSection, sites: Sites, used: NDArray, map_points: Callable[[], NDArray]
) -> Iterator[Design]:
    xy, groups, k = sites.xy[used], sites.groups[used], settings.folds
    for name in settings.chosen:
        for repeat in range(settings.repeats if name in ("random", "blocks") else 1):
            seed, folds = settings.seed + repeat, np.full(len(sites.ids), "", dtype=object)
            if name == "column":
                folds[used] = own_folds(settings, sites, used)
            elif name == "knndm":
                from cloudmap.validation.knndm import knndm_folds

                folds[used] = knndm_folds(xy, groups, map_points(), k, seed).astype(str)
            elif name == "blocks":
                folds[used] = block_folds(xy, groups, k, settings.block_size, seed).astype(str)
            else:
                folds[used] = random_folds(groups, k, seed).astype(str)
            yield Design(name, repeat, folds)
    if sites.holdout.any():
        yield Design(HOLDOUT, 0, np.where(sites.holdout, "0", "").astype(object))


def own_folds(settings: ValidationSection, sites: Sites, used: NDArray) -> NDArray[np.object_]:
    count = len(set(sites.folds[used]))
    if not 2 <= count <= 1000:
        raise InputError(
            f"validation.column {settings.column!r} has {count:,} different values among the samples "
            "kept. Name a column with 2 to 1,000 folds."
        )
    return sites.folds[used]
