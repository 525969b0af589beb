"""A study's ledger, driven by hand."""

from contextlib import contextmanager

from trialbook.evaluation.metrics import METRICS
from trialbook.evaluation.studies import TrialRecord
from trialbook.tuning.ledger import Ledger
from trialbook.tuning.storage import open_storage


@contextmanager
def process(folder, url=None):
    """One process's view of a study. Leaving it frees its locks and nothing else, as death does."""
    with open_storage("s", url, folder) as (storage, locks):
        yield Ledger(storage, locks, "s", {"f": "s"}, METRICS["log_loss"], {}, True)


def run_one(ledger, total=None):
    trial = ledger.claim("f", total)
    ledger.finish(trial, TrialRecord("complete", score=trial.suggest_float("x", 0, 1)))
    return trial


def states(ledger):
    return [trial.state.name for trial in ledger.trials("f")]
