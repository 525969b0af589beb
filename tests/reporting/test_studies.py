import numpy as np
import pytest

from tests.reporting.fitting import made_up_study
from trialbook.reporting.plots.history import optimization_history
from trialbook.reporting.plots.landscape import parameter_landscape
from trialbook.reporting.plots.parameter_scores import parameter_scores


def points(axes, marker):
    (line,) = (
        each
        for each in axes.lines
        if each.get_marker() == marker and (marker != "o" or each.get_markersize() < 10)
    )
    return line.get_xydata().tolist()


def of_state(study, state):
    return [trial for trial in study.trials if trial.state == state]


def test_the_landscape_is_eta_by_depth_with_pruned_trials_crossed():
    study = made_up_study()
    (axes,) = parameter_landscape(study).axes
    assert (axes.get_xlabel(), axes.get_xscale(), axes.get_ylabel()) == ("eta", "log", "max_depth")
    for state, marker in (("pruned", "x"), ("complete", "o")):
        expected = [[t.sampled["eta"], t.sampled["max_depth"]] for t in of_state(study, state)]
        assert points(axes, marker) == expected


def test_one_parameter_has_training_beside_validation_and_no_landscape():
    study = made_up_study()
    study.distributions = {"eta": study.distributions["eta"]}
    (axes,), complete = parameter_scores(study).axes, of_state(study, "complete")
    assert points(axes, "o") == [[t.sampled["eta"], t.score] for t in complete]
    assert points(axes, "s") == [[t.sampled["eta"], t.training_loss] for t in complete]
    assert parameter_landscape(study) is None


@pytest.mark.parametrize(("metric", "better"), [("log_loss", np.minimum), ("accuracy", np.maximum)])
def test_the_history_follows_the_best_complete_trial_and_marks_a_failure(metric, better):
    study = made_up_study(metric=metric)
    (axes,) = optimization_history(study).axes
    expected = better.accumulate([trial.score for trial in of_state(study, "complete")])
    np.testing.assert_allclose(axes.lines[0].get_ydata()[:-1], expected)
    assert [number for number, _ in points(axes, "^")] == [5]
