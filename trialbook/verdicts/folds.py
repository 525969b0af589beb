"""Scores and their differences on folds: Nadeau and Bengio's corrected t-test.

Folds share training rows, so the variance of a mean over J folds is s² (1/J + held/fitted), and
not s²/J. A fold's variance s² comes from its rows, and from the folds where they differ by more.

A `held_share` of 0 marks forward folds. The last of them holds out 1/J as many rows as it is fitted
on, which corrects the rows' variance. What the periods differ by is not shared, and needs no
correction. They may differ in scale, as when sales grow, so each fold's gap is taken in proportion
to the two models' losses on it.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from trialbook.tasks.intervals import unit_terms, variance_of
from trialbook.tasks.metric import Metric
from trialbook.tasks.predictions import Predictions
from trialbook.verdicts.difference import Difference
from trialbook.verdicts.estimate import Estimate
from trialbook.verdicts.rows import numbered


class FoldScores(NamedTuple):
    scores: Sequence[float]  # NaN where the metric is undefined
    terms: Sequence[np.ndarray] | None = None  # of each fold's rows or groups, where known
    steadier: FoldScores | None = None  # by the metric's steadier one

    @classmethod
    def of(
        cls,
        metric: Metric,
        folds: Sequence[Predictions],
        groups: Sequence[np.ndarray | None] | None = None,
    ) -> FoldScores:
        scores = [metric(fold) for fold in folds]
        if not metric.influence:  # a user's own metric would take too long to give the terms
            return cls(scores)
        terms = [np.zeros(0)] * len(folds)
        for number in np.flatnonzero(np.isfinite(scores)).tolist():
            units = numbered(groups[number]) if groups else None
            terms[number] = unit_terms(metric, folds[number], units)
        steadier = cls.of(metric.steadier, folds, groups) if metric.steadier else None
        return cls(scores, terms, steadier)


def score_on_folds(scores: Sequence[float], held_share: float) -> Estimate | None:
    """Give a cross-validated mean, by the spread of the folds alone."""
    defined = np.array([score for score in scores if np.isfinite(score)])
    if len(defined) < 2:
        return None
    variance = defined.var(ddof=1) * (1 / len(defined) + held_share)
    return Estimate(float(defined.mean()), float(variance), len(defined) - 1)


def difference_on_folds(
    metric: Metric, a: FoldScores, b: FoldScores, held_share: float
) -> Difference | None:
    """Compare two ways of learning, over the folds on which both have a score."""
    difference = _difference(metric, a, b, held_share)
    if difference and metric.steadier and a.steadier and b.steadier:
        steadier = _difference(metric.steadier, a.steadier, b.steadier, held_share)
        return replace(difference, steadier=steadier)
    return difference


def gain_on_folds(metric: Metric, gains: FoldScores, held_share: float) -> Difference | None:
    """Compare a gain with none."""
    terms = gains.terms and [np.zeros(len(fold)) for fold in gains.terms]
    return _difference(metric, FoldScores([0.0] * len(gains.scores), terms), gains, held_share)


def _difference(
    metric: Metric, a: FoldScores, b: FoldScores, held_share: float
) -> Difference | None:
    folds = np.flatnonzero(np.isfinite(a.scores) & np.isfinite(b.scores)).tolist()
    if len(folds) < 2:
        return None
    a_scores = np.take(a.scores, folds)
    b_scores = np.take(b.scores, folds)
    weights = np.ones(len(folds))
    share_for_rows = held_share
    if held_share == 0:  # forward folds
        share_for_rows = 1 / len(folds)
        weights = _inverse_scales(metric, a_scores, b_scores)
    gaps = weights * metric.sign * (b_scores - a_scores)
    gap = score_on_folds(gaps.tolist(), held_share)
    assert gap
    if a.terms is not None and b.terms is not None:
        terms = [b.terms[fold] - a.terms[fold] for fold in folds]
        if min(map(len, terms)) > 1:
            by_rows = _by_rows(gap.value, terms, weights, share_for_rows)
            gap = by_rows.with_blocks(gap.variance, len(folds))
    a_score = float(a_scores.mean())
    b_score = float(b_scores.mean())
    return Difference(metric, a_score, b_score, gap, "folds", len(folds))


def _inverse_scales(metric: Metric, a_scores: np.ndarray, b_scores: np.ndarray) -> np.ndarray:
    """A fold on which both models are perfect has no gap, and so needs no weight."""
    scales = np.abs(a_scores - metric.perfect) + np.abs(b_scores - metric.perfect)
    return np.divide(scales.mean(), scales, out=np.zeros(len(scales)), where=scales > 0)


def _by_rows(
    value: float, terms: Sequence[np.ndarray], weights: np.ndarray, held_share: float
) -> Estimate:
    """Give the mean over the folds the variance that their rows alone would cause."""
    total = Estimate(0.0, 0.0, 1)
    for fold_terms, weight in zip(terms, weights, strict=True):
        total = total.plus(Estimate(0.0, *variance_of(weight * fold_terms)))
    count = len(terms)
    return Estimate(value, total.variance / count * (1 / count + held_share), total.freedom)
