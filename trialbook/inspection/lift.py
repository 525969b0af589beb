"""For two classes: what acting on the likeliest rows gains, and what each threshold costs."""

import numpy as np
import pandas as pd

from trialbook.tasks.classification.influence import weight_from
from trialbook.tasks.classification.predictions import ClassPredictions

_TENTHS = 10
_STEPS = 100  # between the thresholds 0 and 1


def lift_table(test: ClassPredictions) -> pd.DataFrame | None:
    """Give a line for each further tenth of the test rows, taken from the likeliest down."""
    if test.positive is None or not test.mean(test.labels == test.positive):
        return None
    scores = test.outputs[:, test.positive]
    order = np.argsort(-scores, kind="stable")
    taken = test.shares[order].cumsum()
    found = (test.shares * (test.labels == test.positive))[order].cumsum()
    ends = np.unique(np.ceil(np.arange(1, _TENTHS + 1) * len(order) / _TENTHS).astype(int))
    precision = found[ends - 1] / taken[ends - 1].clip(1e-300)
    return pd.DataFrame(
        {
            "top_share": ends / len(order),
            "rows": ends,
            "from_probability": scores[order][ends - 1],
            "precision": precision,
            "recall": found[ends - 1] / found[-1],
            "lift": precision / found[-1],
        }
    )


def cost_by_threshold(
    test: ClassPredictions, costs: list[list[float]] | None
) -> pd.DataFrame | None:
    if test.positive is None or not costs:
        return None
    positive = test.positive
    thresholds = np.arange(_STEPS + 1) / _STEPS
    scores = test.outputs[:, positive]
    cost = np.zeros(len(thresholds))
    for true in (0, 1):
        own = test.labels == true
        above = weight_from(thresholds, scores[own], test.shares[own])
        below = test.shares[own].sum() - above
        cost += above * costs[true][positive] + below * costs[true][1 - positive]
    return pd.DataFrame(
        {
            "threshold": thresholds,
            "cost": cost,
            "share_predicted": weight_from(thresholds, scores, test.shares),
        }
    )
