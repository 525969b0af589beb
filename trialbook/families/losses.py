"""Cross-entropy, squared error and their gradients, for linear models.

With x of shape (rows, features + 1), whose last column is 1, weights w of shape
(models, features + 1), scores z = w·xᵀ, targets y and row weights v, both (models, rows):

    binary     loss_m = mean_i v_mi (log(1 + exp(-z_mi)) + (1 - y_mi) z_mi)    p = sigmoid(z)
    softmax    loss   = mean_i v_i  (log Σ_m exp(z_mi) - Σ_m y_mi z_mi)        p = softmax(z)
    identity   loss   = mean_i v_i  (z_i - y_i)² / 2                           p = z
    gradient = (v (p - y))·x / rows

The terms in y are linear in w, so (v y)·x is computed once. What remains is taken a block of
rows at a time, small enough to stay in the processor's cache between the two products. The
blocks are dealt into shares that threads can take. Shares depend on the table's shape alone and are
added up in order, so the number of threads changes no digit. On 20,000 rows of 26 classes, a plain
version that takes each row's loss and slope needs 1.8 times the CPU time, and has only one thread.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import partial
from typing import Protocol

import numpy as np
from scipy import sparse, special

from trialbook.families.fold_data import balanced_weights
from trialbook.features.encoder import Matrix
from trialbook.tasks.classification.probabilities import pairs

type ClassWeight = str | np.ndarray  # "none", "balanced", or a number for each class
Sums = tuple[np.ndarray, np.ndarray]  # losses and a gradient
_Share = list[tuple[Matrix, np.ndarray | None]]  # each block's xᵀ and v
Map = Callable[..., Iterator[Sums]]  # the builtin, or an executor's

_SHARES = 8
_BLOCK_CELLS = 65_536
_DENSE_CELLS = 400_000  # on fewer, a sparse product's overhead outweighs the zeros that it skips
_SMOOTHING = 0.02  # of the pinball's corner, in standard deviations of the target
_FACTORS = 16  # logarithms are taken of products of this many terms, where those stay finite


class Loss(Protocol):
    shape: tuple[int, int]  # of the weights
    most_threads: int  # that `mapper` can keep busy

    def __call__(self, weights: np.ndarray, mapper: Map = map) -> Sums:
        """Each separately trained model's loss, and the gradient of their sum."""


