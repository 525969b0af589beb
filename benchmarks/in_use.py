"""Serving, explaining, listing, and large or wide input. See docs/performance.md.

Run `python -m benchmarks.in_use`; name some of the parts to run only those.
"""

import tempfile
import threading
import time
import timeit
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median

import mlflow
import numpy as np
import pandas as pd
from mlflow.entities import Metric

from benchmarks.generated import generated
from benchmarks.processes import in_store, peak_gib, timed
from benchmarks.rows import Inputs, Row, print_parts
from trialbook.families.registry import default_families, get_family
from trialbook.fitting.dataset import prepare_dataset
from trialbook.settings import Settings
from trialbook.tuning.trial import TrialJob

_QUIET = ("--no-plots", "--json")


@contextmanager
def _store() -> Iterator[tuple[Path, tuple]]:
    """A folder, and the command that logs into it."""
    with tempfile.TemporaryDirectory() as folder:
        mlflow.set_tracking_uri(f"sqlite:///{folder}/mlflow.db")
        yield Path(folder), in_store(Path(folder))


def _seconds(work: Callable[[], object], repeats: int = 1) -> float:
    return median(timeit.repeat(work, number=1, repeat=repeats))


def serving(given: Inputs) -> Iterator[Row]:
    adult = given.copies["adult"]
    rows = pd.read_csv(adult.path).drop(columns=adult.target)
    with _store() as (_, program):
        one = timed(*program, "train", "xgboost", adult.path, *_QUIET).result["model_uri"]
        board = timed(*program, "compare", adult.path, "--seconds", 30, *_QUIET).result[
            "leaderboard"
        ]
        blend = next(row["model_uri"] for row in board if row["family"] == "blend")
        for name, uri, most in (("xgboost", one, 7), ("the blend", blend, 10)):
            model = mlflow.pyfunc.load_model(uri)
            took = 1000 * _seconds(partial(model.predict, rows[:1]), 200)
            yield Row(
                f"one row of adult, {name}", f"{took:.1f} ms", "", "", f"{most} ms", took <= most
            )
        took = _seconds(partial(model.predict, rows[:1000], {"explain": 3}))
        yield Row("reasons for 1,000 rows, the blend", f"{took:.1f} s", "", "", "10 s", took <= 10)


def listing(_: Inputs) -> Iterator[Row]:
    with _store() as (_folder, program):
        timed(*program, "train", "logistic", *_QUIET)
        client = mlflow.MlflowClient()
        (own,) = client.search_runs(["0"])
        metrics = [Metric(key, value, 0, 0) for key, value in own.data.metrics.items()]
        for _number in range(10_000):
            client.log_batch(client.create_run("0", tags=own.data.tags).info.run_id, metrics)
        took = median(timed(*program, "runs", "--sort", "test_log_loss").seconds for _ in range(3))
    yield Row("`runs --sort`, of 10,000 own runs", f"{took:.1f} s", "", "", "3 s", took <= 3)


def streaming(_: Inputs) -> Iterator[Row]:
    with _store() as (folder, program):
        generated(2000, 20, 50).to_csv(folder / "train.csv", index=False)
        uri = timed(*program, "train", "logistic", folder / "train.csv", *_QUIET).result[
            "model_uri"
        ]
        for ending in ("csv", "parquet"):
            peaks = []
            file = folder / f"rows.{ending}"
            for rows in (100_000, 1_000_000):
                getattr(generated(rows, 20, 50), f"to_{ending}")(file, index=False)
                peaks.append(
                    peak_gib(*program, "predict", uri, file, "--output", folder / f"out.{ending}")
                )
            work = f"`predict`, 100,000 → 1,000,000 rows of {ending}"
            growth = peaks[1] / peaks[0]
            yield Row(
                work, f"{peaks[0]:.2f} → {peaks[1]:.2f} GiB", "", f"{growth:.1f}×", "2×", growth < 2
            )


def text(_: Inputs) -> Iterator[Row]:
    rng = np.random.default_rng(0)
    found = []
    words = np.array(["".join(rng.choice([*"abcdefghiklmnoprstu"], 6)) for _ in range(30_000)])
    with _store() as (folder, program):
        for rows in (10_000, 100_000):
            drawn = rng.zipf(1.2, (rows, 100)) % len(words)
            score = rng.normal(size=len(words))[drawn].sum(axis=1)
            table = {"review": [*map(" ".join, words[drawn])], "label": score > np.median(score)}
            pd.DataFrame(table).to_csv(folder / "reviews.csv", index=False)
            started = time.perf_counter()
            peak = peak_gib(
                *program, "search", "logistic", folder / "reviews.csv", "--trials", 1, *_QUIET
            )
            found.append(time.perf_counter() - started)
    growth = found[1] / found[0]
    ours = f"{found[0]:.0f} → {found[1]:.0f} s; {peak:.1f} GiB"
    work = "a `logistic` trial and refit, 10,000 → 100,000 reviews of 100 words"
    yield Row(work, ours, "", f"{growth:.1f}×", "12×; 4 GiB", growth <= 12 and peak < 4)


def wide(_: Inputs) -> Iterator[Row]:
    with _store() as (folder, program):
        generated(100, 3000).to_csv(folder / "wide.csv", index=False)
        run = timed(*program, "compare", folder / "wide.csv", "--seconds", 15, *_QUIET)
    rows = len(run.result["leaderboard"])
    wanted = len(default_families("classification")) + 2
    work = "`compare --seconds 15`, 100 rows × 3,000"
    yield Row(work, f"{run.seconds:.1f} s", "", f"{rows} rows", f"{wanted} rows", rows == wanted)


def long(_: Inputs) -> Iterator[Row]:
    """The first setting, with its preparation. Steps are fixed, or more rows would take more."""
    for name in default_families("classification"):
        took = []
        family = get_family(name)
        for rows in (10_000, 100_000):
            context = prepare_dataset(generated(rows, 50), Settings()).job_context()
            params = (
                family.search_defaults(context.shape, {}) | family.first_trials(context.shape)[0]
            )
            params |= {key: 20 for key in ("rounds", "epochs") if key in params}
            took.append(
                TrialJob(name, family.complete(params))(context, threading.Event()).record.seconds
            )
        work = f"a trial of `{name}`, 10,000 → 100,000 rows × 50"
        growth = took[1] / took[0]
        yield Row(
            work, f"{took[0]:.1f} → {took[1]:.1f} s", "", f"{growth:.1f}×", "12×", growth <= 12
        )


if __name__ == "__main__":
    print_parts(__doc__, (serving, listing, streaming, text, wide, long), ())
