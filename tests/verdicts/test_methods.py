"""Each test against SciPy's, or against its formula."""

import numpy as np
import pytest
from scipy import stats

from trialbook.tasks.predictions import Predictions
from trialbook.tasks.regression.metrics import BIAS, REGRESSION_METRICS
from trialbook.verdicts.difference import Difference
from trialbook.verdicts.estimate import Estimate
from trialbook.verdicts.folds import FoldScores, difference_on_folds
from trialbook.verdicts.ranking import verdicts_against_best
from trialbook.verdicts.rows import Related, difference_on_rows, score_on_rows

MAE = REGRESSION_METRICS["mae"]


def off_by(errors):
    return Predictions(np.zeros(len(errors)), errors[:, None], errors)


def mean_of(values):
    return Estimate(values.mean(), stats.sem(values) ** 2, len(values) - 1)


def behind(gap, standard_error):
    return Difference(MAE, 1, 1 + gap, Estimate(gap, standard_error**2, 1000), "folds", 5)


def test_the_difference_of_two_estimates_has_welchs_p_value():
    random = np.random.default_rng(0)
    first, second = random.normal(0, 1, 12), random.normal(1, 3, 40)
    welch = stats.ttest_ind(first, second, equal_var=False)
    assert mean_of(first).minus(mean_of(second)).p_value == pytest.approx(welch.pvalue)


def test_on_rows_the_test_is_students_paired_one():
    first, second = np.random.default_rng(0).uniform([[1], [1.1]], 3, size=(2, 300))
    difference = difference_on_rows(MAE, off_by(first), off_by(second))
    paired = stats.ttest_rel(second, first)
    assert difference.gap.p_value == pytest.approx(paired.pvalue)
    assert (difference.low, difference.high) == pytest.approx(paired.confidence_interval())


def test_copies_in_a_group_count_once():
    errors = np.random.default_rng(0).normal(size=50)
    copies = np.arange(50).repeat(10)
    grouped = score_on_rows(BIAS, off_by(errors[copies]), Related(groups=copies))
    assert grouped.variance == pytest.approx(stats.sem(errors) ** 2)


def test_periods_that_differ_count_as_six_values():
    levels = np.array([1, -2, 0.5, 3, -1, 0])
    errors = levels.repeat(500) + np.random.default_rng(0).normal(0, 0.01, 3000)
    estimate = score_on_rows(BIAS, off_by(errors), Related(times=np.arange(3000)))
    assert estimate.half_width == pytest.approx(stats.t.ppf(0.975, 5) * stats.sem(levels), rel=0.02)


def test_on_folds_the_test_is_nadeau_and_bengios():
    first, second = np.random.default_rng(0).normal([[5], [6]], size=(2, 10))
    difference = difference_on_folds(MAE, FoldScores(first), FoldScores(second), 0.25)
    t = abs(stats.ttest_rel(first, second).statistic) / np.sqrt(1 + 10 * 0.25)
    assert difference.gap.p_value == pytest.approx(2 * stats.t.sf(t, 9))


def test_folds_where_a_metric_is_undefined_are_passed_over():
    def gap(first):
        return difference_on_folds(MAE, FoldScores(first), FoldScores([0] * len(first)), 0.25)

    assert gap([1, 2, 4, np.nan]).gap == gap([1, 2, 4]).gap
    assert gap([1, np.nan]) is None


def test_the_rows_give_two_folds_power():
    errors = np.random.default_rng(0).normal(size=(2, 2, 400))
    good = FoldScores.of(MAE, [off_by(fold) for fold in errors[0]])
    poor = FoldScores.of(MAE, [off_by(1.5 * fold) for fold in errors[1]])
    assert difference_on_folds(MAE, good, poor, 1).verdict == "a_better"
    without_rows = [FoldScores(each.scores) for each in (good, poor)]
    assert difference_on_folds(MAE, *without_rows, 1).verdict == "unclear"


@pytest.mark.parametrize(
    ("gap", "standard_error", "verdict"),
    [(0.02, 0.02, "tied"), (0.02, 0.1, "unclear"), (0.5, 0.3, "unclear"), (0.5, 0.1, "a_better")],
)
def test_a_tie_is_a_gap_that_is_shown_to_be_small(gap, standard_error, verdict):
    assert behind(gap, standard_error).verdict == verdict


def test_holms_rule_asks_more_of_a_gap_among_more_rivals():
    gaps = {"b": behind(0.22, 0.1)}
    assert verdicts_against_best(gaps)["b"] == "worse"
    assert verdicts_against_best(gaps | {"c": behind(0.1, 0.1)})["b"] == "unclear"
    assert verdicts_against_best(gaps | {"c": behind(0.9, 0.1)})["b"] == "worse"
