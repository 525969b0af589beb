"""A study's store, driven by hand."""

from contextlib import contextmanager

from trialbook.tasks.classification.metrics import METRICS
from trialbook.tuning.records import TrialRecord
from trialbook.tuning.storage import open_storage
from trialbook.tuning.study_store import StudyStore


@contextmanager
def process(folder, url=None):
    """One process's view of a study. Leaving it frees its locks and nothing else, as death does."""
    with open_storage("s", url, folder) as (storage, locks):
        yield StudyStore(storage, locks, "s", {"f": "s"}, METRICS["log_loss"], {}, True)


def run_one(study_store, total=None):
    trial = study_store.claim("f", total)
    study_store.finish(trial, TrialRecord("complete", score=trial.suggest_float("x", 0, 1)))
    return trial


def states(study_store):
    return [trial.state.name for trial in study_store.trials("f")]
