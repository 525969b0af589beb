import pytest

import trialbook
from tests.support.orders import all_runs, children, codes, orders, scores

TRIALS = 14


def space(trial):
    """Wide enough that some trials are hopeless, and with one that fails."""
    C = trial.suggest_float("C", 1e-6, 100, log=True)
    if trial.number == 2:
        raise RuntimeError("no luck")
    return {"C": C}


def search(seed=0):
    return trialbook.search("logistic", space=space, trials=TRIALS, seed=seed, plots=False)


@pytest.fixture(scope="module")
def study(working_in, tmp_path_factory):
    with working_in(tmp_path_factory.mktemp("search")) as client:
        result = search()
        return result, client.get_run(result.run_id), children(client, result.run_id), client


def in_state(trials, state):
    found = [run for run in trials if run.data.tags["trial.state"] == state]
    assert found
    return found


def test_every_trial_is_a_child_run(study):
    result, parent, trials, _ = study
    assert [int(run.data.tags["trial.number"]) for run in trials] == list(range(TRIALS))
    assert result.trials == {state: len(in_state(trials, state)) for state in result.trials}
    assert (parent.data.tags["trialbook.kind"], parent.info.status) == ("study", "FINISHED")
    for number, run in enumerate(trials):
        assert run.info.run_name == f"logistic trial {number}"
        assert run.data.tags["trialbook.kind"] == "trial"
        assert 1e-6 <= float(run.data.params["C"]) <= 100
        assert not [name for name in run.data.metrics if name.startswith("test_")]


def test_a_complete_trial_has_its_scores_by_fold(study):
    *_, trials, client = study
    for run in in_state(trials, "complete"):
        folds = [m.value for m in client.get_metric_history(run.info.run_id, "fold_log_loss")]
        assert run.data.metrics["cv_log_loss"] == pytest.approx(sum(folds) / len(folds))
        assert run.data.metrics.keys() >= {"cv_accuracy", "fit_seconds"}


def test_a_pruned_trial_has_no_cross_validated_score(study):
    for run in in_state(study[2], "pruned"):
        assert run.info.status == "FINISHED"
        assert "fold_log_loss" in run.data.metrics
        assert run.data.metrics["estimated_log_loss"] > 0
        assert not [name for name in run.data.metrics if name.startswith("cv_")]


def test_a_failed_trial_keeps_its_reason_and_the_study_goes_on(study):
    result, _, trials, _ = study
    (failed,) = in_state(trials, "failed")
    assert (failed.data.tags["trial.number"], failed.info.status) == ("2", "FAILED")
    assert "no luck" in failed.data.tags["trial.reason"]
    assert "trials_failed" in codes(result)


def test_the_parent_holds_the_best_trial_refitted(study, store):
    result, parent, trials, _ = study
    best = min(in_state(trials, "complete"), key=lambda run: run.data.metrics["cv_log_loss"])
    assert parent.data.params["C"] == parent.data.tags["best.C"] == best.data.params["C"]
    assert parent.data.metrics["cv_log_loss"] == best.data.metrics["cv_log_loss"]
    # With a coverage, train runs the folds too, and so has the same calibration.
    alone = trialbook.train("logistic", params=result.params, seed=0, coverage=0.9, plots=False)
    assert parent.data.metrics["test_log_loss"] == pytest.approx(
        alone.metrics["test_log_loss"], rel=0.01
    )


def test_the_same_seed_gives_the_same_study(study, store):
    def course(trials):
        return [(run.data.params["C"], run.data.tags["trial.state"]) for run in trials]

    result, _, trials, _ = study
    again, other = search(), search(seed=1)
    assert course(children(store, again.run_id)) == course(trials)
    assert scores(again) == scores(result)
    assert course(children(store, other.run_id)) != course(trials)


def test_vary_leaves_the_other_parameters_alone(store):
    result = trialbook.search("gd", orders(), vary="l2", epochs=20, trials=4, plots=False)
    params = [run.data.params for run in children(store, result.run_id)]
    assert [name for name in params[0] if len({each[name] for each in params}) > 1] == ["l2"]
    assert params[0]["epochs"] == "20"


def test_a_study_whose_trials_all_fail_says_why(store):
    with pytest.raises(ValueError, match=r"No trial succeeded.*C=-1"):
        trialbook.search("logistic", space=lambda trial: {"C": -1}, trials=2, plots=False)
    assert [run.info.status for run in all_runs(store)] == ["FAILED"] * 3
