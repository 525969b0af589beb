import numpy as np
import pytest
from scipy import stats

from trialbook.evaluation.paired import p_value, verdicts
from trialbook.selection.leaderboard import rank
from trialbook.tasks.classification.metrics import METRICS
from trialbook.tasks.regression.forecast import MASE

WOBBLE = np.array([1, -1, 0.5, -0.5, 0, 1, -1, 0.5, -0.5, 0]) / 100


def board(metric="accuracy", by_chance=None, **means):
    scores = {
        name: (mean + np.roll(WOBBLE, at)).tolist() for at, (name, mean) in enumerate(means.items())
    }
    return rank(scores, METRICS[metric], 0.25, by_chance or scores["baseline"])


def standings(found):
    return [(each.family, each.verdict) for each in found.standings]


def test_without_overlap_the_test_is_students_and_overlap_weakens_it():
    first, second = np.random.default_rng(0).normal([[0], [1]], size=(2, 10))
    paired = stats.ttest_rel(first, second)
    assert p_value(first, second, 1e-12) == pytest.approx(paired.pvalue)
    corrected = 2 * stats.t.sf(abs(paired.statistic) / np.sqrt(1 + 10 * 0.25), 9)
    assert p_value(first, second, 0.25) == pytest.approx(corrected)


def test_folds_where_a_metric_is_undefined_are_passed_over():
    assert p_value([1, 2, 4, np.nan], [0, 0, 0, 0], 0.25) == p_value([1, 2, 4], [0, 0, 0], 0.25)
    assert p_value([1, np.nan], [0, 0], 0.25) == 1


def test_more_rivals_need_more_evidence():
    two = {"a": WOBBLE * 0, "b": WOBBLE + 0.012}
    assert verdicts(two, 0.25)["b"] == "worse"
    rivals = {name: np.roll(WOBBLE, at) * 5 + 0.005 for at, name in enumerate("cde")}
    assert verdicts(two | rivals, 0.25)["b"] == "tied"


def test_of_equals_the_simpler_is_best():
    assert verdicts({"simple": WOBBLE, "complex": WOBBLE}, 0.25) == {
        "simple": "best",
        "complex": "tied",
    }


def test_a_clear_winner_is_said_to_be_one():
    found = board(baseline=0.5, logistic=0.7, xgboost=0.9)
    assert standings(found) == [("xgboost", "best"), ("logistic", "worse"), ("baseline", "worse")]
    assert "by more than chance explains" in found.conclusion
    assert not found.warnings
    assert found.standings[0].low < 0.9 < found.standings[0].high


def test_a_lower_loss_is_better_and_a_simpler_tie_is_recommended():
    found = board("log_loss", baseline=0.7, logistic=0.302, forest=0.301, xgboost=0.3)
    assert [verdict for _, verdict in standings(found)] == ["best", "tied", "tied", "worse"]
    assert "cannot tell it from logistic or forest" in found.conclusion
    assert "logistic, which is simpler, is as good" in found.conclusion


def test_the_simplest_that_is_also_best_is_recommended():
    assert "the simplest of them" in board(baseline=0.5, logistic=0.9, xgboost=0.899).conclusion


@pytest.mark.parametrize(("score", "verdict"), [(0.505, "tied"), (0.4, "best")])
def test_a_winner_that_does_not_beat_the_baseline_is_called_out(score, verdict):
    found = board(baseline=0.5, logistic=score)
    assert dict(standings(found))["baseline"] == verdict
    assert [warning.code for warning in found.warnings] == ["no_skill"]
    assert found.conclusion.startswith("No model beats the baseline")


def test_a_macro_f1_that_guessing_reaches_does_not_beat_the_baseline():
    found = board("f1_macro", by_chance=[0.5] * 10, baseline=0.33, forest=0.5)
    assert standings(found) == [("forest", "best"), ("baseline", "tied")]
    assert found.warnings


def test_an_erratic_winner_does_not_hide_that_a_steady_model_beats_the_baseline():
    scores = {"baseline": [0.5] * 10, "logistic": WOBBLE + 0.6, "xgboost": WOBBLE * 20 + 0.61}
    assert not rank(scores, METRICS["accuracy"], 0.25, scores["baseline"]).warnings


def test_a_tie_without_power_recommends_nothing():
    erratic = [0.2] * 9 + [5.9]
    scores = {"baseline": [0.693] * 10, "logistic": erratic, "xgboost": WOBBLE + 0.189}
    found = rank(scores, METRICS["log_loss"], 0.25, scores["baseline"])
    assert dict(standings(found))["logistic"] == "tied"
    assert found.recommended == "xgboost"
    assert "is as good" not in found.conclusion


def test_among_close_ties_the_blend_is_best():
    found = board("log_loss", baseline=0.7, svm=0.3, blend=0.303)
    assert (standings(found)[0], found.recommended) == (("blend", "best"), "svm")


def test_a_trusted_blend_is_chosen_over_a_luckier_family_and_judged_by_itself():
    scores = {
        "baseline": [1.0, 1.0, 1.0, 1.0, 1.0],
        "mlp": [0.50, 0.52, 0.48, 0.51, 0.49],
        "blend": [0.3, 1.3, 0.4, 1.2, 0.5],
    }
    assert rank(scores, MASE, 0, scores["baseline"]).standings[0].family == "mlp"
    board = rank(scores, MASE, 0, scores["baseline"], trusts_blend=True)
    assert board.standings[0].family == "blend"
    assert [notice.code for notice in board.warnings] == ["no_skill"]
