"""The curves and their scores, beside scikit-survival's."""

import numpy as np
import pytest
from sksurv import metrics
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.nonparametric import kaplan_meier_estimator
from sksurv.util import Surv

from trialbook.problems.survival.families import PartialLikelihood
from trialbook.problems.survival.metrics import BRIER, CONCORDANCE, Curves, concordance
from trialbook.problems.survival.timeline import Timeline, kaplan_meier, records


def durations(seed=0, rows=300, is_whole=False):
    """Give the labels, and the risks behind them."""
    random = np.random.default_rng(seed)
    risks = random.normal(size=rows)
    lifetimes = random.exponential(20 * np.exp(-risks))
    watched = random.uniform(0, 40, rows)
    if is_whole:
        lifetimes, watched = np.ceil(lifetimes), np.ceil(watched)
    return records(np.minimum(lifetimes, watched), lifetimes <= watched), risks


def theirs(labels):
    return Surv.from_arrays(labels["ended"], labels["duration"])


def curves_of(labels, risks, timeline=None, weights=None):
    timeline = timeline or Timeline.of(labels, None)
    outputs = timeline.outputs(np.exp(-np.exp(risks)[:, None] * np.array(timeline.ends) / 20))
    return Curves(labels, outputs, outputs[:, 0], timeline, weights=weights)


@pytest.mark.parametrize("is_whole", [False, True])
def test_kaplan_and_meiers_curve_is_scikit_survivals(is_whole):
    labels, _ = durations(is_whole=is_whole)
    times, survival = kaplan_meier_estimator(labels["ended"], labels["duration"])
    np.testing.assert_allclose(kaplan_meier(labels).at(times), survival)


def test_the_brier_score_is_scikit_survivals():
    labels, risks = durations()
    ours = curves_of(labels, risks)
    survival = ours.timeline.curves(ours.outputs, ours.times)
    _, by_time = metrics.brier_score(theirs(labels), theirs(labels), survival, ours.times)
    assert BRIER(ours) == pytest.approx(by_time.mean())
    integral = metrics.integrated_brier_score(theirs(labels), theirs(labels), survival, ours.times)
    assert BRIER(ours) == pytest.approx(integral, rel=0.02)  # theirs is by trapezia


def test_with_whole_months_the_brier_score_is_what_no_censoring_would_give():
    random = np.random.default_rng(0)
    lifetimes = random.geometric(0.3, 50_000)
    watched = random.integers(1, 8, len(lifetimes))
    ours = curves_of(records(np.minimum(lifetimes, watched), lifetimes <= watched), 0 * lifetimes)
    errors = ours.timeline.curves(ours.outputs, ours.times) - (lifetimes[:, None] > ours.times)
    assert BRIER(ours) == pytest.approx(np.mean(errors**2), rel=0.01)


@pytest.mark.parametrize("is_whole", [False, True])
def test_the_concordance_is_scikit_survivals_with_ties_too(is_whole):
    labels, risks = durations(is_whole=is_whole)
    risks = risks.round(1)
    expected, *_ = metrics.concordance_index_censored(labels["ended"], labels["duration"], risks)
    assert concordance(labels, -risks, np.ones(len(labels))) == pytest.approx(expected)


@pytest.mark.parametrize("metric", [BRIER, CONCORDANCE], ids=lambda metric: metric.name)
def test_a_weight_of_two_is_a_repeated_row(metric):
    labels, risks = durations(is_whole=True)
    timeline = Timeline.of(labels, None)
    counts = 1 + np.arange(len(labels)) % 2
    weighted = curves_of(labels, risks, timeline, counts.astype(float))
    repeated = curves_of(labels.repeat(counts), risks.repeat(counts), timeline)
    assert metric(weighted) == pytest.approx(metric(repeated))


@pytest.mark.parametrize("metric", [BRIER, CONCORDANCE], ids=lambda metric: metric.name)
def test_an_interval_is_as_wide_as_the_score_varies(metric):
    timeline = Timeline.of(durations()[0], None)
    draws = [curves_of(*durations(seed), timeline) for seed in range(100)]
    widths = [np.ptp(metric.interval(draw)) for draw in draws]
    assert 0.85 < np.mean(widths) / (2 * 1.96 * np.std(list(map(metric, draws)))) < 1.3


def test_coxs_loss_is_least_at_scikit_survivals_weights():
    labels, risks = durations(is_whole=True)
    x = np.column_stack([risks, np.random.default_rng(1).normal(size=len(risks))])
    best = CoxPHSurvivalAnalysis().fit(x, theirs(labels)).coef_
    loss = PartialLikelihood(x, labels, np.ones(len(x)))
    assert np.abs(loss(np.array([[*best, 0]]))[1]).max() < 1e-6
    assert np.abs(loss(np.array([[*best + 0.1, 0]]))[1]).max() > 1e-2


def test_a_curve_never_rises_and_its_mean_is_its_area():
    ours = curves_of(*durations())
    times = np.linspace(0, ours.timeline.horizon, 5001)
    survival = ours.timeline.curves(ours.outputs, times)
    assert np.diff(survival).max() < 1e-12
    np.testing.assert_allclose(ours.predicted, np.trapezoid(survival, times), rtol=0.01)
