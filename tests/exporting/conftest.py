from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.support.environments import older_python
from trialbook.exporting import trial_rows
from trialbook.exporting.onnx_file.writing import run_onnx
from trialbook.runtime.background import Interpreter, Subprocess


@pytest.fixture(autouse=True)
def _shorter_check(monkeypatch):
    """The contract suite runs the whole check."""
    monkeypatch.setattr(trial_rows, "_ROWS", 600)
    monkeypatch.setattr(trial_rows, "_PLAIN_ROWS", 100)


@pytest.fixture(scope="session")
def oldest_runtime():
    """A process that imports the ONNX Runtime which `make test` has set aside, or else None."""
    python = older_python()
    if not python:
        yield None
        return
    environment = {"PYTHONPATH": str(Path(__file__).with_name("python"))}
    with closing(Subprocess({}, Interpreter(python, environment))) as process:
        yield process


@pytest.fixture(scope="session")
def runtimes(oldest_runtime):
    """For each version at hand, a function from a file's content and inputs to its outputs."""
    if not oldest_runtime:
        return [run_onnx]
    return [run_onnx, partial(oldest_runtime.call, "predict:outputs")]


@pytest.fixture(scope="session")
def orders():
    """Rows with every kind of column that ONNX can carry, and a target for each task."""
    random = np.random.default_rng(0)
    count = 400
    cities = ["Zürich", "東京", "São Paulo", "None", *(f"town {at}" for at in range(12))]
    city = random.integers(len(cities), size=count)
    hours = random.integers(20_000, size=count)
    placed = pd.Timestamp("2021-01-01") + pd.to_timedelta(hours, "h")
    rows = pd.DataFrame(
        {
            "size": random.normal(size=count),
            "serial": 1e9 + random.normal(size=count),
            "city": np.array(cities, object)[city],
            "plan": random.choice(["a", "b", "c", "d", "e"], count).astype(object),
            "member": random.choice(["yes", "no"], count),
            "placed": placed,
            "shipped": placed + pd.to_timedelta(random.integers(9, size=count), "D"),
        }
    )
    score = rows["size"] + city % 3 + rows["plan"].isin(["a", "d"]) + (placed.month > 6)
    score += (rows["member"] == "yes") + random.normal(0, 0.3, count)
    rows.loc[::17, "size"] = np.nan
    rows.loc[5:9, "serial"] = 9e15
    rows.loc[::13, "plan"] = None
    rows.loc[::19, "shipped"] = pd.NaT
    targets = {
        "two": score > 2,
        "several": pd.qcut(score, 3, labels=["low", "mäßig", "high"]).astype(str),
        "number": np.exp(score / 2),
    }
    return {name: rows.assign(outcome=target) for name, target in targets.items()}
