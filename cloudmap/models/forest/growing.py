"""Growing a forest on bootstrap samples of sites, and what its out-of-bag rows then tell."""

from dataclasses import dataclass

import numpy as np

from cloudmap.errors import InputError
from cloudmap.models.forest.classes import Classes
from cloudmap.models.forest.offer import Offer
from cloudmap.models.forest.predictor import ANGLES, ForestPredictor, split_values
from cloudmap.models.forest.settings import DEFAULT_DIVISOR, ForestSettings
from cloudmap.models.forest.splitting import RANKS, grow_tree
from cloudmap.models.forest.trees import Trees, permutation_loss
from cloudmap.models.tabulated import Tabulated, draw_positions, interpolate_rows
from cloudmap.models.training import Training


@dataclass(frozen=True, eq=False)
class Forest:
    """A predictor with the table that it grew from. ``unseen`` is (trees, n): out of the bag.

    A row that every tree saw, as when there is one site only, has NaN for out-of-bag results.
    """

    predictor: ForestPredictor
    training: Training
    settings: ForestSettings
    unseen: np.ndarray

    def out_of_bag_mean(self) -> np.ndarray:
        """Each row's (n,) prediction by the trees that saw nothing of its group."""
        totals = np.empty(len(self.training.y))
        for rows, leaves in self.predictor.leaves(self.training.X):
            totals[rows] = (self.predictor.trees.means.take(leaves) * self.unseen[:, rows]).sum(0)
        return totals / self._votes()

    def out_of_bag_error(self, weights: np.ndarray | None = None) -> float:
        """The mean squared error of ``out_of_bag_mean``, over the rows that have one."""
        squares = (self.out_of_bag_mean() - self.training.y) ** 2
        known = np.isfinite(squares)
        if not known.any():
            return np.nan
        return float(
            np.average(squares[known], weights=None if weights is None else weights[known])
        )

    def out_of_bag(self) -> Tabulated:
        """The whole distribution that those trees predict."""
        means, votes = self.out_of_bag_mean(), self._votes()
        result = Tabulated.empty(len(means))
        for rows, leaves in self.predictor.leaves(self.training.X):
            draws = np.where(self.unseen[:, rows], self.predictor.trees.draws.take(leaves), np.nan)
            draws.sort(axis=0)
            departures = draws - np.nansum(draws, axis=0) / votes[rows]
            sds = np.sqrt(np.nansum(departures**2, axis=0) / votes[rows])
            table = interpolate_rows(draws, draw_positions(np.fmax(votes[rows], 1)))
            result.put(rows, Tabulated(means[rows], sds, table))
        return result

    def importance(self) -> np.ndarray:
        """For each column, the mean rise in a tree's out-of-bag squared error when it is shuffled.

        This is Breiman's (2001) measure, unscaled: ranger's ``importance = "permutation"``. That of a
        slanted axis is shared between x and y.
        """
        spatial, width = self.predictor.spatial, self.predictor.width
        trees, classes = self.predictor.trees, self.predictor.classes
        X, slots = split_values(self.training.X, spatial).T.copy(), classes.slots(self.training.X)
        y, rng = np.asarray(self.training.y, float), np.random.default_rng(self.settings.seed)
        total = np.zeros(X.shape[1])
        for tree, root in enumerate(trees.roots.tolist()):
            rows = np.flatnonzero(self.unseen[tree])
            held = X.take(rows, axis=0)
            held[:, classes.columns] = self.predictor.class_ranks[tree, slots[:, rows].T]
            donors = rng.permutation(len(rows))
            loss = permutation_loss(root, trees.nodes, trees.means, held, y[rows], donors)
            total += loss / max(len(rows), 1)
        if len(spatial):
            total[spatial] += np.square([np.cos(ANGLES), np.sin(ANGLES)]) @ total[width:]
        return total[:width] / len(trees.roots)

    def _votes(self) -> np.ndarray:
        votes = self.unseen.sum(axis=0)
        return np.where(votes > 0, votes, np.nan)


def grow(training: Training, settings: ForestSettings, weights: np.ndarray) -> Forest:
    """Grow the trees just as the settings say, with positive (n,) weights in splits and leaves."""
    y, (n, width) = np.array(training.y, float), training.X.shape
    classes = _classes(training)
    slots = classes.slots(training.X)
    offer = Offer.of(training, settings)
    ranks, edges = _rank_columns(split_values(training.X, offer.spatial), classes)
    group = training.group_numbers
    groups = group.max() + 1
    mtry = settings.mtry or max(1, offer.width // DEFAULT_DIVISOR[settings.splits])
    rules = mtry, settings.node_size, settings.splits == "random"
    rng = np.random.default_rng(settings.seed)
    trees, unseen = [], np.empty((settings.trees, n), bool)
    class_ranks = np.empty((settings.trees, len(classes.codes)), np.uint16)
    for tree, seed in enumerate(rng.integers(2**63, size=settings.trees).tolist()):
        copies = np.bincount(rng.integers(groups, size=groups), minlength=groups)[group]
        unseen[tree] = copies == 0
        if len(slots):
            class_ranks[tree] = classes.ranks(slots, y, weights * copies)
            ranks[classes.columns] = class_ranks[tree, slots]
        trees.append(grow_tree(ranks, edges, y, weights, copies, offer.draw(rng), *rules, seed))
    predictor = ForestPredictor(Trees.join(trees), classes, class_ranks, offer.spatial, width)
    return Forest(predictor, training, settings, unseen)


def _classes(training: Training) -> Classes:
    classes = Classes.of(training)
    for column, count in zip(classes.columns, np.diff(classes.starts) - 1, strict=True):
        if count >= RANKS:
            raise InputError(
                f"Covariate {training.columns[column].name!r} has {count} classes, "
                f"and the forest takes {RANKS - 1}. Merge classes, or declare it numeric."
            )
    return classes


def _rank_columns(table: np.ndarray, classes: Classes) -> tuple[np.ndarray, np.ndarray]:
    """(d, n) ranks, and the (d, ranks, 2) least and greatest value of each.

    Beyond 4,096 distinct values in a column, neighbouring values share a rank.
    """
    ranks = np.empty(table.shape, np.uint16)
    edges = np.zeros((len(table), min(table.shape[1] + 1, RANKS), 2), np.float32)
    for column, values in enumerate(table):
        distinct, position = np.unique(values, return_inverse=True)
        count = min(len(distinct), RANKS)
        rank = np.arange(len(distinct)) * count // len(distinct)
        starts = np.searchsorted(rank, np.arange(count + 1))
        edges[column, :count, 0] = distinct[starts[:-1]]
        edges[column, :count, 1] = distinct[starts[1:] - 1]
        ranks[column] = rank[position]
    edges[classes.columns] = np.arange(edges.shape[1])[:, None]
    return ranks, edges
