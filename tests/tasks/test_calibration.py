import threading

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.datasets import load_digits

from tests.support.fitting import complete, context_of, refit, trial
from tests.support.prediction_fixtures import decided
from trialbook.fitting.final_fit import FinalFitJob
from trialbook.fitting.fold_means import for_mean_of_folds
from trialbook.tasks.classification.metrics import METRICS
from trialbook.tasks.classification.probabilities import row_losses

LOG_LOSS = METRICS["log_loss"]


@pytest.mark.parametrize(
    ("classes", "sharpness", "shift"), [(2, 3, 0), (2, 0.3, 0), (2, 1, 1.5), (4, 3, 0), (4, 0.4, 0)]
)
def test_distorted_probabilities_are_mended_for_new_rows(
    classes, sharpness, shift, guessed, folded
):
    def distorted(p):
        return softmax(sharpness * np.log(p) + shift * np.eye(classes)[-1], axis=1)

    labels, p = guessed(2000, classes)
    decision = decided(folded(labels, distorted(p)), LOG_LOSS, None)
    labels, p = guessed(5000, classes, seed=1)
    mended = row_losses(labels, decision.calibrate(distorted(p))).mean()
    assert mended == pytest.approx(row_losses(labels, p).mean(), abs=0.005)
    assert mended < row_losses(labels, distorted(p)).mean() - 0.02


@pytest.mark.parametrize("classes", [2, 3])
def test_calibrated_probabilities_of_many_rows_are_left_alone(classes, guessed, folded):
    held = [folded(*guessed(3000, classes, seed)) for seed in range(20)]
    assert sum(bool(decided(each, LOG_LOSS, None).calibration) for each in held) <= 2


@pytest.mark.parametrize("classes", [2, 3])
def test_calibrated_probabilities_of_few_rows_lose_little(classes, guessed, folded):
    """Each parameter that is fitted on n rows is expected to cost 1 / 2n."""
    labels, p = guessed(20_000, classes, seed=99)
    decisions = [
        decided(folded(*guessed(200, classes, seed)), LOG_LOSS, None) for seed in range(40)
    ]
    losses = [row_losses(labels, decision.calibrate(p)).mean() for decision in decisions]
    assert np.mean(losses) - row_losses(labels, p).mean() < 1.5 / 200


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("rows", [60, 600])
@pytest.mark.parametrize("margin", [3, 20], ids=["unsure", "certain"])
def test_folds_without_a_mistake_earn_only_the_certainty_of_their_rows(
    classes, rows, margin, folded
):
    labels = np.arange(rows) % classes
    p = softmax(margin * np.eye(classes)[labels], axis=1)
    doubt = 1 - decided(folded(labels, p), LOG_LOSS, None).calibrate(p).max(axis=1)
    assert doubt.min() > 0.01 / rows
    assert doubt.max() < 1 / rows


def test_the_threshold_is_chosen_for_the_calibrated_probabilities(guessed, folded):
    labels, p = guessed(20_000)
    shifted = softmax(np.log(p) + np.array([0, 2]), axis=1)
    decision = decided(folded(labels, shifted), METRICS["accuracy"], 1)
    assert decision.threshold == pytest.approx(0.5, abs=0.08)


def test_a_mean_of_folds_is_made_as_sure_as_its_models():
    frame = load_digits(as_frame=True).frame
    context = context_of(frame[:900], test_data=frame[900:].sample(300, random_state=0))
    params = complete("xgboost", {"rounds": 15, "eta": 1.0, "colsample_bytree": 0.3})
    fit = FinalFitJob("xgboost", params, on_folds=True)(context, threading.Event())
    of_singles = context.task.choose_decision(trial(context, "xgboost", params)[1])
    of_mean = for_mean_of_folds(of_singles, [(fit, 1.0)], context)
    assert of_mean.calibration.sharpness > 1.05 * of_singles.metrics.get("calibration_sharpness", 1)
    single = refit(context, "xgboost", rounds=15)
    assert for_mean_of_folds(of_singles, [(single, 1.0)], context) == of_singles


def test_classes_that_are_far_apart_keep_their_boundary(folded):
    labels = np.arange(400) % 2
    p = softmax(np.where(labels[:, None], [0, 20], [30, 0]), axis=1)
    decision = decided(folded(labels, p), LOG_LOSS, None)
    nearer = softmax([[2, 0], [0, 2]], axis=1)
    assert decision.labels(decision.calibrate(nearer)).tolist() == [0, 1]
