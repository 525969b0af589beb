"""Studies whose trials cost next to nothing, and estimators that misbehave on cue."""

import os
import signal
import time
from pathlib import Path

from sklearn.naive_bayes import GaussianNB

import trialbook

OPTIONS = {"study": "s", "folds": 2, "plots": False}
COMMAND = ("search", "logistic", "--folds", 2, "--no-plots")


def search(family="logistic", table=None, **options):
    return trialbook.search(family, table, **OPTIONS | options)


def bayes(trial):
    return GaussianNB(var_smoothing=trial.suggest_float("smoothing", 1e-6, 1, log=True))


def with_fault(fault, number, marker=""):
    """A search function whose trial `number` kills its process, or hoards memory until it is
    killed. It does so once if `marker` is a path, and else always."""

    class Faulty(GaussianNB):  # defined here, so that it is sent to workers whole
        def fit(self, X, y):
            if marker and Path(marker).exists():
                return super().fit(X, y)
            if marker:
                Path(marker).touch()
            if fault == "memory":
                hoard = b"x" * 700_000_000
                time.sleep(120)
                raise AssertionError(f"{len(hoard)} bytes went unnoticed")
            return os.kill(os.getpid(), signal.SIGKILL)

    def function(trial):
        estimator = bayes(trial)
        return Faulty(var_smoothing=1e3) if trial.number == number else estimator

    return function
