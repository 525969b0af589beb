"""The public functions.

A table is a path, or a pandas, Polars or Arrow table, and Iris if it is left out. Each function
takes its command's flags as keyword arguments: `target`, `seed`, `plots=False` and so on.
Bad input raises a ValueError whose message gives the remedy.
"""

import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from trialbook.errors import InputError, Notice
from trialbook.keywords import with_options
from trialbook.reporting.export_result import ExportResult
from trialbook.reporting.results import (
    CheckResult,
    CompareResult,
    DiffResult,
    EvaluateResult,
    PromoteResult,
    RunsResult,
    SearchResult,
    TrainResult,
)
from trialbook.settings import OPTIONS, Settings, option_name
from trialbook.tracking.invocation import invoke

# Annotations that name these are quoted, since `inspect.signature` evaluates the others.
if TYPE_CHECKING:
    import pandas as pd

    from trialbook.data.table import Table

# Each workflow is imported inside its call, by when the tracker is starting beside it.


@with_options
def load_table(table: Any = None, **options: Any) -> "Table":  # noqa: UP037
    """Read a table once, to look at its `frame` or to give it to several of the other functions."""
    settings = Settings.of(options, "load_table")
    from trialbook.fitting.dataset import read

    return read(table, settings)


@with_options
def check(table: Any = None, **options: Any) -> CheckResult:
    """Show what is understood of a table, and warn of what could mislead. Logs nothing."""
    settings = Settings.of(options, "check")
    from trialbook.workflows import check

    return check.check(table, settings)


@with_options
def train(
    family: Any, table: Any = None, *, params: Mapping[str, Any] | None = None, **options: Any
) -> TrainResult:
    """Fit a family, given by name, or any scikit-learn estimator, and log the run.

    The model's parameters go in `params`, or among the keywords unless an option has their name.
    """
    settings, given = _settings_and_params(options, "train")
    with invoke(settings) as call:
        from trialbook.workflows import fit

        return fit.train(call, family, table, given | dict(params or {}))


@with_options
def search(
    family: Any,
    table: Any = None,
    *,
    space: Callable[[Any], dict[str, Any]] | None = None,
    params: Mapping[str, Any] | None = None,
    **options: Any,
) -> SearchResult:
    """Tune a family, given by name, or a function from an Optuna trial to an estimator.

    For a family, `vary` limits the search to some parameters, or `space`, a function from a
    trial to parameters, replaces its ranges. `params` and other keyword arguments fix the rest,
    or give a parameter's range as "LOW:HIGH".
    """
    settings, fixed = _settings_and_params(options, "search")
    with invoke(settings) as call:
        from trialbook.workflows import fit

        return fit.search(call, family, table, fixed | dict(params or {}), space)


@with_options
def compare(table: Any = None, **options: Any) -> CompareResult:
    """Search every family, or those in `families`, and say which is best and which are tied.

    `families` may also hold your own estimators, and functions from an Optuna trial to one.
    """
    settings = Settings.of(options, "compare")
    with invoke(settings) as call:
        from trialbook.workflows import fit

        return fit.compare(call, table)


@with_options
def forecast(table: Any, **options: Any) -> CompareResult:
    """Forecast the next `horizon` steps of `target`, by the `time` column, for each of `series`.

    The families are compared on backtests, and the best is fitted on the whole history. The
    result also has the tables `forecast`, `by_step` and `by_series`.
    """
    with invoke(Settings.of(options, "forecast")) as call:
        from trialbook.workflows import fit

        return fit.forecast(call, table)


@with_options
def predict(model_uri: str, table: Any, **options: Any) -> "pd.DataFrame":  # noqa: UP037
    """Give the table's rows and columns, followed by `prediction` and the model's other answers.

    A model made by `forecast` takes the table as recent history, and gives the next steps.
    """
    settings = Settings.of(options, "predict")
    from trialbook.io.dialect import DIALECT
    from trialbook.io.writing import write_table
    from trialbook.workflows import predict

    notices: list[Notice] = []
    (rows,) = predict.predict(str(model_uri), table, settings, notices)
    if settings.output:
        write_table(rows, Path(settings.output))
    rows.attrs.pop(DIALECT, None)
    for notice in notices:
        warnings.warn(f"[{notice.code}] {notice.message}", stacklevel=2)
    return rows