class _Blocks(ABC):
    def __init__(self, x: Matrix, y: np.ndarray, v: np.ndarray | None) -> None:
        self.rows = max(x.shape[0], 1)
        self.shape = (len(y), x.shape[1])
        self.target_sums = (y if v is None else y * v) @ x
        size = self.rows if sparse.issparse(x) else max(_BLOCK_CELLS // len(y) // 64, 1) * 64
        blocks: _Share = []
        for start in range(0, x.shape[0], size):
            block = x[start : start + size]
            across = block.T if sparse.issparse(x) else np.ascontiguousarray(block.T)
            blocks.append((across, None if v is None else v[:, start : start + size]))
        self.most_threads = min(len(blocks), _SHARES)
        self.shares = [blocks[first::_SHARES] for first in range(self.most_threads)]

    @abstractmethod
    def _add(self, weights: np.ndarray, share: _Share, sums: Sums) -> None:
        """Add a share's terms to `sums`, in place."""

    def _mean(self, linear: np.ndarray, weights: np.ndarray, mapper: Map) -> Sums:
        """`linear` is the sum of the loss's terms in y."""
        loss = linear
        gradient = -self.target_sums
        if len(self.shares) == 1:  # on a small table, every array made shows in the time
            self._add(weights, self.shares[0], (loss, gradient))
        else:
            for part, slope in mapper(partial(self._alone, weights, len(loss)), self.shares):
                loss += part
                gradient += slope
        return np.maximum(loss, 0) / self.rows, gradient / self.rows

    def _alone(self, weights: np.ndarray, models: int, share: _Share) -> Sums:
        sums = np.zeros(models), np.zeros(self.shape)
        self._add(weights, share, sums)
        return sums


class BinaryLoss(_Blocks):
    """Any number of independent two-class models on the same rows."""

    def __init__(
        self,
        x: Matrix,
        y: np.ndarray,
        labels: np.ndarray,
        weight: ClassWeight,
        given: np.ndarray | None,
    ) -> None:
        v = _row_weights(weight, labels, y.astype(int), given)
        super().__init__(x, y, v)
        self.rest_sums = ((1 - y) if v is None else (1 - y) * v) @ x

    def __call__(self, weights: np.ndarray, mapper: Map = map) -> Sums:
        return self._mean((weights * self.rest_sums).sum(axis=1), weights, mapper)

    def _add(self, weights: np.ndarray, share: _Share, sums: Sums) -> None:
        loss, gradient = sums
        negated = -weights
        for x, v in share:
            p = negated @ x
            np.exp(p, out=p)
            p += 1
            if v is not None:
                part = (np.log(p) * v).sum(axis=1)
            elif p.shape[1] % _FACTORS:
                part = np.log(p).sum(axis=1)
            else:
                part = np.log(p.reshape(len(p), _FACTORS, -1).prod(axis=1)).sum(axis=1)
            if not part.sum() < np.inf:
                part = (np.logaddexp(0, negated @ x) * (1 if v is None else v)).sum(axis=1)
            loss += part
            np.divide(1 if v is None else v, p, out=p)
            gradient += p @ x.T


class SoftmaxLoss(_Blocks):
    def __call__(self, weights: np.ndarray, mapper: Map = map) -> Sums:
        return self._mean(np.array([-np.vdot(weights, self.target_sums)]), weights, mapper)

    def _add(self, weights: np.ndarray, share: _Share, sums: Sums) -> None:
        loss, gradient = sums
        for x, v in share:
            p = weights @ x
            top = p.max(axis=0)
            p -= top
            np.exp(p, out=p)
            total = p.sum(axis=0)
            top += np.log(total)
            loss += top.sum() if v is None else (top * v).sum()
            p *= (1 if v is None else v) / total
            gradient += p @ x.T


class SquaredLoss:
    most_threads = 1

    def __init__(self, x: Matrix, y: np.ndarray, v: np.ndarray | None) -> None:
        self.x = x
        self.y = y
        self.shape = (1, x.shape[1])
        self.shares = (np.ones(len(y)) if v is None else v) / len(y)

    def __call__(self, weights: np.ndarray, mapper: Map = map) -> Sums:
        errors = self.x @ weights[0] - self.y
        weighed = self.shares * errors
        return np.array([weighed @ errors / 2]), (self.x.T @ weighed)[None]

    def curvature(self) -> float:
        """Find the Hessian's largest eigenvalue, by power iteration.

        A learning rate is stable if it is under 2 divided by this.
        """
        direction = np.random.default_rng(0).normal(size=self.shape[1])
        for _ in range(30):
            direction /= np.linalg.norm(direction)
            direction = self.x.T @ (self.shares * (self.x @ direction))
        return float(np.linalg.norm(direction))


class PinballLoss(SquaredLoss):
    """v_i (max(z_i - y_i, 0) - quantile · (z_i - y_i)), with its corner rounded."""

    def __init__(self, x: Matrix, y: np.ndarray, v: np.ndarray | None, quantile: float) -> None:
        super().__init__(x, y, v)
        self.quantile = quantile

    def __call__(self, weights: np.ndarray, mapper: Map = map) -> Sums:
        errors = self.x @ weights[0] - self.y
        losses = _SMOOTHING * np.logaddexp(0, errors / _SMOOTHING) - self.quantile * errors
        slopes = special.expit(errors / _SMOOTHING) - self.quantile
        return np.array([self.shares @ losses]), (self.x.T @ (self.shares * slopes))[None]


class PairwiseLoss:
    """A two-class model for each pair of classes, on those classes' rows."""

    most_threads = 1

    def __init__(
        self,
        x: Matrix,
        labels: np.ndarray,
        n_classes: int,
        weight: ClassWeight,
        given: np.ndarray | None,
    ) -> None:
        self.pair_losses = []
        for i, j in pairs(n_classes):
            rows = np.flatnonzero((labels == i) | (labels == j))
            y = (labels[None, rows] == j) * 1.0
            row_weights = None if given is None else given[rows]
            self.pair_losses.append(BinaryLoss(x[rows], y, labels[rows], weight, row_weights))
        self.shape = (len(self.pair_losses), x.shape[1])

    def __call__(self, weights: np.ndarray, mapper: Map = map) -> Sums:
        by_pair = zip(self.pair_losses, weights, strict=True)
        sums = [pair_loss(row[None], mapper) for pair_loss, row in by_pair]
        return np.concatenate([loss for loss, _ in sums]), np.vstack([slope for _, slope in sums])


def make_loss(
    strategy: str,
    x: Matrix,
    labels: np.ndarray,
    n_classes: int,
    weight: ClassWeight,
    given: np.ndarray | None = None,
) -> Loss:
    """Build the loss of a strategy. `x` is without the column of ones. `given` weighs the rows."""
    x = with_ones(x)
    if strategy == "identity":
        return SquaredLoss(x, labels, given)
    if strategy == "ovo":
        return PairwiseLoss(x, labels, n_classes, weight, given)
    y = (np.arange(n_classes)[:, None] == labels) * 1.0
    if strategy == "ovr":
        return BinaryLoss(x, y[1:] if n_classes == 2 else y, labels, weight, given)
    return SoftmaxLoss(x, y, _row_weights(weight, labels, labels[None], given))


def with_ones(x: Matrix) -> Matrix:
    if sparse.issparse(x) and x.shape[0] * x.shape[1] <= _DENSE_CELLS:
        x = x.toarray()
    ones = np.ones((x.shape[0], 1))
    return sparse.hstack([x, ones], format="csr") if sparse.issparse(x) else np.hstack([x, ones])


def _row_weights(
    weight: ClassWeight, labels: np.ndarray, targets: np.ndarray, given: np.ndarray | None
) -> np.ndarray | None:
    """Give v, with a mean of 1. Each model balances its own `targets`, which are (models, rows)."""
    if isinstance(weight, np.ndarray):
        given = weight[labels] / weight[labels].mean()
    elif weight == "balanced":
        return np.array([balanced_weights(own, given) for own in targets])
    return None if given is None else np.tile(given, (len(targets), 1))
