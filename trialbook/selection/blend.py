"""A blend: outputs = Σ_m w_m outputs_m, with weights that are at least 0 and sum to 1."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import special
from scipy.optimize import minimize

from trialbook.data.split import subsample
from trialbook.tasks.out_of_fold import OutOfFold
from trialbook.tasks.task import Task

MOST_MEMBERS = 6

_PRIOR_ROWS = 0.1  # each member starts with this many rows in its favour
_SMALLEST_WEIGHT = 0.02
_FITTING_ROWS = 20_000


def blend(
    members: Sequence[OutOfFold],
    task: Task,
    eligible: Callable[[Sequence[int]], Sequence[int]] | None = None,
) -> tuple[np.ndarray, OutOfFold]:
    """The weights, and predictions to judge them by: each fold as the other folds would blend it.

    `eligible` gives the members that some folds' scores, and no others, would put forward.
    """
    first = members[0]
    terms = [  # for each fold, (rows, members)
        np.column_stack([task.mixing_terms(labels, each.outputs[fold]) for each in members])
        for fold, labels in enumerate(first.labels)
    ]

    def weights_by(folds: Sequence[int]) -> np.ndarray:
        pooled = np.vstack([terms[fold] for fold in folds])
        rows = subsample(np.arange(len(pooled)), _FITTING_ROWS)
        given = (
            np.concatenate([first.weights[fold] for fold in folds])[rows] + 1e-12
            if first.weights
            else np.ones(len(rows))
        )
        chosen = np.array(eligible(folds) if eligible else range(len(members)))
        evidence = task.rows_worth or min(len(pooled), first.distinct_rows)
        solve = partial(_weights, task, given / given.sum(), evidence)
        shares = solve(pooled[np.ix_(rows, chosen)])
        while np.count_nonzero(shares) > MOST_MEMBERS:
            chosen = chosen[
                np.argsort(-shares, kind="stable")[
                    : max(MOST_MEMBERS, np.count_nonzero(shares) * 2 // 3)
                ]
            ]
            shares = solve(pooled[np.ix_(rows, chosen)])
        return np.bincount(chosen, shares, len(members))

    mixed = [
        np.tensordot(weights_by(first.others(fold)), [each.outputs[fold] for each in members], 1)
        for fold in range(len(terms))
    ]
    return weights_by(range(len(terms))), replace(first, outputs=mixed)


def _weights(task: Task, row_shares: np.ndarray, rows: int, terms: np.ndarray) -> np.ndarray:
    """The least loss, pulled towards equal weights as far as the rows are few."""
    prior = _PRIOR_ROWS / rows

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        weights = special.softmax(point)
        value, slopes = task.mixing_loss(terms @ weights, row_shares)
        pull = weights * (slopes @ terms) - prior
        return value - offset - prior * np.log(weights).sum(), pull - weights * pull.sum()

    start = np.zeros(terms.shape[1])
    offset = task.mixing_loss(terms.mean(axis=1), row_shares)[0]
    bounds = [(-10, 10)] * len(start)
    precision = {"ftol": 1e-9, "gtol": 1e-6}
    best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=precision)
    weights = special.softmax(best.x)
    weights[weights < min(_SMALLEST_WEIGHT, weights.max())] = 0
    return weights / weights.sum()