@with_options
def evaluate(model_uri: str, table: Any, **options: Any) -> EvaluateResult:
    """Score a logged model on later rows, say whether it has got worse, and log that as a run.

    The labels are the table's own, or those of `labels`, matched by the column `id`. Without any,
    it reports drift alone.
    """
    settings = Settings.of(options, "evaluate")
    with invoke(settings) as call:
        from trialbook.workflows import evaluate

        return evaluate.evaluate(call, str(model_uri), table)


@with_options
def rerun(run_id: str, table: Any = None, **options: Any) -> TrainResult:
    """Make a run's model again from what it logged, and say whether the scores agree."""
    with invoke(Settings.of(options, "rerun")) as call:
        from trialbook.workflows import rerun

        return rerun.rerun(call, run_id, table)


@with_options
def export(model_uri: str, file: Any, **options: Any) -> ExportResult:
    """Write a logged model as a .onnx or a .sql file, once that has given the same answers."""
    Settings.of(options, "export")
    from trialbook.workflows import export

    return export.export(str(model_uri), file)


@with_options
def app(model_uri: str, **options: Any) -> None:
    """Serve a page on which colleagues use a model, until the process is stopped."""
    settings = Settings.of(options, "app")
    from trialbook.web.server import serve

    serve(str(model_uri), settings)


@with_options
def runs(experiment: str | None = None, **options: Any) -> RunsResult:
    """List your own runs, without their trials: the latest first, or the best by `sort`."""
    settings = Settings.of(options, "runs")
    from trialbook.workflows import runs

    return runs.runs(experiment, settings.sort, settings.tag, settings.limit)


@with_options
def diff(run_a: Any, run_b: Any, **options: Any) -> DiffResult:
    """Say what changed from one run to another, and whether it helped.

    Each is a result, a model's URI, a run's id, the first characters of one, or a run's name. With
    `on`, their models are paired on that table's rows, without those that either was fitted on.
    """
    settings = Settings.of(options, "diff")
    from trialbook.workflows import diff

    if settings.on is not None:
        return diff.diff_models(_run_name(run_a), _run_name(run_b), settings)
    for name, value in options.items():
        if value is not None:
            raise InputError(f"{name} is an option of diff only with --on TABLE. Leave it out.")
    return diff.diff_runs(_run_name(run_a), _run_name(run_b))


@with_options
def retrain(model_uri: str, table: Any, **options: Any) -> TrainResult:
    """Repeat a model's job on new rows, with its options and from its study's best settings.

    The result is that of the command that made the model: `compare`, `search` or `train`.
    """
    with invoke(Settings.of(options, "retrain")) as call:
        from trialbook.workflows import retrain

        return retrain.retrain(call, str(model_uri), table)


@with_options
def promote(model_uri: str, alias: str, table: Any = None, **options: Any) -> PromoteResult:
    """Register a model, and move `alias`, given as NAME@ALIAS, to it if it has earned that.

    On the table's new rows it must beat the baseline, and be really better than the alias's holder.
    """
    with invoke(Settings.of(options, "promote")) as call:
        from trialbook.workflows import promote

        return promote.promote(call, str(model_uri), str(alias), table)


def _run_name(run: Any) -> str:
    return str(getattr(run, "run_id", run))


def _settings_and_params(keywords: dict[str, Any], command: str) -> tuple[Settings, dict[str, Any]]:
    """A keyword that names no option is a parameter of the model."""
    options = {name: value for name, value in keywords.items() if option_name(name) in OPTIONS}
    params = {name: value for name, value in keywords.items() if name not in options}
    return Settings.of(options, command), params
