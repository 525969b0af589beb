"""The public functions.

A table is a path, or a pandas, Polars or Arrow table, and Iris if it is left out. Each function
takes its command's flags as keyword arguments: `target`, `seed`, `plots=False` and so on.
Bad input raises a ValueError whose message gives the remedy.
"""

import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from trialbook.errors import InputError, Notice
from trialbook.reporting.results import (
    CheckResult,
    CompareResult,
    DiffResult,
    EvaluateResult,
    RunsResult,
    SearchResult,
    TrainResult,
)
from trialbook.settings import NEWER_OPTIONS, Settings, names
from trialbook.tracking.invocation import invoke

if TYPE_CHECKING:
    import pandas as pd

    from trialbook.data.table import Table

# Each workflow is imported inside its call, by when the tracker is starting beside it.


def load_table(table: Any = None, **options: Any) -> "Table":
    """Read a table once, to look at its `frame` or to give it to several of the other functions."""
    from trialbook.fitting.dataset import read

    return read(table, Settings.of(options))


def check(table: Any = None, **options: Any) -> CheckResult:
    """Show what is understood of a table, and warn of what could mislead. Logs nothing."""
    from trialbook.workflows import check

    return check.check(table, Settings.of(options))


def train(
    family: Any, table: Any = None, *, params: Mapping[str, Any] | None = None, **options: Any
) -> TrainResult:
    """Fit a family, given by name, or any scikit-learn estimator, and log the run.

    The model's parameters go in `params`, or among the keyword arguments.
    """
    settings, given = _settings_and_params(options, family)
    settings.refuse("train", "pruning", "prefer")
    for name in ("trials", "seconds", "study", "workers", "scheduler", "storage"):
        if getattr(settings, name) is not None:
            raise InputError(f"{name} is an option of search and compare. Leave it out of train.")
    with invoke(settings) as call:
        from trialbook.workflows import train

        return train.train(call, family, table, given | dict(params or {}))


def search(
    family: Any,
    table: Any = None,
    *,
    vary: Iterable[str] | None = None,
    space: Callable[[Any], dict[str, Any]] | None = None,
    params: Mapping[str, Any] | None = None,
    **options: Any,
) -> SearchResult:
    """Tune a family, given by name, or a function from an Optuna trial to an estimator.

    For a family, `vary` limits the search to some parameters, or `space`, a function from a
    trial to parameters, replaces its ranges. `params` and other keyword arguments fix the rest,
    or give a parameter's range as "LOW:HIGH".
    """
    settings, fixed = _settings_and_params(options, family)
    settings.refuse("search", "prefer")
    with invoke(settings) as call:
        from trialbook.workflows import search

        return search.search(call, family, table, fixed | dict(params or {}), names(vary), space)


def compare(table: Any = None, *, families: Any = None, **options: Any) -> CompareResult:
    """Search every family, or those in `families`, and say which is best and which are tied.

    `families` may also hold your own estimators, and functions from an Optuna trial to one.
    """
    with invoke(Settings.of(options)) as call:
        from trialbook.workflows import compare

        return compare.compare(call, table, [] if families is None else families)


def predict(
    model_uri: str,
    table: Any,
    *,
    output: str | os.PathLike | None = None,
    explain: int = 0,
    top: int | str | None = None,
    **options: Any,
) -> "pd.DataFrame":
    """The table's rows and columns, followed by `prediction` and the model's other answers.

    `explain` adds that many reasons for each row. `top`, such as 100 or "10%", keeps only the
    likeliest rows, ranked.
    """
    from trialbook.io.writing import write_table
    from trialbook.workflows import predict

    notices: list[Notice] = []
    path = Path(output) if output else None
    (rows,) = predict.predict(
        str(model_uri), table, path, Settings.of(options).reading, notices, explain, top
    )
    if path:
        write_table(rows, path)
    for notice in notices:
        warnings.warn(f"[{notice.code}] {notice.message}", stacklevel=2)
    return rows


def evaluate(model_uri: str, table: Any, *, labels: Any = None, **options: Any) -> EvaluateResult:
    """Score a logged model on later rows, say whether it has got worse, and log that as a run.

    The labels are the table's own, or those of `labels`, matched by the column `id`. Without any,
    it reports drift alone.
    """
    settings = Settings.of(options)
    settings.refuse(
        "evaluate",
        "target",
        "task",
        "test_data",
        "cost",
        "threshold",
        "coverage",
        "register",
        "time",
    )
    with invoke(settings) as call:
        from trialbook.workflows import evaluate

        return evaluate.evaluate(call, str(model_uri), table, labels)


def runs(
    experiment: str | None = None,
    *,
    sort: str | None = None,
    tag: Any = (),
    limit: int | None = None,
) -> RunsResult:
    """Your own runs, without their trials: the latest first, or the best by the metric `sort`."""
    from trialbook.workflows import runs

    return runs.runs(
        experiment, sort, Settings.of({"tag": tag}).tag, runs.MOST_RUNS if limit is None else limit
    )


def diff(run_a: Any, run_b: Any) -> DiffResult:
    """What changed from one run to another, and whether it helped.

    Each is a result, a run's id, the first characters of one, or a run's name.
    """
    from trialbook.workflows import diff

    return diff.diff(*(str(getattr(each, "run_id", each)) for each in (run_a, run_b)))


def _settings_and_params(options: dict[str, Any], model: Any) -> tuple[Settings, dict[str, Any]]:
    """A keyword that is both a newer option and a parameter of the model is the parameter."""
    own = (
        set(model.get_params())
        if hasattr(model, "fit") and hasattr(model, "get_params") and not isinstance(model, type)
        else set()
    )
    params = {name: options[name] for name in options.keys() & own & NEWER_OPTIONS}
    kinds = names(options.get("kind")) if not isinstance(options.get("kind"), Mapping) else ()
    if len(kinds) == 1 and "=" not in str(kinds[0]):  # as the forest's is
        params["kind"] = kinds[0]
    settings, rest = Settings.take(
        {name: value for name, value in options.items() if name not in params}
    )
    return settings, rest | params
