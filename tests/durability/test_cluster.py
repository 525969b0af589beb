import logging
import pickle

import distributed
import numpy as np
import pandas as pd
import pytest

from benchmarks.durability import services
from tests.durability.quick import bayes, search, with_fault


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A scheduler, and one worker that is started again when it outgrows its memory."""
    folder = tmp_path_factory.mktemp("cluster")
    with (
        services.dask_scheduler(folder / "scheduler") as scheduler,
        services.dask_worker(folder / "worker", scheduler, "--memory-limit", "700MB") as worker,
    ):
        scheduler.wait_until_up()
        yield scheduler, worker


def test_the_table_goes_to_a_worker_once_and_is_taken_back(audit, cluster):
    scheduler, worker = cluster
    assert search("xgboost", trials=4, scheduler=scheduler.url).trials["failed"] == 0
    assert not audit.faults(4)
    assert worker.output.count("Starting Worker plugin trialbook-") == 1
    worker.until(lambda: "Removing Worker plugin trialbook-" in worker.output)


def test_a_trial_is_sent_without_the_table(audit, cluster, monkeypatch):
    sizes, submit = [], distributed.Client.submit

    def weighing(client, *args, **options):
        sizes.append(len(pickle.dumps(args)))
        return submit(client, *args, **options)

    monkeypatch.setattr(distributed.Client, "submit", weighing)
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(2000, 20))).add_prefix("x")
    search(bayes, table.assign(label=table["x0"] > 0), trials=3, scheduler=cluster[0].url)
    assert len(sizes) >= 3
    assert max(sizes) < table.to_numpy().nbytes / 20


def test_a_worker_that_runs_out_of_memory_costs_no_trial(audit, cluster, tmp_path):
    scheduler, worker = cluster
    function = with_fault("memory", 2, str(tmp_path / "hoarded"))
    assert search(function, trials=5, scheduler=scheduler.url).trials["failed"] == 0
    assert "exceeded 95% memory budget" in worker.output
    assert not audit.faults(5)


def test_a_scheduler_that_dies_is_a_clear_error_and_the_study_resumes(
    audit, cluster, caplog, monkeypatch
):
    """It leaves no cluster, so it comes after the tests that need one."""
    scheduler, _ = cluster
    monkeypatch.setattr(logging.getLogger("distributed"), "handlers", [caplog.handler])

    def function(trial):
        if trial.number == 2:
            scheduler.kill()
            # Dask logs this only when the scheduler dies in the middle of a send.
            sending = logging.getLogger("distributed.batched")
            sending.info("Batched Comm Closed\nTraceback (most recent call last):")
        return bayes(trial)

    with pytest.raises(ValueError, match=f"The Dask cluster at {scheduler.url} cannot be used"):
        search(function, trials=4, scheduler=scheduler.url)
    assert "Traceback" not in caplog.text
    assert audit.finished() == 2
    search(bayes, trials=4)
    assert not audit.faults(4)


def test_an_absent_scheduler_is_refused(audit, closed_port):
    with pytest.raises(ValueError, match="Check --scheduler"):
        search(scheduler=f"tcp://127.0.0.1:{closed_port}")
    assert not audit.runs()
