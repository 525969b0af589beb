"""PostgreSQL, an MLflow server on it that proxies artifacts, and Dask."""

import os

import pytest
from sklearn.datasets import load_iris

import trialbook
from benchmarks.durability import faults, services
from benchmarks.durability.study_audit import Audit
from tests.durability.quick import bayes, search
from tests.durability.study_stores import process, run_one, states

pytestmark = pytest.mark.skipif(
    not services.postgres_programs() and not os.environ.get("CI"),
    reason="PostgreSQL is not installed",
)


@pytest.fixture(scope="module")
def databases():
    with services.postgres("optuna", "mlflow", "locks") as urls:
        yield urls


@pytest.fixture(scope="module")
def server(databases, tmp_path_factory):
    with services.mlflow_server(tmp_path_factory.mktemp("server"), databases[1]) as started:
        yield started


def with_password(server):
    return server.url.replace("://", f"://team:{services.PASSWORD}@")


def test_a_study_outlives_its_worker_and_its_server(databases, server, tmp_path, monkeypatch):
    audit = Audit("team", databases[0], with_password(server))
    assert not faults.team(tmp_path, audit, server, 30)
    assert not list((tmp_path / "driver").iterdir())

    monkeypatch.setenv("MLFLOW_TRACKING_URI", audit.tracking_uri)
    (run,) = audit.runs("study")
    assert run.info.artifact_uri.startswith("mlflow-artifacts:")
    rows = load_iris(as_frame=True).data.set_axis(trialbook.load_table().frame.columns[:4], axis=1)
    assert len(trialbook.predict(run.data.tags["trialbook.model_uri"], rows)) == 150

    files = [tmp_path / "output.txt", *server.folder.rglob("*")]
    assert any(file.name == "run.json" for file in files)
    everything = [file.read_text(errors="replace") for file in files if file.is_file()]
    everything += [str(audit.runs()), str(audit.trials())]
    assert not any(services.PASSWORD in text for text in everything)


def test_trials_that_a_hung_server_missed_are_logged_on_resume(
    databases, server, tmp_path, monkeypatch
):
    audit = Audit("s", databases[0], server.url)
    monkeypatch.chdir(tmp_path)
    server.wait_until_up()
    monkeypatch.setenv("MLFLOW_TRACKING_URI", server.url)

    def logged():
        runs = [run for run in audit.runs("trial") if "smoothing" in run.data.params]
        return sum(run.info.status == "FINISHED" for run in runs)

    hung = []

    def function(trial):
        if trial.number == 2 and not hung:
            hung.append(True)  # a resume calls this again, to check its space
            server.until(lambda: logged() == 2)
            patch.setattr("trialbook.tracking.tracker._PATIENCE_SECONDS", 1)
            patch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "1")
            for each in server.children():
                each.suspend()
        return bayes(trial)

    with (
        monkeypatch.context() as patch,
        pytest.raises(ValueError, match="when the study is resumed"),
    ):
        search(function, trials=6, storage=audit.storage)
    assert audit.finished() == 6
    for each in server.children():
        each.resume()
    assert audit.faults(6)["lost"] >= 4
    search(bayes, trials=6, storage=audit.storage)
    assert not audit.faults(6)


def test_postgresql_tells_a_live_process_from_one_that_is_cut_off(databases, tmp_path):
    url = databases[2]

    def be_cut_off():
        with process(tmp_path, url) as study_store:
            run_one(study_store)
            trial = study_store.claim("f", 2)
            with process(tmp_path, url) as other:
                assert other.recover() == {}
                assert states(other) == ["COMPLETE", "RUNNING"]
            holders = "FROM pg_locks WHERE locktype = 'advisory'"
            services.execute(url, f"SELECT pg_terminate_backend(pid, 10000) {holders}")
            study_store.finish(trial, study_store.records("f")[0])

    with pytest.raises(ValueError, match="that PostgreSQL is running") as error:
        be_cut_off()
    assert services.PASSWORD not in str(error.value)
    with process(tmp_path, url) as study_store:
        assert len(study_store.recover()["f"]) == 1
        assert run_one(study_store, 2).number == 1
