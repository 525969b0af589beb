import json
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.durability.quick import search
from trialbook.tracking.messages import RunData, TrialRun
from trialbook.tracking.store import create_sqlite_store
from trialbook.tracking.trial_runs import TrialRuns


def trial_run(number, failed=False):
    content = RunData(
        {"C": 0.1, "odd (name)": "München'; --"},
        {"cv_log_loss": 0.25, "undefined": float("nan")},
        {"fold_log_loss": {0: 0.5, 1: 0.125, 2: float("inf")}},
        {"trial.number": number},
    )
    return TrialRun(number, f"trial {number}", failed, 1_700_000_000.5, 2.0, content)


def children(store, study):
    return store.search_runs(["0"], f"tags.`mlflow.parentRunId` = '{study.run_id}'")


@pytest.mark.parametrize(("failed", "status"), [(False, "FINISHED"), (True, "FAILED")])
def test_a_trials_run_has_its_own_times_and_values(store, failed, status):
    study = store.create_run("0").info
    with closing(TrialRuns(store, study, {"mlflow.user": "someone"})) as writer:
        writer.log([trial_run(7, failed)], False)
    (run,) = children(store, study)
    assert (run.info.status, run.info.end_time - run.info.start_time) == (status, 2000)
    assert run.data.metrics == {"cv_log_loss": 0.25, "fold_log_loss": 0.125}
    assert run.data.params == {"C": "0.1", "odd _name_": "München'; --"}


def test_a_run_that_the_user_deleted_stays_deleted(store):
    study = store.create_run("0").info
    with closing(TrialRuns(store, study, {})) as writer:
        writer.log([trial_run(0)], False)
        store.delete_run(children(store, study)[0].info.run_id)
        writer.log([trial_run(0), trial_run(1)], True)
    assert [run.data.tags["trial.number"] for run in children(store, study)] == ["1"]


def test_logging_again_leaves_one_finished_run_for_each_trial(store):
    study = store.create_run("0").info

    def half_written(number):
        store.create_run("0", tags={"mlflow.parentRunId": study.run_id, "trial.number": number})

    with closing(TrialRuns(store, study, {})) as writer:
        writer.log([trial_run(0)], False)
        for number in "011":
            half_written(number)
        writer.log([trial_run(number) for number in range(3)], True)
    runs = children(store, study)
    assert sorted(run.data.tags["trial.number"] for run in runs) == ["0", "1", "2"]
    assert {(run.info.status, run.data.params["C"]) for run in runs} == {("FINISHED", "0.1")}


def test_a_run_that_a_dead_process_started_late_is_removed(store):
    study = store.create_run("0").info
    with closing(TrialRuns(store, study, {})) as writer:
        writer.log([trial_run(0)], True)
        store.create_run("0", tags={"mlflow.parentRunId": study.run_id, "trial.number": "0"})
    assert [run.info.status for run in children(store, study)] == ["FINISHED"]


def test_an_empty_store_is_built_once_and_then_copied(tmp_path, monkeypatch, empty_store):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    create_sqlite_store(tmp_path / "built.db")
    monkeypatch.delattr("trialbook.tracking.store.subprocess")
    create_sqlite_store(tmp_path / "copied.db")
    assert (tmp_path / "copied.db").read_bytes() == (tmp_path / "built.db").read_bytes()
    assert sorted(each.name for each in tmp_path.iterdir()) == ["built.db", "cache", "copied.db"]


@pytest.mark.parametrize("scheme", ["http", "postgresql+psycopg2"])
def test_an_absent_store_is_refused_without_its_password(
    audit, monkeypatch, capfd, closed_port, scheme
):
    with monkeypatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", f"{scheme}://team:hunter2@127.0.0.1:{closed_port}/x")
        with pytest.raises(
            ValueError, match=r"Connection refused.* Check MLFLOW_TRACKING_URI"
        ) as error:
            search(trials=2)
    assert "hunter2" not in f"{error.value} {capfd.readouterr()}"
    assert "team:***@" in str(error.value)
    audit.finished()
    search(trials=3)
    assert not audit.faults(3)


class Refusing(BaseHTTPRequestHandler):
    """A server that lists one experiment, and refuses all else for good."""

    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        experiment = {"experiment_id": "0", "name": "Default", "lifecycle_stage": "active"}
        listing = "experiments/search" in self.path
        refusal = {"error_code": "INVALID_PARAMETER_VALUE", "message": "the quota is spent"}
        self.send_response(200 if listing else 400)
        self.end_headers()
        self.wfile.write(json.dumps({"experiments": [experiment]} if listing else refusal).encode())

    do_POST = do_GET


def test_a_servers_refusal_is_quoted_and_not_waited_on(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    with HTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{server.server_port}")
        with pytest.raises(ValueError, match=r"the quota is spent\. Mend that"):
            search(trials=2)
        server.shutdown()
    assert "is away" not in capfd.readouterr().err
