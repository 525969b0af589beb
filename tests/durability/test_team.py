"""PostgreSQL, an MLflow server on it that has users and proxies artifacts, and Dask."""

import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
from mlflow import MlflowClient
from sklearn.datasets import load_iris

import trialbook
from benchmarks.durability import faults, services
from benchmarks.durability.study_audit import Audit
from benchmarks.simulations.churn import customers
from tests.durability.quick import bayes, search
from tests.durability.study_stores import process, run_one, states
from trialbook.errors import InputError
from trialbook.tracking import registry_lock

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


def test_a_study_outlives_its_worker_and_its_server(databases, server, tmp_path, monkeypatch):
    audit = Audit("team", databases[0], services.as_user(server))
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
    audit = Audit("s", databases[0], services.as_user(server))
    monkeypatch.chdir(tmp_path)
    server.wait_until_up()
    monkeypatch.setenv("MLFLOW_TRACKING_URI", audit.tracking_uri)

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


@pytest.fixture(scope="module")
def colleagues(server):
    """The clients of two users. Bob may change Ann's registered model `shared`, and no more."""
    server.wait_until_up()

    def administer(path, **fields):
        requests.post(f"{services.as_user(server)}/api/{path}", json=fields).raise_for_status()

    clients = []
    for user in ("ann", "bob"):
        administer("2.0/mlflow/users/create", username=user, password=services.PASSWORD)
        url = services.as_user(server, user)
        clients.append(MlflowClient(url, url))
    for name in ("shared", "private"):
        clients[0].create_registered_model(name)
    shared = {"resource_type": "registered_model", "resource_id": "shared"}
    administer("3.0/mlflow/users/permissions/grant", username="bob", permission="EDIT", **shared)
    return clients


def test_a_colleagues_model_is_promoted_whole_or_not_at_all(colleagues, tmp_path, monkeypatch):
    ann, bob = colleagues
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", ann.tracking_uri)
    model = trialbook.train("logistic", customers(300), experiment="ann's", plots=False).model_uri
    monkeypatch.setenv("MLFLOW_TRACKING_URI", bob.tracking_uri)
    later = customers(300, seed=1)

    with pytest.raises(InputError, match=r"change the registered model 'private'\. Ask its owner"):
        trialbook.promote(model, "private@live", force=True)
    with pytest.raises(InputError, match=r"add a run .* your own with --experiment"):
        trialbook.promote(model, "shared@live", later, plots=False)
    assert not ann.get_registered_model("shared").aliases

    ann.set_registered_model_tag("shared", "trialbook.lock.of-a-killed-process", "")
    monkeypatch.setattr(registry_lock, "_STALE_SECONDS", 0.2)
    promoted = trialbook.promote(model, "shared@live", later, experiment="bob's", plots=False)
    shared = ann.get_registered_model("shared")
    assert (shared.aliases, shared.tags) == ({"live": "1"}, {})
    assert ann.get_model_version("shared", "1").tags["trialbook.promotion.run"] == promoted.run_id
    run = ann.get_run(promoted.run_id)
    assert (run.info.status, run.data.tags["trialbook.verdict"]) == ("FINISHED", "promoted")
    assert "baseline_log_loss" in run.data.metrics

    evaluated = trialbook.evaluate("models:/shared@live", later, experiment="bob's", plots=False)
    assert ann.get_run(evaluated.run_id).info.status == "FINISHED"


def turns_taken(clients, is_held):
    """Let all try for the lock at once, and give the order in which they went in and out."""
    events = []

    def hold(client):
        with registry_lock.locked(client, "shared"):
            events.append("in")
            is_held.set()
            time.sleep(0.5)
            events.append("out")

    with ThreadPoolExecutor() as pool:
        list(pool.map(hold, clients))
    return events


def test_two_waiters_that_both_find_a_lock_stale_take_turns(colleagues, monkeypatch):
    """Both decide to break it. Bob's request comes late, when Ann holds the lock already."""
    ann, _ = colleagues
    stale = "trialbook.lock.of-a-killed-process"
    ann.set_registered_model_tag("shared", stale, "")
    monkeypatch.setattr(registry_lock, "_STALE_SECONDS", 0)
    both_decided = threading.Barrier(2, timeout=60)
    is_held = threading.Event()
    delete = MlflowClient.delete_registered_model_tag

    def delete_in_order(client, name, tag):
        if tag == stale:
            both_decided.wait()
            registry_lock._STALE_SECONDS = 60
            assert client is ann or is_held.wait(60)
        delete(client, name, tag)

    monkeypatch.setattr(MlflowClient, "delete_registered_model_tag", delete_in_order)
    assert turns_taken(colleagues, is_held) == ["in", "out", "in", "out"]


def test_two_who_both_find_no_lock_take_turns(colleagues, monkeypatch):
    both_found_none = threading.Barrier(2, timeout=60)
    first_tries = list(colleagues)
    set_tag = MlflowClient.set_registered_model_tag

    def set_together(client, *words):
        if client in first_tries:
            first_tries.remove(client)
            both_found_none.wait()
        set_tag(client, *words)

    monkeypatch.setattr(MlflowClient, "set_registered_model_tag", set_together)
    assert turns_taken(colleagues, threading.Event()) == ["in", "out", "in", "out"]
