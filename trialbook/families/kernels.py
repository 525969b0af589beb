"""Kernels, and least squares in their space.

rbf:      k(a, b) = exp(-gamma ‖a - b‖²)
laplace:  k(a, b) = exp(-√(gamma ‖a - b‖²))

outputs = k(x, centres) · weights + intercepts        centres: (centres, features)
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from trialbook.data.split import subsample
from trialbook.features.encoder import Matrix

RBF = "rbf"
LAPLACE = "laplace"
LARGEST_EXPONENT = 100  # it keeps clear of denormal numbers, which slow every later product

_BLOCK_ROWS = 4096

# Of the fits from which the features' scales are learned.
SCALING_ROWS = 1000
_SCALING_C = 20.0
_SCALING_REACH = 2  # the kernel falls to 1/e at this many times the usual distance of two rows
_SAME_ROW = 1e-5  # a smaller distance is only rounding


class Kernel(NamedTuple):
    name: str
    gamma: float

    def between(self, x: Matrix, centres: Matrix) -> np.ndarray:
        """Give (rows, centres)."""
        exponents = self.exponents(x, centres)
        np.negative(exponents, out=exponents)
        return np.exp(exponents, out=exponents)

    def exponents(self, x: Matrix, centres: Matrix) -> np.ndarray:
        across = centres.T
        if sparse.issparse(centres) and centres.shape[1] <= 1000:
            across = across.toarray(order="C")
        squares = safe_sparse_dot(x * (-2 * self.gamma), across, dense_output=True)
        squares += self.gamma * row_norms(x, squared=True)[:, None]
        squares += self.gamma * row_norms(centres, squared=True)
        if self.name == LAPLACE:
            return np.sqrt(squares.clip(0, LARGEST_EXPONENT**2, out=squares), out=squares)
        return squares.clip(0, LARGEST_EXPONENT, out=squares)


class Solution(NamedTuple):
    centres: Matrix
    weights: np.ndarray  # (centres, outputs)
    intercepts: np.ndarray


def on_all_rows(
    kernel: Kernel, x: Matrix, targets: np.ndarray, row_weights: np.ndarray, c: float
) -> Solution:
    """Solve (K + diag(1 / (C · row weights))) · weights = targets - their means."""
    means = np.average(targets, axis=0, weights=row_weights)
    system = kernel.between(x, x)
    np.fill_diagonal(system, 1 + 1 / (c * row_weights))
    return Solution(x, _solved(system, targets - means), means)


def on_centres(
    kernel: Kernel,
    x: Matrix,
    targets: np.ndarray,
    row_weights: np.ndarray,
    c: float,
    centres: Matrix,
) -> Solution:
    """Solve (KᵀK + K_centres / C) · weights = Kᵀ(targets - their means): Nyström's method."""
    size = centres.shape[0]
    means = np.average(targets, axis=0, weights=row_weights)
    system = kernel.between(centres, centres) / c
    right = np.zeros((size, targets.shape[1]))
    for start in range(0, len(targets), _BLOCK_ROWS):
        block = slice(start, start + _BLOCK_ROWS)
        root = np.sqrt(row_weights[block, None])
        values = kernel.between(x[block], centres)
        values *= root
        system += values.T @ values
        right += values.T @ ((targets[block] - means) * root)
    return Solution(centres, _solved(system, right), means)


def learn_scales(
    x: Matrix, targets: np.ndarray, row_weights: np.ndarray, rescalings: int
) -> np.ndarray:
    """Give a factor for each feature, so that distances count most what the target depends on.

    Each rescaling fits a Laplace kernel, and takes the root mean square of that model's slope along
    each feature. This is the diagonal recursive feature machine of Radhakrishnan, Beaglehole,
    Pandit and Belkin (2024). The features' variances keep their sum, so `gamma` keeps its meaning.
    """
    rows = subsample(np.arange(len(targets)), SCALING_ROWS)
    sample = x[rows]
    present = np.flatnonzero(abs(sample).sum(axis=0))  # of many levels, a sample has few
    sample = sample[:, present].toarray() if sparse.issparse(x) else sample[:, present]
    variances = sample.var(axis=0)
    if not (variances.any() and np.ptp(targets[rows], axis=0).any()):
        return np.ones(x.shape[1])
    scales = np.ones(len(present))
    kernel = Kernel(LAPLACE, 1 / (2 * variances.sum() * _SCALING_REACH**2))
    for _ in range(rescalings):
        scaled = sample * scales
        solution = on_all_rows(kernel, scaled, targets[rows], row_weights[rows], _SCALING_C)
        slopes = scales * _typical_slopes(kernel, solution, row_weights[rows])
        spread = np.sqrt(slopes**2 @ variances / variances.sum())
        if spread:
            scales = slopes / spread
    return np.bincount(present, scales, x.shape[1])


def scaled_by(x: Matrix, scales: np.ndarray | None) -> Matrix:
    if scales is None:
        return x
    return x @ sparse.diags(scales) if sparse.issparse(x) else x * scales


def _typical_slopes(kernel: Kernel, solution: Solution, row_weights: np.ndarray) -> np.ndarray:
    """Give a multiple of the root mean square slope at the centres, along each feature.

    At x, the slope is a multiple of Σ_j weights_j · k(x, centre_j) / distance_j · (centre_j - x).
    """
    centres = solution.centres
    distances = kernel.exponents(centres, centres)
    distances[distances < _SAME_ROW] = np.inf  # the kernel has a peak there, and no slope
    pulls = np.exp(-distances) / distances
    squares = np.zeros(centres.shape[1])
    for weights in solution.weights.T[:, :, None]:
        slopes = pulls @ (weights * centres) - (pulls @ weights) * centres
        squares += row_weights @ slopes**2
    return np.sqrt(squares)


def _solved(system: np.ndarray, right: np.ndarray) -> np.ndarray:
    """`system` is symmetric, and is overwritten."""
    system[np.diag_indices_from(system)] *= 1 + 1e-9  # centres can coincide
    factor = linalg.cho_factor(system.T, overwrite_a=True, check_finite=False)
    return linalg.cho_solve(factor, right, check_finite=False)
