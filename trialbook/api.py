"""The public functions.

A table is a path or a DataFrame, and Iris if it is left out. Each function takes its command's
flags as keyword arguments: `target`, `test_size`, `seed`, `metric`, `plots=False` and so on.
Bad input raises a ValueError whose message gives the remedy.
"""

import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from trialbook.errors import InputError
from trialbook.reporting.results import CheckResult, CompareResult, SearchResult, TrainResult
from trialbook.settings import Settings, names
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
    """Fit a family, given by name, or any scikit-learn classifier, and log the run.

    The model's parameters go in `params`, or among the keyword arguments.
    """
    settings, given = Settings.take(options)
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
    """Tune a family, given by name, or a function from an Optuna trial to a classifier.

    For a family, `vary` limits the search to some parameters, or `space`, a function from a
    trial to parameters, replaces its ranges. `params` and other keyword arguments fix the rest.
    """
    settings, fixed = Settings.take(options)
    with invoke(settings) as call:
        from trialbook.workflows import search

        return search.search(call, family, table, fixed | dict(params or {}), names(vary), space)


def compare(
    table: Any = None, *, families: Iterable[str] | None = None, **options: Any
) -> CompareResult:
    """Search every family, or those in `families`, and say which is best and which are tied."""
    with invoke(Settings.of(options)) as call:
        from trialbook.workflows import compare

        return compare.compare(call, table, names(families))


def predict(
    model_uri: str, table: Any, *, output: str | os.PathLike | None = None, **options: Any
) -> "pd.DataFrame":
    """The table's rows and columns, followed by `prediction` and `probability_<class>`."""
    from trialbook.workflows import predict

    reading = Settings.of(options).reading
    rows, notices = predict.predict(
        str(model_uri), table, Path(output) if output else None, reading
    )
    for notice in notices:
        warnings.warn(f"[{notice.code}] {notice.message}", stacklevel=2)
    return rows
