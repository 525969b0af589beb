"""Points for each column's bins, fitted one column at a time (Hastie and Tibshirani, 1986).

    margins = base + Σ over the columns of points[the row's bin]          (rows, outputs)

Each column takes a Newton step on the loss, while the others stay as they are. A number's points
are penalised by their steps from bin to bin, and a category's by their size. Each column finds
its own penalty by the update of Schall (1991), so one that tells nothing ends flat. In the last
sweeps a column's bins are merged into a few, and the next columns make up for what that loses.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import isotonic_regression

from trialbook.families.binning import NARROW_BINS, merged, narrow_edges, run_means
from trialbook.families.resources import Resources
from trialbook.tasks.classification.probabilities import softmax

_SMOOTH_SWEEPS = 8
_MERGING_SWEEPS = 2
_LONGEST_STEP = 1.0  # of a margin: where a class is rare, Newton's own would overshoot
_LEAST_CURVATURE = 1e-6  # which an empty bin has


@dataclass(frozen=True)
class Aim:
    """What is fitted: a z-scored number, the second of two classes, or each of several."""

    targets: np.ndarray  # (rows, outputs)
    weights: np.ndarray  # (rows, 1)
    is_number: bool

    @property
    def outputs(self) -> int:
        return self.targets.shape[1]

    @property
    def usual_variance(self) -> float:
        """Of a column's effect from end to end: 1 standard deviation, or 2 in the log odds."""
        return 1.0 if self.is_number else 4.0

    def base(self) -> np.ndarray:
        means = (self.weights * self.targets).sum(axis=0) / self.weights.sum()
        if self.is_number:
            return means
        means = means.clip(1e-6, 1 - 1e-6)
        return np.log(means / (1 - means) if len(means) == 1 else means)

    def derivatives(self, margins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give the slope and the curvature of each row's negative log likelihood."""
        if self.is_number:
            errors = margins - self.targets
            noise = max(np.average(errors**2, weights=self.weights), 1e-4)
            return self.weights * errors / noise, self.weights / noise
        chances = softmax(margins) if margins.shape[1] > 1 else (1 + np.tanh(margins / 2)) / 2
        return self.weights * (chances - self.targets), self.weights * chances * (1 - chances)


class Term(ABC):
    """One column's bins, and their points."""

    def __init__(self, bins: np.ndarray, count: int, outputs: int, variance: float) -> None:
        self.bins = bins  # (rows,)
        self.points = np.zeros((count, outputs))
        rows = np.arange(len(bins) + 1)
        self._members = sparse.csc_matrix((np.ones(len(bins)), bins, rows), (count, len(bins)))
        self._least_variance = variance / 10
        self.penalty = 1 / variance

    def sums(self, of_rows: np.ndarray) -> np.ndarray:
        return self._members @ of_rows

    @abstractmethod
    def smoothed(self, pulls: np.ndarray, curvatures: np.ndarray, smoothing: float) -> np.ndarray:
        """Give the points that minimise ½ · curvatures · points² - pulls · points + penalty."""

    @abstractmethod
    def coarse(
        self, points: np.ndarray, weights: np.ndarray, most: int, price: float
    ) -> np.ndarray:
        """Give the nearest points that have only a few different values."""

    def _learn_penalty(self, freedom: float, squares: float) -> None:
        """The penalty is 1 over the variance of what it penalises, which is kept above 0."""
        self.penalty = (freedom + 1) / (squares + self._least_variance)


class NumberTerm(Term):
    """Its bins lie between `edges`, and the last is for gaps, unless they stand for `blank`."""

    def __init__(
        self,
        values: np.ndarray,
        mass: np.ndarray,
        aim: Aim,
        direction: int = 0,
        blank: float = np.nan,
    ) -> None:
        values = np.where(np.isnan(values), blank, values)
        self.blank = blank
        self.edges = narrow_edges(values, mass)
        self._direction = direction
        count = len(self.edges) + 1
        bins = np.where(np.isnan(values), count, self.edges.searchsorted(values, "right"))
        super().__init__(bins, count + 1, aim.outputs, aim.usual_variance / count)
        self._gap_penalty = 1 / aim.usual_variance
        self._steps = np.diff(np.eye(count), axis=0)
        self._roughness = self._steps.T @ self._steps

    def smoothed(self, pulls: np.ndarray, curvatures: np.ndarray, smoothing: float) -> np.ndarray:
        of_values = curvatures[:-1].T  # (outputs, bins)
        diagonals = of_values[:, :, None] * np.eye(of_values.shape[1])
        inverses = np.linalg.inv(diagonals + smoothing * self.penalty * self._roughness)
        points = (inverses @ pulls[:-1].T[:, :, None])[:, :, 0].T
        freedom = (inverses * diagonals).sum() - len(of_values)
        self._learn_penalty(freedom, ((self._steps @ points) ** 2).sum())
        if self._direction:
            fitted = isotonic_regression(
                points[:, 0], weights=of_values[0], increasing=self._direction > 0
            )
            points = fitted.x[:, None]
        of_gap = pulls[-1] / (curvatures[-1] + smoothing * self._gap_penalty)
        return np.vstack([points, of_gap])

    def coarse(
        self, points: np.ndarray, weights: np.ndarray, most: int, price: float
    ) -> np.ndarray:
        runs = merged(points[:-1], weights[:-1], most, price)
        return np.vstack([run_means(points[:-1], weights[:-1], runs)[runs], points[-1]])


class CategoryTerm(Term):
    """It has a bin for each code, and the last is for any other value."""

    def __init__(self, codes: np.ndarray, count: int, aim: Aim) -> None:
        bins = np.where(codes < 0, count, codes).astype(int)
        super().__init__(bins, count + 1, aim.outputs, aim.usual_variance / 4)

    def smoothed(self, pulls: np.ndarray, curvatures: np.ndarray, smoothing: float) -> np.ndarray:
        totals = curvatures + smoothing * self.penalty
        points = pulls / totals
        self._learn_penalty((curvatures / totals).sum(), (points**2).sum())
        return points

    def coarse(
        self, points: np.ndarray, weights: np.ndarray, most: int, price: float
    ) -> np.ndarray:
        """The levels are put in the order of their points, and many are first pooled by those."""
        leading = np.linalg.svd(points * np.sqrt(weights), full_matrices=False).Vh[0]
        scores = points @ leading
        pools = scores.argsort(kind="stable").argsort()
        if len(points) > NARROW_BINS:
            edges = np.linspace(scores.min(), scores.max(), NARROW_BINS + 1)[1:-1]
            pools = np.unique(edges.searchsorted(scores), return_inverse=True)[1]
        pooled_weights = np.eye(pools.max() + 1)[pools].T @ weights
        runs = merged(run_means(points, weights, pools), pooled_weights, most, price)[pools]
        return run_means(points, weights, runs)[runs]


def backfit(
    terms: list[Term],
    aim: Aim,
    most_bins: int,
    price: float,
    smoothing: float,
    resources: Resources,
) -> np.ndarray:
    """Fit the terms' points in place, and give the base. Each term's points average 0."""
    base = aim.base()
    margins = np.tile(base, (len(aim.targets), 1))
    for sweep in range(_SMOOTH_SWEEPS + _MERGING_SWEEPS):
        for term in terms:
            resources.check_time()
            slopes, curvatures = map(term.sums, aim.derivatives(margins))
            curvatures = curvatures + _LEAST_CURVATURE
            points = term.smoothed(curvatures * term.points - slopes, curvatures, smoothing)
            if sweep < _SMOOTH_SWEEPS:
                # With short steps at first, columns that say the same share their points.
                step = (points - term.points).clip(-_LONGEST_STEP, _LONGEST_STEP)
                points = term.points + step * (sweep + 1) / _SMOOTH_SWEEPS
            else:
                points = _unless_weak(term.coarse(points, curvatures, most_bins, price), curvatures)
            margins += (points - term.points)[term.bins]
            counts = term.sums(aim.weights)
            mean = (counts * points).sum(axis=0) / counts.sum()
            term.points = points - mean
            base = base + mean
    return base


def _unless_weak(points: np.ndarray, curvatures: np.ndarray) -> np.ndarray:
    """A column that gains less than Akaike's price of one parameter gets no points."""
    mean = (curvatures * points).sum(axis=0) / curvatures.sum(axis=0)
    gain = (curvatures * (points - mean) ** 2).sum()
    return points if gain > 2 else np.tile(mean, (len(points), 1))
