"""A blend: outputs = Σ_m w_m outputs_m, with weights that are at least 0 and sum to 1."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy import special
from scipy.optimize import minimize
from threadpoolctl import threadpool_limits

from trialbook.data.split import subsample
from trialbook.tasks.out_of_fold import OutOfFold
from trialbook.tasks.task import Task

MOST_MEMBERS = 6

_PRIOR_ROWS = 0.3  # each member starts with this many rows in its favour
_SMALLEST_WEIGHT = 0.02
_FITTING_ROWS = 20_000


def blend(
    members: Sequence[OutOfFold],
    task: Task,
    eligible: Callable[[Sequence[int]], Sequence[int]] | None = None,
) -> tuple[np.ndarray, OutOfFold]:
    """Give the weights, and predictions to judge them by: each fold as the others would blend it.

    `eligible` gives the members that some folds' scores, and no others, would put forward.
    """
    first = members[0]
    terms = [  # for each fold, (rows, members), or (rows, numbers, members)
        np.stack([task.mixing_terms(labels, member.outputs[fold]) for member in members], -1)
        for fold, labels in enumerate(first.labels)
    ]

    def weights_by(folds: Sequence[int]) -> np.ndarray:
        chosen = list(eligible(folds) if eligible else range(len(members)))
        pooled = np.concatenate([terms[fold][..., chosen] for fold in folds])
        rows = subsample(np.arange(len(pooled)), _FITTING_ROWS)
        row_weights = task.mixing_trust(pooled[rows])
        if first.weights:
            row_weights *= np.concatenate([first.weights[fold] for fold in folds])[rows] + 1e-12
        prior = _PRIOR_ROWS / min(len(pooled), first.distinct_rows)
        weights = _of_few_members(task, pooled[rows], row_weights / row_weights.sum(), prior)
        return np.bincount(chosen, weights, len(members))

    mixed = []
    # NumPy's threads and SciPy's would spin against each other, and take twenty times as long.
    with threadpool_limits(1, "blas"):
        for fold in range(len(terms)):
            outputs = [member.outputs[fold] for member in members]
            mixed.append(np.tensordot(weights_by(first.others(fold)), outputs, 1))
        return weights_by(range(len(terms))), replace(first, outputs=mixed)


def _of_few_members(
    task: Task, terms: np.ndarray, row_shares: np.ndarray, prior: float
) -> np.ndarray:
    """Drop the lightest third of the members and solve again, until few enough are left."""
    kept = np.arange(terms.shape[-1])
    weights = _best_weights(task, terms, row_shares, prior)
    while np.count_nonzero(weights) > MOST_MEMBERS:
        count = max(MOST_MEMBERS, np.count_nonzero(weights) * 2 // 3)
        heaviest_first = np.argsort(-weights, kind="stable")
        kept = kept[heaviest_first[:count]]
        weights = _best_weights(task, terms[..., kept], row_shares, prior)
    return np.bincount(kept, weights, terms.shape[-1])


def _best_weights(
    task: Task, terms: np.ndarray, row_shares: np.ndarray, prior: float
) -> np.ndarray:
    """Find the least loss, with a pull of the strength `prior` towards equal weights."""
    loss_if_equal, _ = task.mixing_loss(terms.mean(axis=-1), row_shares)

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        weights = special.softmax(point)
        value, slopes = task.mixing_loss(terms @ weights, row_shares)
        value -= loss_if_equal + prior * np.log(weights).sum()
        pull = weights * np.tensordot(slopes, terms, slopes.ndim) - prior
        return value, pull - weights * pull.sum()

    start = np.zeros(terms.shape[-1])
    bounds = [(-10, 10)] * len(start)
    precision = {"ftol": 1e-9, "gtol": 1e-6}
    best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=precision)
    weights = special.softmax(best.x)
    weights[weights < min(_SMALLEST_WEIGHT, weights.max())] = 0
    return weights / weights.sum()
