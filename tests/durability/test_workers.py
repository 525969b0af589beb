import threading

import psutil
import pytest
from sklearn.naive_bayes import GaussianNB

from tests.durability.quick import bayes, search, with_fault


def test_a_worker_that_dies_costs_no_trial(audit, tmp_path):
    before = psutil.Process().children()
    result = search(with_fault("kill", 2, str(tmp_path / "died")), trials=8, workers=2)
    assert (tmp_path / "died").exists()
    assert result.trials["failed"] == 0
    assert not audit.faults(8)
    assert psutil.Process().children() == before


def test_a_trial_that_kills_every_worker_fails_and_the_rest_score_as_without_workers(audit):
    result = search(with_fault("kill", 3), trials=4, workers=1)
    assert result.trials["failed"] == 1
    assert "Its worker died" in str(result)
    assert not audit.faults(4)
    assert (
        result.metrics["cv_log_loss"]
        == search(bayes, trials=3, study="alone").metrics["cv_log_loss"]
    )


def test_an_estimator_that_cannot_be_sent_is_refused(audit):
    class Locked(GaussianNB):
        lock = threading.Lock()

    with pytest.raises(ValueError, match="cannot be sent to a worker"):
        search(lambda trial: Locked(), trials=2, workers=1)
    assert [trial.state.name for trial in audit.trials().values()] == ["WAITING"]
    assert [run.info.status for run in audit.runs()] == ["FAILED"]
