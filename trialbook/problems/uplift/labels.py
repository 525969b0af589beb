"""A row's outcome and arm, and the effect that it shows for each treatment.

No row shows both of its outcomes. But with y its outcome, a its arm, p its chances of each arm and
m its expected outcome in each, the doubly robust score

    value_k  = m_k + [a = k] (y - m_k) / p_k
    effect_k = value_k - value_0

has the true effect as its mean, if either p or m is right (Robins and others, 1994). It is noisy,
so it is weighted by its precision, p_0 p_k / (p_0 + p_k), as in Nie and Wager's R-learner (2021).
"""

import numpy as np


def records(
    outcomes: np.ndarray, arms: np.ndarray, effects: np.ndarray, precisions: np.ndarray
) -> np.ndarray:
    shape = effects.shape[1:]
    fields = [("outcome", float), ("arm", int), ("_effects", float, shape)]
    labels = np.empty(len(arms), [*fields, ("_precisions", float, shape)])
    labels["outcome"] = outcomes
    labels["arm"] = arms
    labels["_effects"] = effects
    labels["_precisions"] = precisions
    return labels


def doubly_robust(
    outcomes: np.ndarray, arms: np.ndarray, expected: np.ndarray, chances: np.ndarray
) -> np.ndarray:
    """`expected` and `chances` are (rows, arms)."""
    is_own = arms[:, None] == np.arange(chances.shape[1])
    values = expected + is_own * (outcomes[:, None] - expected) / chances
    precisions = chances[:, :1] * chances[:, 1:] / (chances[:, :1] + chances[:, 1:])
    return records(outcomes, arms, values[:, 1:] - values[:, :1], precisions)


def as_read(outcomes: np.ndarray, arms: np.ndarray, count: int) -> np.ndarray:
    """Give rough labels, by the arms' shares and the mean outcome, until the split is known."""
    shares = np.bincount(arms.clip(0), minlength=count).clip(1) / len(arms)
    expected = np.full((len(arms), count), np.nanmean(outcomes))
    return doubly_robust(outcomes, arms, expected, np.tile(shares, (len(arms), 1)))
