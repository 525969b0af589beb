from types import SimpleNamespace

import numpy as np
import pytest

from trialbook.fitting.dataset import prepare_dataset
from trialbook.problems.series.metrics import MASE
from trialbook.reporting.wording.leaderboard import conclusion_of, skill_warnings
from trialbook.selection.leaderboard import rank
from trialbook.settings import Settings
from trialbook.tasks.classification.metrics import METRICS
from trialbook.tasks.regression.metrics import REGRESSION_METRICS
from trialbook.verdicts.folds import FoldScores

WOBBLE = np.array([1, -1, 0.5, -0.5, 0, 1, -1, 0.5, -0.5, 0]) / 100


def ranked(scores, metric, by_chance=None, held_share=0.25, **options):
    folds = {name: FoldScores(list(values)) for name, values in scores.items()}
    chance = FoldScores(by_chance) if by_chance else folds["baseline"]
    return rank(folds, metric, held_share, chance, **options)


def board_of(metric="accuracy", by_chance=None, **means):
    scores = {name: mean + np.roll(WOBBLE, at) for at, (name, mean) in enumerate(means.items())}
    return ranked(scores, METRICS[metric], by_chance)


def model(family):
    dataset = prepare_dataset(None, Settings())
    return SimpleNamespace(
        family=family, dataset=dataset, task=dataset.task, is_plainly_better=True
    )


def conclusion(board):
    return conclusion_of(board, model(board.best))


def test_a_clear_winner_is_said_to_be_one():
    board = board_of(baseline=0.5, logistic=0.7, xgboost=0.9)
    assert board.verdicts == {"xgboost": "best", "logistic": "worse", "baseline": "worse"}
    assert conclusion(board).startswith("The chosen model is xgboost: it has the best")
    assert not skill_warnings(board, model("xgboost"))
    assert board.standings[0].low < 0.9 < board.standings[0].high


def test_a_lower_loss_is_better_and_a_simpler_tie_is_recommended():
    board = board_of("log_loss", baseline=0.7, logistic=0.302, forest=0.301, xgboost=0.3)
    assert list(board.verdicts.values()) == ["best", "tied", "tied", "worse"]
    assert "Tied with it are forest and logistic" in conclusion(board)
    assert board.recommended == "logistic"
    assert conclusion_of(board, model("logistic")).startswith("The chosen model is logistic")


def test_of_equals_the_simpler_is_best():
    scores = {"baseline": WOBBLE + 0.7, "simple": WOBBLE + 0.3, "complex": WOBBLE + 0.3}
    verdicts = ranked(scores, METRICS["log_loss"]).verdicts
    assert (verdicts["simple"], verdicts["complex"]) == ("best", "tied")


@pytest.mark.parametrize(("score", "verdict"), [(0.505, "tied"), (0.4, "best")])
def test_a_winner_that_does_not_beat_the_baseline_is_called_out(score, verdict):
    board = board_of(baseline=0.5, logistic=score)
    assert board.verdicts["baseline"] == verdict
    assert [notice.code for notice in skill_warnings(board, model(board.best))] == ["no_skill"]
    assert conclusion(board).startswith("No model is shown to beat the baseline")


def test_a_macro_f1_that_guessing_reaches_does_not_beat_the_baseline():
    board = board_of("f1_macro", by_chance=[0.5] * 10, baseline=0.33, forest=0.5)
    assert board.verdicts == {"forest": "best", "baseline": "unclear"}


def test_an_erratic_winner_does_not_hide_that_a_steady_model_beats_the_baseline():
    scores = {"baseline": [0.5] * 10, "logistic": WOBBLE + 0.6, "xgboost": WOBBLE * 20 + 0.61}
    assert ranked(scores, METRICS["accuracy"]).beats_baseline


def test_an_erratic_family_is_unclear_and_is_not_recommended():
    scores = {"baseline": [0.693] * 10, "logistic": [0.2] * 9 + [3.9], "xgboost": WOBBLE + 0.189}
    board = ranked(scores, METRICS["log_loss"])
    assert board.verdicts["logistic"] == "unclear"
    assert board.recommended == "xgboost"
    # The gap is 0.381, and its interval reaches 1.57 to each side: (1.57 / 0.381)² is 17.
    assert "unclear whether logistic is worse than xgboost: about 17 times" in conclusion(board)


def test_an_erratic_family_far_behind_a_worse_one_is_worse():
    scores = {"baseline": [0.693] * 10, "logistic": [0.2] * 9 + [3.9]}
    scores |= {"forest": np.roll(WOBBLE, 1) + 0.3, "xgboost": WOBBLE + 0.189}
    verdicts = ranked(scores, METRICS["log_loss"]).verdicts
    assert verdicts["forest"] == verdicts["logistic"] == "worse"


def test_a_lead_in_log_loss_alone_is_named_so():
    board = board_of("log_loss", baseline=0.69, logistic=0.4)
    chosen = model("logistic")
    assert conclusion_of(board, chosen).endswith("and beats the baseline.")
    chosen.is_plainly_better = False
    assert conclusion_of(board, chosen).endswith("and beats the baseline in log loss.")


def test_half_as_much_error_again_in_every_period_is_worse():
    """These are RMSEs on the forward folds of bike_hourly.csv."""
    scores = {
        "baseline": [169, 164, 138, 123, 230],
        "linear": [143, 228, 140, 126, 208],
        "gd": [142, 228, 140, 125, 208],
        "svm": [147, 135, 120, 99, 174],
        "forest": [116, 50, 78, 83, 118],
        "mlp": [98, 83, 57, 69, 95],
        "lightgbm": [99, 53, 53, 61, 96],
        "xgboost": [85, 57, 54, 60, 105],
    }
    verdicts = ranked(scores, REGRESSION_METRICS["rmse"], held_share=0).verdicts
    worse = {name for name, verdict in verdicts.items() if verdict == "worse"}
    assert worse == {"baseline", "linear", "gd", "svm"}


def test_a_family_behind_the_beaten_baseline_is_worse_however_erratic():
    scores = {
        "baseline": 165 + 100 * WOBBLE,
        "linear": [80] * 9 + [970],
        "xgboost": 75 - 100 * WOBBLE,
    }
    assert ranked(scores, REGRESSION_METRICS["rmse"]).verdicts["linear"] == "worse"


def test_among_close_ties_the_blend_is_best():
    board = board_of("log_loss", baseline=0.7, svm=0.3, blend=0.303)
    assert (board.best, board.recommended) == ("blend", "svm")
    assert conclusion(board).startswith(
        "The chosen model is blend: it beats the baseline, no family has a clearly"
    )


def test_a_trusted_blend_is_chosen_over_a_luckier_family_and_judged_by_itself():
    scores = {
        "baseline": [1.0, 1.0, 1.0, 1.0, 1.0],
        "mlp": [0.50, 0.52, 0.48, 0.51, 0.49],
        "blend": [0.3, 1.3, 0.4, 1.2, 0.5],
    }
    assert ranked(scores, MASE, held_share=0).best == "mlp"
    board = ranked(scores, MASE, held_share=0, trusts_blend=True)
    assert board.best == "blend"
    assert not board.beats_baseline
