"""What can be chosen about a forest."""

from dataclasses import dataclass
from typing import Literal, get_args

from cloudmap.errors import InputError, suggest

Splits = Literal["best", "random"]
DEFAULT_DIVISOR = {"best": 3, "random": 2}


@dataclass(frozen=True)
class ForestSettings:
    """``splits="best", oblique=False`` is Breiman's forest, as ranger grows it.

    Attributes:
        trees: how many to grow.
        mtry: covariates tried at each split, at most all of them. None: a third for best
            splits, and half for random ones, since each has only one cut to offer.
        node_size: a node of this many samples or fewer is a leaf (ranger's ``min.node.size``).
        splits: try the best cut of each covariate, or one random cut (Geurts et al. 2006), which
            gives smoother maps. Then, too, each tree sees only √n layers of any one source.
        oblique: also split the spatial columns, if there are two, along ten slanted axes (Møller
            et al. 2020), so that the map has no boxes.
        tune: choose ``mtry`` and ``node_size`` from a grid, by out-of-bag error.
    """

    trees: int = 500
    mtry: int | None = None
    node_size: int = 5
    splits: Splits = "random"
    oblique: bool = True
    tune: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        for name in ("trees", "mtry", "node_size"):
            if (value := getattr(self, name)) is not None and value < 1:
                raise InputError(f"The forest's {name} is {value}. Make it 1 or more.")
        if self.splits not in get_args(Splits):
            remedy = suggest(self.splits, get_args(Splits))
            raise InputError(f"The forest has no {self.splits!r} splits. {remedy}")
        if self.seed < 0:
            raise InputError(f"The forest's seed is {self.seed}. Make it 0 or more.")
