"""The trees of scikit-learn's forests, grown one at a time, and saved as plain arrays.

Its forest classes clone and validate an estimator for every tree, which on a small table takes
longer than growing it. A test holds these trees equal to theirs.
"""

import copy
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn import config_context

from trialbook.families.family import ScorePredictor
from trialbook.features.encoder import Matrix

_PATHS_AT_ONCE = 50_000  # rows × trees
_STEPS_AT_ONCE = 3  # before the paths that have ended are set aside


def tree_seeds(seed: int, count: int) -> list[int]:
    return np.random.RandomState(seed).randint(np.iinfo(np.int32).max, size=count).tolist()


def tree_grower(
    template: Any,
    x: np.ndarray,
    y: np.ndarray,
    weight: np.ndarray | None,
    bootstrap: bool,
    most: int | None,
) -> Callable[[int], Any]:
    """Make a function from a seed to a fitted tree, which several threads may call at once.

    A tree sees at most `most` rows.
    """
    rows = len(y)
    has_gaps = bool(np.isnan(x.sum(dtype=float)))
    threads = threading.local()
    chances = None if weight is None else weight / weight.sum()

    def seeded(seed: int) -> np.random.RandomState:
        """Making a generator takes longer than growing a small tree; seeding one does not."""
        if not hasattr(threads, "random"):
            threads.random = np.random.RandomState()
        threads.random.seed(seed)
        return threads.random

    def grow(seed: int) -> Any:
        taken: Any = slice(None)
        counts = weight
        if most and most < rows:
            taken, counts = np.unique(
                seeded(seed).choice(rows, most, p=chances), return_counts=True
            )
        elif bootstrap:
            counts = np.bincount(seeded(seed).choice(rows, rows, p=chances), minlength=rows)
        tree = copy.copy(template)
        tree.random_state = seeded(seed)
        with config_context(skip_parameter_validation=True):
            tree.fit(x[taken], y[taken], counts, check_input=has_gaps)
        tree.random_state = seed
        return tree

    return grow


@dataclass
class ForestPredictor(ScorePredictor):
    """The nodes of all trees, end to end. A leaf's outputs are a row of a CSR matrix."""

    roots: np.ndarray
    feature: np.ndarray  # negative at a leaf
    threshold: np.ndarray
    children: np.ndarray  # (nodes, 2): left, right
    missing_goes_left: np.ndarray
    shares: sparse.csr_matrix  # (nodes, outputs)
    sharpness: float = 1.0
    _trees: list[Any] = field(default_factory=list)  # scikit-learn's own find leaves faster

    @classmethod
    def of(cls, estimators: list[Any], n_outputs: int, sharpness: float) -> Self:
        trees = [estimator.tree_ for estimator in estimators]
        roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
        children = [
            np.column_stack([tree.children_left, tree.children_right]) + root
            for tree, root in zip(trees, roots, strict=True)
        ]
        feature = np.concatenate([tree.feature for tree in trees]).astype(np.int32)
        shares = np.vstack([_leaf_outputs(estimator, n_outputs) for estimator in estimators])
        leaves, classes = np.nonzero(shares)
        places = (np.flatnonzero(feature < 0)[leaves], classes)
        return cls(
            roots,
            feature,
            np.concatenate([tree.threshold for tree in trees]),
            np.vstack(children).astype(np.int32),
            np.concatenate([tree.missing_go_to_left for tree in trees]).astype(bool),
            sparse.csr_matrix((shares[leaves, classes], places), (len(feature), n_outputs)),
            sharpness,
            estimators,
        )

    @property
    def native(self) -> Any:
        """scikit-learn's trees; of a model that has been loaded, the arrays."""
        return self._trees or self

    def votes(self, x: Matrix) -> np.ndarray:
        """The mean of the trees' outputs, which is scikit-learn's `predict_proba` or `predict`."""
        n_trees = len(self.roots)
        parts = []
        step = max(2_000_000 // n_trees, 1)
        for start in range(0, len(x), step):
            leaves = self.leaves(x[start : start + step]).ravel()
            starts = np.arange(0, len(leaves) + 1, n_trees)
            shape = (len(starts) - 1, len(self.feature))
            reached = sparse.csr_matrix((np.ones(len(leaves)), leaves, starts), shape)
            parts.append((reached @ self.shares).toarray() / n_trees)
        return np.vstack(parts)

    def scores(self, x: Matrix) -> np.ndarray:
        return np.log(self.votes(x) + 0.5 / len(self.roots))  # half a vote: nothing is impossible

    def outputs(self, x: Matrix) -> np.ndarray:
        return self.votes(x) if self.sharpness == 1 else super().outputs(x)

    def leaves(self, x: np.ndarray) -> np.ndarray:
        """Give each row's leaf in each tree: (rows, trees)."""
        if self._trees:
            return np.column_stack([tree.tree_.apply(x) for tree in self._trees]) + self.roots
        step = max(_PATHS_AT_ONCE // len(x), 1)  # a few trees at a time stay in the cache
        return np.vstack(
            [self._descend(x, self.roots[at : at + step]) for at in range(0, len(self.roots), step)]
        ).T

    @cached_property
    def _onward(self) -> np.ndarray:
        """Each node's two children in turn, where a leaf is its own."""
        own = np.arange(len(self.feature), dtype=np.int32)[:, None]
        return np.where(self.feature[:, None] < 0, own, self.children).ravel()

    def _descend(self, x: np.ndarray, roots: np.ndarray) -> np.ndarray:
        """Walk every row down every tree at once, and give the leaves: (roots, rows)."""
        cells = x.ravel()
        has_gaps = np.isnan(x).any()
        leaves = at = roots.repeat(len(x))
        paths = np.arange(len(at))
        offsets = np.tile(np.arange(len(x)) * x.shape[1], len(roots))
        while len(paths):
            for _ in range(_STEPS_AT_ONCE):
                values = cells.take(offsets + self.feature.take(at), mode="clip")
                right = values > self.threshold.take(at)
                if has_gaps:
                    right |= np.isnan(values) & ~self.missing_goes_left.take(at)
                at = self._onward.take(2 * at + right)
            leaves[paths] = at
            going = np.flatnonzero(self.feature.take(at) >= 0)
            paths = paths.take(going)
            at = at.take(going)
            offsets = offsets.take(going)
        return leaves.reshape(len(roots), -1)


def _leaf_outputs(estimator: Any, n_outputs: int) -> np.ndarray:
    values = estimator.tree_.value[estimator.tree_.feature < 0, 0]
    if values.shape[1] == n_outputs:
        return values
    return values @ np.eye(n_outputs)[estimator.classes_]  # its sample lacked a class
