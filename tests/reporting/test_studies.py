import numpy as np
import pytest

from tests.reporting.fitting import made_up_study
from trialbook.inspection.trials import parameter_importance
from trialbook.reporting.plots.study import (
    optimization_history,
    parameter_landscape,
    parameter_scores,
)
from trialbook.reporting.wording.trials import best_trial, narrow_spans, prospects


def first_axes(chart):
    return chart.figure().axes[0]


def points(axes, marker):
    """The ring around the best trial is larger than any other point."""
    (line,) = [line for line in axes.lines if line.get_marker() == marker and line.get_ms() < 10]
    return line.get_xydata().tolist()


def of_state(study, state):
    return [trial for trial in study.trials if trial.state == state]


def test_the_landscape_is_eta_by_depth_and_only_near_scores_share_a_colour():
    study = made_up_study()
    axes = first_axes(parameter_landscape(study))
    assert axes.get_xscale() == "log"
    for state, drawn in zip(("pruned", "complete"), axes.collections, strict=True):
        trials = of_state(study, state)
        expected = [[trial.sampled["eta"], trial.sampled["max_depth"]] for trial in trials]
        assert drawn.get_offsets().tolist() == expected
    second, worst = np.argsort([trial.score for trial in trials])[[-3, -1]]
    colours = axes.collections[1].get_facecolors()
    assert colours[second].tolist() != colours[worst].tolist()


def test_one_parameter_has_training_beside_validation_and_no_landscape():
    study = made_up_study()
    study.distributions = {"eta": study.distributions["eta"]}
    axes = first_axes(parameter_scores(study))
    complete = of_state(study, "complete")
    assert points(axes, "o") == [[trial.sampled["eta"], trial.score] for trial in complete]
    assert points(axes, "s") == [[trial.sampled["eta"], trial.training_loss] for trial in complete]
    assert parameter_landscape(study) is None


@pytest.mark.parametrize(("metric", "better"), [("log_loss", np.minimum), ("accuracy", np.maximum)])
def test_the_history_follows_the_best_complete_trial_and_marks_a_failure(metric, better):
    study = made_up_study(metric=metric)
    axes = first_axes(optimization_history(study))
    expected = better.accumulate([trial.score for trial in of_state(study, "complete")])
    np.testing.assert_allclose(axes.lines[0].get_ydata()[:-1], expected)
    assert [number for number, _ in points(axes, "^")] == [5]


@pytest.mark.parametrize("metric", ["log_loss", "accuracy"])
def test_only_the_parameter_that_sets_the_score_clearly_matters(metric):
    found = parameter_importance(made_up_study(80, metric))
    assert [importance.name for importance in found if importance.clear] == ["eta"]
    assert found[0].share > 0.4
    assert parameter_importance(made_up_study(2)) == []


def test_a_parameter_that_was_kept_narrow_gets_no_credit_for_it_and_is_told():
    study = made_up_study(40)
    for trial in study.trials:
        trial.sampled["lambda"] = 1 + trial.number % 2
    shares = {importance.name: importance.share for importance in parameter_importance(study)}
    assert shares["lambda"] < 0.1
    (sentence,) = narrow_spans(study)
    assert "kept lambda between 1 and 2 (of 0.01 to 10)" in sentence
    assert narrow_spans(made_up_study(40)) == []


def test_it_says_whether_more_trials_would_help():
    study = made_up_study(40)
    study.best = study.trials[0]
    study.best.score = 0.1  # the least that its loss can be
    assert "unlikely to help" in prospects(study)
    study.best = study.trials[-2]
    study.best.score = 0.05
    assert "may help: the last 20 trials still gained 50%" in prospects(study)
    assert best_trial(made_up_study(1)).startswith("Of 1 trial of")
