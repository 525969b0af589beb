"""Whether a study slows or swells as it grows, and what each trial costs its driver.

Run `python -m benchmarks.long_study`. It exits 1 if tracking the last hundred trials takes over
twice the time of the first hundred, or memory grows by over a quarter. Times are CPU times, so
they leave out waiting for the disk.
"""

import argparse
import contextlib
import itertools
import os
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any
from unittest.mock import patch

import optuna
import psutil
from sklearn.tree import DecisionTreeClassifier

import trialbook
from benchmarks.durability.services import postgres
from trialbook.tracking.messages import LogTrials, Message, OpenRun
from trialbook.tracking.tracker import Tracker
from trialbook.tuning.study_store import StudyStore

BLOCK = 100
ALLOWED_SLOWING = 2
ALLOWED_SWELLING = 1.25


@dataclass(frozen=True)
class Reading:
    """Seconds so far, and bytes now."""

    study_store: float  # taking, storing and reading trials
    logging: float  # the process that writes to MLflow
    driver: float  # the thread that does all but the fits and the logging
    memory: int  # of both processes


def tree(trial: optuna.Trial) -> DecisionTreeClassifier:
    """Five dimensions to sample, and next to nothing to fit."""
    return DecisionTreeClassifier(
        criterion=trial.suggest_categorical("criterion", ["gini", "entropy"]),
        max_depth=trial.suggest_int("max_depth", 1, 8),
        min_samples_leaf=trial.suggest_int("min_samples_leaf", 1, 20),
        max_features=trial.suggest_float("max_features", 0.3, 1),
        ccp_alpha=trial.suggest_float("ccp_alpha", 1e-5, 0.1, log=True),
    )


def measure(trials: int, storage: str | None) -> list[Reading]:
    """A reading before the first trial, and after every hundredth."""
    readings: list[Reading] = []
    in_store = 0.0
    logged = 0

    def timing(method: Callable) -> Callable:
        @wraps(method)
        def timed(*args: Any) -> Any:
            nonlocal in_store
            before = in_store
            started = time.thread_time()
            value = method(*args)
            in_store = before + time.thread_time() - started  # one may call another
            return value

        return timed

    def sending(tracker: Tracker, message: Message, send: Any = Tracker.send) -> Any:
        nonlocal logged
        future = send(tracker, message)
        logged += isinstance(message, LogTrials)
        if isinstance(message, OpenRun | LogTrials) and logged == BLOCK * len(readings):
            tracker.flush()
            children = psutil.Process().children()
            (logger,) = [
                each for each in children if "trialbook.runtime.background" in str(each.cmdline())
            ]
            memory = sum(process.memory_info().rss for process in (psutil.Process(), logger))
            logging = sum(logger.cpu_times()[:2])
            readings.append(Reading(in_store, logging, time.thread_time(), memory))
        return future

    timed: dict[str, Any] = {
        name: timing(vars(StudyStore)[name]) for name in ("claim", "finish", "has_room", "records")
    }
    os.environ.pop("MLFLOW_TRACKING_URI", None)
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        patch.multiple(StudyStore, **timed),
        patch.object(Tracker, "send", sending),
    ):
        trialbook.search(tree, trials=trials, folds=2, plots=False, study="long", storage=storage)
    return readings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2000)
    parser.add_argument("--postgres", action="store_true", help="in place of the journal")
    given = parser.parse_args()
    with postgres("optuna") if given.postgres else contextlib.nullcontext([None]) as (storage,):
        readings = measure(given.trials, storage)
    print("| trials | Optuna, ms | MLflow, ms | driver, ms | memory, MB |\n|---|---|---|---|---|")
    tracking = []
    for place, (start, end) in enumerate(itertools.pairwise(readings)):
        study_store, logging, driver = (
            1000 * (getattr(end, name) - getattr(start, name)) / BLOCK
            for name in ("study_store", "logging", "driver")
        )
        tracking.append(study_store + logging)
        print(
            f"| {place * BLOCK + 1}–{(place + 1) * BLOCK} | {study_store:.1f} | {logging:.1f} "
            f"| {driver:.1f} | {end.memory / 1e6:.0f} |"
        )
    slowing = tracking[-1] / tracking[0]
    swelling = readings[-1].memory / readings[1].memory
    print(f"\nLast hundred over first: tracking time {slowing:.2f}×, memory {swelling:.2f}×")
    sys.exit(slowing > ALLOWED_SLOWING or swelling > ALLOWED_SWELLING)


if __name__ == "__main__":
    main()
