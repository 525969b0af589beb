import json
import os
import signal
import subprocess
import sys

import optuna
import pytest
from sklearn.datasets import load_iris

import trialbook
from benchmarks.durability.study_audit import Audit
from tests.durability.quick import OPTIONS, bayes, search


def params_of(audit):
    return [trial.params for trial in audit.trials().values()]


def test_a_resumed_search_goes_on_as_if_it_had_never_stopped(audit, store, tmp_path):
    first = search(trials=8)
    assert audit.finished() == 8
    second = search(trials=12)
    assert second.run_id == first.run_id
    assert sum(second.trials.values()) == 12
    assert not audit.faults(12)

    search(trials=12, study="whole")
    assert params_of(audit) == params_of(Audit.of_folder(tmp_path, "whole"))
    best = optuna.load_study(study_name="s", storage=audit.optuna).best_trial
    run = store.get_run(first.run_id)
    assert run.data.tags["best.trial"] == str(best.number)
    assert run.data.metrics["cv_log_loss"] == best.value

    again = search(trials=12)
    assert (again.run_id, again.model_uri) == (second.run_id, second.model_uri)
    assert not audit.faults(12)


def test_a_resumed_boosting_search_keeps_eta_to_the_same_windows(audit, tmp_path):
    search("xgboost", trials=6)
    search("xgboost", trials=9)
    search("xgboost", trials=9, study="whole")
    assert params_of(audit) == params_of(Audit.of_folder(tmp_path, "whole"))


def test_a_resumed_comparison_keeps_its_runs(audit):
    first = trialbook.compare(families=["logistic", "svm"], trials=2, **OPTIONS)
    audit.finished()
    second = trialbook.compare(families=["svm", "logistic"], trials=4, **OPTIONS)
    assert second.run_id == first.run_id
    run_ids = [
        {row["family"]: row["run_id"] for row in each.leaderboard} for each in (first, second)
    ]
    assert run_ids[0] == run_ids[1]
    assert not audit.faults(8)
    with pytest.raises(ValueError, match=r"families was \['logistic', 'svm'\] and is now \['svm"):
        trialbook.compare(families=["svm"], **OPTIONS)


def flowers():
    frame = load_iris(as_frame=True).frame
    return frame.assign(wide=frame["sepal width (cm)"] > 3)


@pytest.fixture(scope="module")
def started(working_in, tmp_path_factory):
    folder = tmp_path_factory.mktemp("started")
    with working_in(folder):
        search(table=flowers(), target="target", trials=2)
    return folder


@pytest.mark.parametrize(
    ("change", "difference"),
    [
        ({"table": flowers().replace(5.1, 5.2)}, "the table's digest was"),
        ({"target": "wide"}, "--target was target and is now wide"),
        ({"drop": ["wide"]}, "the list of features was"),
        ({"test_size": 0.2}, "--test-size was 0.3 and is now 0.2"),
        ({"seed": 1}, "--seed was 42 and is now 1"),
        ({"folds": 3}, "--folds was 2 and is now 3"),
        ({"metric": "accuracy"}, "--metric was log_loss and is now accuracy"),
        ({"vary": ["l1_ratio"]}, "the space of logistic was"),
        ({"max_iter": 50}, "what is fixed in logistic was"),
        ({"family": "svm"}, "the command was logistic and is now svm"),
    ],
)
def test_resuming_with_other_settings_is_refused_with_what_differs(
    started, monkeypatch, change, difference
):
    audit = Audit.of_folder(started, "s")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", audit.tracking_uri)
    journal = audit.storage.read_bytes()
    with pytest.raises(ValueError, match="cannot be resumed") as refusal:
        search(**{"table": flowers(), "target": "target", "trials": 4} | change)
    assert difference in str(refusal.value)
    assert audit.storage.read_bytes() == journal
    assert not audit.faults(2)


def test_resuming_with_another_function_is_refused(audit):
    search(space=lambda trial: {"C": trial.suggest_float("C", 0.1, 10)}, trials=2)
    with pytest.raises(ValueError, match=r"high=10\.0.* and is now .*high=20\.0"):
        search(space=lambda trial: {"C": trial.suggest_float("C", 0.1, 20)}, trials=4)
    assert not audit.faults(2)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_kills_the_run_and_the_same_call_finishes_it(audit, number):
    def interrupting(trial):
        if trial.number == 3:
            os.kill(os.getpid(), number)
            os.kill(os.getpid(), signal.SIGTERM)  # as `mlflow run` adds to Ctrl-C
        return bayes(trial)

    handler = signal.getsignal(number)
    with pytest.raises(
        KeyboardInterrupt, match=r"best single trial so far is custom trial \d"
    ) as stop:
        search(interrupting, trials=6)
    assert stop.value.status == 128 + number
    assert signal.getsignal(number) is handler
    (run,) = audit.runs("study")
    assert run.info.status == "KILLED"
    assert 3 <= audit.finished() <= 4
    assert "RUNNING" not in {trial.state.name for trial in audit.trials().values()}

    assert search(bayes, trials=6).run_id == run.info.run_id
    assert audit.runs("study")[0].info.status == "FINISHED"
    assert not audit.faults(6)


def test_an_unnamed_study_says_how_to_resume_it(store, capsys):
    first = search(study=None, trials=2)
    assert f"study={first.study!r}" in capsys.readouterr().err
    assert search(study=first.study, trials=3).run_id == first.run_id


def test_the_audit_sees_damage_and_a_resume_repairs_it(audit, store):
    study = search(trials=4).run_id
    lost, doubled, *_ = audit.runs("trial")
    store.delete_tag(lost.info.run_id, "mlflow.parentRunId")
    store.create_run("0", tags={k: v for k, v in doubled.data.tags.items() if "runName" not in k})
    store.update_run(study, status="RUNNING")
    assert audit.faults(4) == {"lost": 1, "doubled": 1, "stuck": 2}
    search(trials=4)
    assert not audit.faults(4)


def test_optunas_command_line_opens_the_journal(started):
    audit = Audit.of_folder(started, "s")
    flags = ["--study-name", "s", "--storage", audit.storage, "--format", "json"]
    program = [sys.executable, "-c", "import optuna.cli; optuna.cli.main()"]
    listed = subprocess.run([*program, "trials", *flags], capture_output=True, check=True)
    assert [trial["params"] for trial in json.loads(listed.stdout)] == params_of(audit)
