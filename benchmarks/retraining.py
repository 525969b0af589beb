"""`retrain` beside a fresh comparison, on tables that have grown by a fifth.

Run `python -m benchmarks.retraining`. Both are scored on rows that the first model never saw.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import pandas as pd

from benchmarks.copies import Copy
from benchmarks.processes import TRIALBOOK
from benchmarks.rows import Inputs, Row, print_parts

_TEST_SHARE = 0.3
_GROWTH = 1.2


def retraining(given: Inputs) -> Iterator[Row]:
    losses = []
    times = []
    for name, copy in given.copies.items():
        for seed in given.seeds:
            (fresh, fresh_seconds), (again, seconds) = _both(copy, seed)
            key = f"test_{copy.loss}"
            losses.append(again["metrics"][key] / fresh["metrics"][key])
            times.append(seconds / fresh_seconds)
            result = f"loss {losses[-1]:.3f}×, time {times[-1]:.2f}×"
            yield Row(name, f"{seconds:.1f} s", f"{fresh_seconds:.1f} s", result, "", True)
    loss = geometric_mean(losses)
    time = geometric_mean(times)
    yield Row(
        "test loss beside a fresh comparison", "", "", f"{loss:.3f}×", "1.005×", loss <= 1.005
    )
    yield Row("CPU time beside it", "", "", f"{time:.2f}×", "0.33×", time <= 1 / 3)


def _both(copy: Copy, seed: int) -> list[tuple[dict[str, Any], float]]:
    """Give the result and the time of a fresh comparison, and then those of `retrain`."""
    rows = pd.read_csv(copy.path, dtype=str, keep_default_na=False).sample(
        frac=1, random_state=seed
    )
    tested = int(len(rows) * _TEST_SHARE)
    grown = rows[tested:]
    tables = {"test": rows[:tested], "grown": grown, "old": grown[: int(len(grown) / _GROWTH)]}
    options = ["--target", copy.target, "--task", copy.task, "--seed", seed, "--split", "random"]
    with tempfile.TemporaryDirectory() as folder:
        for name, table in tables.items():
            table.to_csv(Path(folder, f"{name}.csv"), index=False)
        first, _ = _run(folder, "compare", "old.csv", *options)
        return [
            _run(folder, "compare", "grown.csv", *options),
            _run(folder, "retrain", first["model_uri"], "grown.csv"),
        ]


def _run(folder: str, *words: object) -> tuple[dict[str, Any], float]:
    """Run a command, and give its result and the CPU seconds of all its processes."""
    command = [*TRIALBOOK, *map(str, words), "--test-data", "test.csv", "--no-plots", "--json"]
    environment = os.environ | {"MLFLOW_TRACKING_URI": f"sqlite:///{folder}/mlflow.db"}
    before = _cpu_seconds()
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return json.loads(done.stdout), _cpu_seconds() - before


def _cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


if __name__ == "__main__":
    print_parts(__doc__, [retraining], seeds=[21])
