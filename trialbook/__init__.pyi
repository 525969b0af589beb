"""Made by `make stub` from the options in settings.py and the functions in api.py."""

from collections.abc import Callable, Iterable, Mapping
from datetime import date, timedelta
from os import PathLike
from typing import Any, Literal

import pandas as pd

from trialbook.auto import AutoClassifier as AutoClassifier
from trialbook.auto import AutoRegressor as AutoRegressor
from trialbook.data.table import Table
from trialbook.families.estimators import GradientDescentClassifier as GradientDescentClassifier
from trialbook.families.estimators import OneVsOne as OneVsOne
from trialbook.families.estimators import OneVsRest as OneVsRest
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

__version__: str

def app(
    model_uri: str, *, host: str = "127.0.0.1", port: int = 8050, upload_limit: int = 50
) -> None:
    """Serve a page on which colleagues use a model, until the process is stopped.

    Options:
        host: the name or address to listen on; any but this machine's own needs TRIALBOOK_PASSWORD
        port: the page's port
        upload_limit: the most megabytes in one upload
    """

def check(
    table: Any = None,
    *,
    target: str | int | None = None,
    drop: str | int | Iterable[str | int] = (),
    features: str | int | Iterable[str | int] = (),
    derive: Mapping[Any, Any] | str | Iterable[str] | None = None,
    task: Literal["classification", "regression"] | None = None,
    positive: str | None = None,
    id: str | int | None = None,
    weight: str | int | None = None,
    group: str | int | None = None,
    time: str | int | Iterable[str | int] | None = None,
    gap: str | float | timedelta | None = None,
    split: Literal["auto", "random"] = "auto",
    test_data: Any = None,
    test_size: float = 0.3,
    seed: int = 42,
    stratify: bool = True,
    folds: int = 5,
    entity: str | int | None = None,
    outcome: str | None = None,
    horizon: str | float | timedelta | None = None,
    related: Any = None,
    join: str | Iterable[str] = (),
    as_of: str | float | date | None = None,
    event: str | int | None = None,
    at: float | Iterable[float] = (),
    treatment: str | int | None = None,
    control: str | None = None,
    protected: str | int | Iterable[str | int] = (),
    sheet: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header: bool | None = None,
    decimal: Literal[".", ","] | None = None,
    date_order: Literal["dmy", "mdy"] | None = None,
    header_row: int | None = None,
    skip_rows: int | Iterable[int] = (),
    query: str | None = None,
    kind: Mapping[Any, Any] | str | Iterable[str] | None = None,
) -> CheckResult:
    """Show what is understood of a table, and warn of what could mislead. Logs nothing.

    Options:
        target: the column to predict (the last)
        drop: leave these columns out
        features: use only these columns
        derive: add a column that is worked out from the others of its row
        task: classification or regression (by the target)
        positive: of two classes, the one that matters (the rarer); with --event, the value that
            says ended
        id: the column that names the rows
        weight: the column that weighs the rows
        group: keep rows that share this column's value together
        time: the column of times: train on the past, and test on the future. A forecast's may be
            several, such as year month
        gap: the time left out between fitted and scored rows, such as 90d, or 0 for none (as far as
            the labels look ahead)
        split: auto follows the copies, groups or time in the table; random ignores them
        test_data: your own test table
        test_size: the test rows' share
        seed: of the split, the folds and the models
        stratify: keep the classes' shares in the split
        folds: for cross-validation
        entity: the column of a log that says whose each row is
        outcome: what to predict: an aggregate over an entity's rows in the next --horizon, such as
            'count(*) = 0' or 'sum(amount)'
        horizon: how far ahead: of a forecast, a number of steps; of a log, a span such as 90d
        related: further tables to learn from: files, or the names of sheets or of a database's
            tables
        join: the keys that link two tables (found from their names and values)
        as_of: only a log's rows before this time are known (all are)
        event: the target is a duration, which has ended where this column says so
        at: give the chance of lasting beyond each of these times
        treatment: predict the effect on the target of the treatments in this column
        control: the treatment that is none (0, false, no, control)
        protected: keep these columns out of the model, and compare their groups
        sheet: the Excel sheet
        encoding: of a file that is not UTF-8, such as cp1252
        separator: the character between cells
        header: take the first row for the columns' names
        decimal: the decimal mark
        date_order: day first or month first
        header_row: the row of the columns' names, counted from 1
        skip_rows: leave out the rows of these numbers; 0 takes none for units or totals
        query: the rows to read, where the table is a database's URL
        kind: a column's kind: number, category, date, text
    """

def compare(
    table: Any = None,
    *,
    target: str | int | None = None,
    drop: str | int | Iterable[str | int] = (),
    features: str | int | Iterable[str | int] = (),
    derive: Mapping[Any, Any] | str | Iterable[str] | None = None,
    task: Literal["classification", "regression"] | None = None,
    positive: str | None = None,
    id: str | int | None = None,
    weight: str | int | None = None,
    group: str | int | None = None,
    time: str | int | Iterable[str | int] | None = None,
    gap: str | float | timedelta | None = None,
    split: Literal["auto", "random"] = "auto",
    test_data: Any = None,
    test_size: float = 0.3,
    seed: int = 42,
    stratify: bool = True,
    folds: int = 5,
    entity: str | int | None = None,
    outcome: str | None = None,
    horizon: str | float | timedelta | None = None,
    related: Any = None,
    join: str | Iterable[str] = (),
    as_of: str | float | date | None = None,
    event: str | int | None = None,
    at: float | Iterable[float] = (),
    treatment: str | int | None = None,
    control: str | None = None,
    metric: Any = None,
    cost: Any = None,
    threshold: float | None = None,
    coverage: float | None = None,
    quantile: float | None = None,
    monotone: Mapping[Any, Any] | str | Iterable[str] | None = None,
    max_columns: int | None = None,
    by: str | int | Iterable[str | int] = (),
    protected: str | int | Iterable[str | int] = (),
    refit: bool | None = None,
    seconds: float | None = None,
    trials: int | None = None,
    families: Any = None,
    prefer: Literal["best", "simplest"] | None = None,
    study: str | None = None,
    pruning: bool = True,
    workers: int | None = None,
    scheduler: str | None = None,
    storage: str | PathLike[str] | None = None,
    device: str = "cpu",
    name: str | None = None,
    note: str | None = None,
    tag: Mapping[Any, Any] | str | Iterable[str] | None = None,
    experiment: str | None = None,
    plots: bool = True,
    plot_features: str | int | Iterable[str | int] = (),
    register: str | None = None,
    force: bool = False,
    sheet: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header: bool | None = None,
    decimal: Literal[".", ","] | None = None,
    date_order: Literal["dmy", "mdy"] | None = None,
    header_row: int | None = None,
    skip_rows: int | Iterable[int] = (),
    query: str | None = None,
    kind: Mapping[Any, Any] | str | Iterable[str] | None = None,
) -> CompareResult:
    """Search every family, or those in `families`, and say which is best and which are tied.

    `families` may also hold your own estimators, and functions from an Optuna trial to one.

    Options:
        target: the column to predict (the last)
        drop: leave these columns out
        features: use only these columns
        derive: add a column that is worked out from the others of its row
        task: classification or regression (by the target)
        positive: of two classes, the one that matters (the rarer); with --event, the value that
            says ended
        id: the column that names the rows
        weight: the column that weighs the rows
        group: keep rows that share this column's value together
        time: the column of times: train on the past, and test on the future. A forecast's may be
            several, such as year month
        gap: the time left out between fitted and scored rows, such as 90d, or 0 for none (as far as
            the labels look ahead)
        split: auto follows the copies, groups or time in the table; random ignores them
        test_data: your own test table
        test_size: the test rows' share
        seed: of the split, the folds and the models
        stratify: keep the classes' shares in the split
        folds: for cross-validation
        entity: the column of a log that says whose each row is
        outcome: what to predict: an aggregate over an entity's rows in the next --horizon, such as
            'count(*) = 0' or 'sum(amount)'
        horizon: how far ahead: of a forecast, a number of steps; of a log, a span such as 90d
        related: further tables to learn from: files, or the names of sheets or of a database's
            tables
        join: the keys that link two tables (found from their names and values)
        as_of: only a log's rows before this time are known (all are)
        event: the target is a duration, which has ended where this column says so
        at: give the chance of lasting beyond each of these times
        treatment: predict the effect on the target of the treatments in this column
        control: the treatment that is none (0, false, no, control)
        metric: what to judge by: log_loss (the default), accuracy, balanced_accuracy, f1_macro,
            roc_auc, average_precision, cost; rmse (the default), mae, r2, rmsle; or a scikit-learn
            scorer; of a forecast, rmsse (the default) for expected values, or mase for medians; of
            a duration, brier (the default) or concordance; of a treatment, effect_error (the
            default), qini or policy_gain
        cost: of mistakes: fn=500,fp=50, or a matrix file; of a treatment: its price, or
            VALUE=PRICE,…
        threshold: the probability from which the positive class is predicted
        coverage: add sets or intervals that hold the truth this often
        quantile: predict the number that this share of outcomes lies below
        monotone: the prediction never falls (1), or never rises (-1), as the column rises
        max_columns: use at most so many columns, chosen on the training rows
        by: score each segment of these columns
        protected: keep these columns out of the model, and compare their groups
        refit: fit the scored model again with its test rows
        seconds: a budget for the whole command
        trials: for each family, earlier ones included (auto: 30 in a search, up to 10 in a
            comparison, or what --seconds allows)
        families: search only these families
        prefer: return and register the best model, or the simplest that is as good
        study: the study's name, by which it resumes
        pruning: stop the trials that trail after a few folds
        workers: run trials in this many processes
        scheduler: run trials on this Dask cluster
        storage: postgresql://… or a journal file (one beside the store)
        device: cpu, or cuda for XGBoost and Chronos
        name: the run's name
        note: a remark that `trialbook runs` shows
        tag: the run's tags
        experiment: the MLflow experiment
        plots: draw the pictures and write the report
        plot_features: the boundary picture's two axes
        register: put the model in MLflow's registry
        force: move the alias even to a model that has not earned it
        sheet: the Excel sheet
        encoding: of a file that is not UTF-8, such as cp1252
        separator: the character between cells
        header: take the first row for the columns' names
        decimal: the decimal mark
        date_order: day first or month first
        header_row: the row of the columns' names, counted from 1
        skip_rows: leave out the rows of these numbers; 0 takes none for units or totals
        query: the rows to read, where the table is a database's URL
        kind: a column's kind: number, category, date, text
    """

def diff(
    run_a: Any,
    run_b: Any,
    *,
    id: str | int | None = None,
    weight: str | int | None = None,
    group: str | int | None = None,
    related: Any = None,
    join: str | Iterable[str] = (),
    as_of: str | float | date | None = None,
    metric: Any = None,
    labels: Any = None,
    on: Any = None,
    sheet: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header: bool | None = None,
    decimal: Literal[".", ","] | None = None,
    date_order: Literal["dmy", "mdy"] | None = None,
    header_row: int | None = None,
    skip_rows: int | Iterable[int] = (),
    query: str | None = None,
) -> DiffResult:
    """Say what changed from one run to another, and whether it helped.

    Each is a result, a model's URI, a run's id, the first characters of one, or a run's name. With
    `on`, their models are paired on that table's rows, without those that either was fitted on.

    Options:
        id: the column that names the rows
        weight: the column that weighs the rows
        group: keep rows that share this column's value together
        related: further tables to learn from: files, or the names of sheets or of a database's
            tables
        join: the keys that link two tables (found from their names and values)
        as_of: only a log's rows before this time are known (all are)
        metric: what to judge by: log_loss (the default), accuracy, balanced_accuracy, f1_macro,
            roc_auc, average_precision, cost; rmse (the default), mae, r2, rmsle; or a scikit-learn
            scorer; of a forecast, rmsse (the default) for expected values, or mase for medians; of
            a duration, brier (the default) or concordance; of a treatment, effect_error (the
            default), qini or policy_gain
        labels: a table with the rows' labels, matched by --id
        on: pair two models on this table's rows
        sheet: the Excel sheet
        encoding: of a file that is not UTF-8, such as cp1252
        separator: the character between cells
        header: take the first row for the columns' names
        decimal: the decimal mark
        date_order: day first or month first
        header_row: the row of the columns' names, counted from 1
        skip_rows: leave out the rows of these numbers; 0 takes none for units or totals
        query: the rows to read, where the table is a database's URL
    """

def evaluate(
    model_uri: str,
    table: Any,
    *,
    id: str | int | None = None,
    weight: str | int | None = None,
    group: str | int | None = None,
    related: Any = None,
    join: str | Iterable[str] = (),
    as_of: str | float | date | None = None,
    metric: Any = None,
    by: str | int | Iterable[str | int] = (),
    protected: str | int | Iterable[str | int] = (),
    labels: Any = None,
    strict: bool = False,
    name: str | None = None,
    note: str | None = None,
    tag: Mapping[Any, Any] | str | Iterable[str] | None = None,
    experiment: str | None = None,
    plots: bool = True,
    plot_features: str | int | Iterable[str | int] = (),
    sheet: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header: bool | None = None,
    decimal: Literal[".", ","] | None = None,
    date_order: Literal["dmy", "mdy"] | None = None,
    header_row: int | None = None,
    skip_rows: int | Iterable[int] = (),
    query: str | None = None,
) -> EvaluateResult:
    """Score a logged model on later rows, say whether it has got worse, and log that as a run.

    The labels are the table's own, or those of `labels`, matched by the column `id`. Without any,
    it reports drift alone.

    Options:
        id: the column that names the rows
        weight: the column that weighs the rows
        group: keep rows that share this column's value together
        related: further tables to learn from: files, or the names of sheets or of a database's
            tables
        join: the keys that link two tables (found from their names and values)
        as_of: only a log's rows before this time are known (all are)
        metric: what to judge by: log_loss (the default), accuracy, balanced_accuracy, f1_macro,
            roc_auc, average_precision, cost; rmse (the default), mae, r2, rmsle; or a scikit-learn
            scorer; of a forecast, rmsse (the default) for expected values, or mase for medians; of
            a duration, brier (the default) or concordance; of a treatment, effect_error (the
            default), qini or policy_gain
        by: score each segment of these columns
        protected: keep these columns out of the model, and compare their groups
        labels: a table with the rows' labels, matched by --id
        strict: need labels, and exit with 3 if the model is really worse
        name: the run's name
        note: a remark that `trialbook runs` shows
        tag: the run's tags
        experiment: the MLflow experiment
        plots: draw the pictures and write the report
        plot_features: the boundary picture's two axes
        sheet: the Excel sheet
        encoding: of a file that is not UTF-8, such as cp1252
        separator: the character between cells
        header: take the first row for the columns' names
        decimal: the decimal mark
        date_order: day first or month first
        header_row: the row of the columns' names, counted from 1
        skip_rows: leave out the rows of these numbers; 0 takes none for units or totals
        query: the rows to read, where the table is a database's URL
    """

def export(model_uri: str, file: Any) -> ExportResult:
    """Write a logged model as a .onnx or a .sql file, once that has given the same answers.

    Options:
    """

def forecast(
    table: Any,
    *,
    target: str | int | None = None,
    drop: str | int | Iterable[str | int] = (),
    time: str | int | Iterable[str | int] | None = None,
    seed: int = 42,
    folds: int = 5,
    horizon: str | float | timedelta | None = None,
    metric: Any = None,
    coverage: float | None = None,
    quantile: float | None = None,
    monotone: Mapping[Any, Any] | str | Iterable[str] | None = None,
    refit: bool | None = None,
    seconds: float | None = None,
    trials: int | None = None,
    families: Any = None,
    prefer: Literal["best", "simplest"] | None = None,
    study: str | None = None,
    pruning: bool = True,
    workers: int | None = None,
    scheduler: str | None = None,
    storage: str | PathLike[str] | None = None,
    device: str = "cpu",
    series: str | int | Iterable[str | int] = (),
    every: str | timedelta | None = None,
    known: str | int | Iterable[str | int] = (),
    holidays: str | None = None,
    chronos: str | None = None,
    future: Any = None,
    output: str | PathLike[str] | None = None,
    totals: str | PathLike[str] | None = None,
    name: str | None = None,
    note: str | None = None,
    tag: Mapping[Any, Any] | str | Iterable[str] | None = None,
    experiment: str | None = None,
    plots: bool = True,
    plot_features: str | int | Iterable[str | int] = (),
    register: str | None = None,
    force: bool = False,
    sheet: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header: bool | None = None,
    decimal: Literal[".", ","] | None = None,
    date_order: Literal["dmy", "mdy"] | None = None,
    header_row: int | None = None,
    skip_rows: int | Iterable[int] = (),
    query: str | None = None,
    kind: Mapping[Any, Any] | str | Iterable[str] | None = None,
) -> CompareResult:
    """Forecast the next `horizon` steps of `target`, by the `time` column, for each of `series`.

    The families are compared on backtests, and the best is fitted on the whole history. The
    result also has the tables `forecast`, `by_step` and `by_series`.

    Options:
        target: the column to predict (the last)
        drop: leave these columns out
        time: the column of times: train on the past, and test on the future. A forecast's may be
            several, such as year month
        seed: of the split, the folds and the models
        folds: for cross-validation
        horizon: how far ahead: of a forecast, a number of steps; of a log, a span such as 90d
        metric: what to judge by: log_loss (the default), accuracy, balanced_accuracy, f1_macro,
            roc_auc, average_precision, cost; rmse (the default), mae, r2, rmsle; or a scikit-learn
            scorer; of a forecast, rmsse (the default) for expected values, or mase for medians; of
            a duration, brier (the default) or concordance; of a treatment, effect_error (the
            default), qini or policy_gain
        coverage: add sets or intervals that hold the truth this often
        quantile: predict the number that this share of outcomes lies below
        monotone: the prediction never falls (1), or never rises (-1), as the column rises
        refit: fit the scored model again with its test rows
        seconds: a budget for the whole command
        trials: for each family, earlier ones included (auto: 30 in a search, up to 10 in a
            comparison, or what --seconds allows)
        families: search only these families
        prefer: return and register the best model, or the simplest that is as good
        study: the study's name, by which it resumes
        pruning: stop the trials that trail after a few folds
        workers: run trials in this many processes
        scheduler: run trials on this Dask cluster
        storage: postgresql://… or a journal file (one beside the store)
        device: cpu, or cuda for XGBoost and Chronos
        series: the columns that tell the series apart
        every: sum the rows by this step, such as day, week or month
        known: the columns whose future is known
        holidays: learn from these holidays, such as DE or DE-BY
        chronos: the weights of the family chronos: a folder, or NAME[@REVISION] on Hugging Face
            (amazon/chronos-2)
        future: a table with the future of the known columns
        output: write the answers to this .csv, .tsv, .xlsx or .parquet file
        totals: write a forecast's sums over the horizon to this file
        name: the run's name
        note: a remark that `trialbook runs` shows
        tag: the run's tags
        experiment: the MLflow experiment
        plots: draw the pictures and write the report
        plot_features: the boundary picture's two axes
        register: put the model in MLflow's registry
        force: move the alias even to a model that has not earned it
        sheet: the Excel sheet
        encoding: of a file that is not UTF-8, such as cp1252
        separator: the character between cells
        header: take the first row for the columns' names
        decimal: the decimal mark
        date_order: day first or month first
        header_row: the row of the columns' names, counted from 1
        skip_rows: leave out the rows of these numbers; 0 takes none for units or totals
        query: the rows to read, where the table is a database's URL
        kind: a column's kind: number, category, date, text
    """

def load_table(
    table: Any = None,
    *,
    target: str | int | None = None,
    drop: str | int | Iterable[str | int] = (),
    features: str | int | Iterable[str | int] = (),
    derive: Mapping[Any, Any] | str | Iterable[str] | None = None,
    task: Literal["classification", "regression"] | None = None,
    weight: str | int | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header: bool | None = None,
    decimal: Literal[".", ","] | None = None,
    date_order: Literal["dmy", "mdy"] | None = None,
    header_row: int | None = None,
    skip_rows: int | Iterable[int] = (),
    query: str | None = None,
    kind: Mapping[Any, Any] | str | Iterable[str] | None = None,
) -> Table:
    """Read a table once, to look at its `frame` or to give it to several of the other functions.

    Options:
        target: the column to predict (the last)
        drop: leave these columns out
        features: use only these columns
        derive: add a column that is worked out from the others of its row
        task: classification or regression (by the target)
        weight: the column that weighs the rows
        sheet: the Excel sheet
        encoding: of a file that is not UTF-8, such as cp1252
        separator: the character between cells
        header: take the first row for the columns' names
        decimal: the decimal mark
        date_order: day first or month first
        header_row: the row of the columns' names, counted from 1
        skip_rows: leave out the rows of these numbers; 0 takes none for units or totals
        query: the rows to read, where the table is a database's URL
        kind: a column's kind: number, category, date, text
    """

def predict(
    model_uri: str,
    table: Any,
    *,
    related: Any = None,
    join: str | Iterable[str] = (),
    as_of: str | float | date | None = None,
    at: float | Iterable[float] = (),
    so_far: str | int | None = None,
    future: Any = None,
    output: str | PathLike[str] | None = None,
    totals: str | PathLike[str] | None = None,
    explain: int = 0,
    top: Any = None,
    rank_by: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header: bool | None = None,
    decimal: Literal[".", ","] | None = None,
    date_order: Literal["dmy", "mdy"] | None = None,
    header_row: int | None = None,
    skip_rows: int | Iterable[int] = (),
    query: str | None = None,
) -> pd.DataFrame:
    """Give the table's rows and columns, followed by `prediction` and the model's other answers.

    A model made by `forecast` takes the table as recent history, and gives the next steps.

    Options:
        related: further tables to learn from: files, or the names of sheets or of a database's
            tables
        join: the keys that link two tables (found from their names and values)
        as_of: only a log's rows before this time are known (all are)
        at: give the chance of lasting beyond each of these times
        so_far: the column that says how long each row has lasted already: give what is left
        future: a table with the future of the known columns
        output: write the answers to this .csv, .tsv, .xlsx or .parquet file
        totals: write a forecast's sums over the horizon to this file
        explain: name the N columns that moved each answer most
        top: keep only the likeliest rows, ranked: 100, or 10%
        rank_by: rank by this, from a row's columns and answers, such as 'probability_True * spend'
        sheet: the Excel sheet
        encoding: of a file that is not UTF-8, such as cp1252
        separator: the character between cells
        header: take the first row for the columns' names
        decimal: the decimal mark
        date_order: day first or month first
        header_row: the row of the columns' names, counted from 1
        skip_rows: leave out the rows of these numbers; 0 takes none for units or totals
        query: the rows to read, where the table is a database's URL
    """

def promote(
    model_uri: str,
    alias: str,
    table: Any = None,
    *,
    id: str | int | None = None,
    weight: str | int | None = None,
    group: str | int | None = None,
    related: Any = None,
    join: str | Iterable[str] = (),
    as_of: str | float | date | None = None,
    metric: Any = None,
    labels: Any = None,
    name: str | None = None,
    note: str | None = None,
    tag: Mapping[Any, Any] | str | Iterable[str] | None = None,
    experiment: str | None = None,
    plots: bool = True,
    plot_features: str | int | Iterable[str | int] = (),
    force: bool = False,
    sheet: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header: bool | None = None,
    decimal: Literal[".", ","] | None = None,
    date_order: Literal["dmy", "mdy"] | None = None,
    header_row: int | None = None,
    skip_rows: int | Iterable[int] = (),
    query: str | None = None,
) -> PromoteResult:
    """Register a model, and move `alias`, given as NAME@ALIAS, to it if it has earned that.

    On the table's new rows it must beat the baseline, and be really better than the alias's holder.

    Options:
        id: the column that names the rows
        weight: the column that weighs the rows
        group: keep rows that share this column's value together
        related: further tables to learn from: files, or the names of sheets or of a database's
            tables
        join: the keys that link two tables (found from their names and values)
        as_of: only a log's rows before this time are known (all are)
        metric: what to judge by: log_loss (the default), accuracy, balanced_accuracy, f1_macro,
            roc_auc, average_precision, cost; rmse (the default), mae, r2, rmsle; or a scikit-learn
            scorer; of a forecast, rmsse (the default) for expected values, or mase for medians; of
            a duration, brier (the default) or concordance; of a treatment, effect_error (the
            default), qini or policy_gain
        labels: a table with the rows' labels, matched by --id
        name: the run's name
        note: a remark that `trialbook runs` shows
        tag: the run's tags
        experiment: the MLflow experiment
        plots: draw the pictures and write the report
        plot_features: the boundary picture's two axes
        force: move the alias even to a model that has not earned it
        sheet: the Excel sheet
        encoding: of a file that is not UTF-8, such as cp1252
        separator: the character between cells
        header: take the first row for the columns' names
        decimal: the decimal mark
        date_order: day first or month first
        header_row: the row of the columns' names, counted from 1
        skip_rows: leave out the rows of these numbers; 0 takes none for units or totals
        query: the rows to read, where the table is a database's URL
    """

def rerun(
    run_id: str,
    table: Any = None,
    *,
    test_data: Any = None,
    related: Any = None,
    refit: bool | None = None,
    device: str = "cpu",
    name: str | None = None,
    note: str | None = None,
    tag: Mapping[Any, Any] | str | Iterable[str] | None = None,
    experiment: str | None = None,
    plots: bool = True,
    plot_features: str | int | Iterable[str | int] = (),
    register: str | None = None,
    force: bool = False,
) -> TrainResult:
    """Make a run's model again from what it logged, and say whether the scores agree.

    Options:
        test_data: your own test table
        related: further tables to learn from: files, or the names of sheets or of a database's
            tables
        refit: fit the scored model again with its test rows
        device: cpu, or cuda for XGBoost and Chronos
        name: the run's name
        note: a remark that `trialbook runs` shows
        tag: the run's tags
        experiment: the MLflow experiment
        plots: draw the pictures and write the report
        plot_features: the boundary picture's two axes
        register: put the model in MLflow's registry
        force: move the alias even to a model that has not earned it
    """

def retrain(
    model_uri: str,
    table: Any,
    *,
    test_data: Any = None,
    related: Any = None,
    join: str | Iterable[str] = (),
    as_of: str | float | date | None = None,
    metric: Any = None,
    refit: bool | None = None,
    seconds: float | None = None,
    trials: int | None = None,
    families: Any = None,
    prefer: Literal["best", "simplest"] | None = None,
    study: str | None = None,
    pruning: bool = True,
    workers: int | None = None,
    scheduler: str | None = None,
    storage: str | PathLike[str] | None = None,
    device: str = "cpu",
    future: Any = None,
    output: str | PathLike[str] | None = None,
    totals: str | PathLike[str] | None = None,
    name: str | None = None,
    note: str | None = None,
    tag: Mapping[Any, Any] | str | Iterable[str] | None = None,
    experiment: str | None = None,
    plots: bool = True,
    plot_features: str | int | Iterable[str | int] = (),
    register: str | None = None,
    force: bool = False,
    sheet: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header: bool | None = None,
    decimal: Literal[".", ","] | None = None,
    date_order: Literal["dmy", "mdy"] | None = None,
    header_row: int | None = None,
    skip_rows: int | Iterable[int] = (),
    query: str | None = None,
) -> TrainResult:
    """Repeat a model's job on new rows, with its options and from its study's best settings.

    The result is that of the command that made the model: `compare`, `search` or `train`.

    Options:
        test_data: your own test table
        related: further tables to learn from: files, or the names of sheets or of a database's
            tables
        join: the keys that link two tables (found from their names and values)
        as_of: only a log's rows before this time are known (all are)
        metric: what to judge by: log_loss (the default), accuracy, balanced_accuracy, f1_macro,
            roc_auc, average_precision, cost; rmse (the default), mae, r2, rmsle; or a scikit-learn
            scorer; of a forecast, rmsse (the default) for expected values, or mase for medians; of
            a duration, brier (the default) or concordance; of a treatment, effect_error (the
            default), qini or policy_gain
        refit: fit the scored model again with its test rows
        seconds: a budget for the whole command
        trials: for each family, earlier ones included (auto: 30 in a search, up to 10 in a
            comparison, or what --seconds allows)
        families: search only these families
        prefer: return and register the best model, or the simplest that is as good
        study: the study's name, by which it resumes
        pruning: stop the trials that trail after a few folds
        workers: run trials in this many processes
        scheduler: run trials on this Dask cluster
        storage: postgresql://… or a journal file (one beside the store)
        device: cpu, or cuda for XGBoost and Chronos
        future: a table with the future of the known columns
        output: write the answers to this .csv, .tsv, .xlsx or .parquet file
        totals: write a forecast's sums over the horizon to this file
        name: the run's name
        note: a remark that `trialbook runs` shows
        tag: the run's tags
        experiment: the MLflow experiment
        plots: draw the pictures and write the report
        plot_features: the boundary picture's two axes
        register: put the model in MLflow's registry
        force: move the alias even to a model that has not earned it
        sheet: the Excel sheet
        encoding: of a file that is not UTF-8, such as cp1252
        separator: the character between cells
        header: take the first row for the columns' names
        decimal: the decimal mark
        date_order: day first or month first
        header_row: the row of the columns' names, counted from 1
        skip_rows: leave out the rows of these numbers; 0 takes none for units or totals
        query: the rows to read, where the table is a database's URL
    """

def runs(
    experiment: str | None = None,
    *,
    sort: str | None = None,
    limit: int = 200,
    tag: Mapping[Any, Any] | str | Iterable[str] | None = None,
) -> RunsResult:
    """List your own runs, without their trials: the latest first, or the best by `sort`.

    Options:
        sort: list the best first by this metric, such as cv_log_loss
        limit: the most runs to list
        tag: the run's tags
        experiment: the MLflow experiment
    """

def search(
    family: Any,
    table: Any = None,
    *,
    space: Callable[[Any], dict[str, Any]] | None = None,
    params: Mapping[str, Any] | None = None,
    target: str | int | None = None,
    drop: str | int | Iterable[str | int] = (),
    features: str | int | Iterable[str | int] = (),
    derive: Mapping[Any, Any] | str | Iterable[str] | None = None,
    task: Literal["classification", "regression"] | None = None,
    positive: str | None = None,
    id: str | int | None = None,
    weight: str | int | None = None,
    group: str | int | None = None,
    time: str | int | Iterable[str | int] | None = None,
    gap: str | float | timedelta | None = None,
    split: Literal["auto", "random"] = "auto",
    test_data: Any = None,
    test_size: float = 0.3,
    seed: int = 42,
    stratify: bool = True,
    folds: int = 5,
    entity: str | int | None = None,
    outcome: str | None = None,
    horizon: str | float | timedelta | None = None,
    related: Any = None,
    join: str | Iterable[str] = (),
    as_of: str | float | date | None = None,
    event: str | int | None = None,
    at: float | Iterable[float] = (),
    treatment: str | int | None = None,
    control: str | None = None,
    metric: Any = None,
    cost: Any = None,
    threshold: float | None = None,
    coverage: float | None = None,
    quantile: float | None = None,
    monotone: Mapping[Any, Any] | str | Iterable[str] | None = None,
    max_columns: int | None = None,
    by: str | int | Iterable[str | int] = (),
    protected: str | int | Iterable[str | int] = (),
    refit: bool | None = None,
    seconds: float | None = None,
    trials: int | None = None,
    vary: str | Iterable[str] = (),
    study: str | None = None,
    pruning: bool = True,
    workers: int | None = None,
    scheduler: str | None = None,
    storage: str | PathLike[str] | None = None,
    device: str = "cpu",
    name: str | None = None,
    note: str | None = None,
    tag: Mapping[Any, Any] | str | Iterable[str] | None = None,
    experiment: str | None = None,
    plots: bool = True,
    plot_features: str | int | Iterable[str | int] = (),
    register: str | None = None,
    force: bool = False,
    sheet: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header: bool | None = None,
    decimal: Literal[".", ","] | None = None,
    date_order: Literal["dmy", "mdy"] | None = None,
    header_row: int | None = None,
    skip_rows: int | Iterable[int] = (),
    query: str | None = None,
    kind: Mapping[Any, Any] | str | Iterable[str] | None = None,
    **more_params: Any,
) -> SearchResult:
    """Tune a family, given by name, or a function from an Optuna trial to an estimator.

    For a family, `vary` limits the search to some parameters, or `space`, a function from a
    trial to parameters, replaces its ranges. `params` and other keyword arguments fix the rest,
    or give a parameter's range as "LOW:HIGH".

    Options:
        target: the column to predict (the last)
        drop: leave these columns out
        features: use only these columns
        derive: add a column that is worked out from the others of its row
        task: classification or regression (by the target)
        positive: of two classes, the one that matters (the rarer); with --event, the value that
            says ended
        id: the column that names the rows
        weight: the column that weighs the rows
        group: keep rows that share this column's value together
        time: the column of times: train on the past, and test on the future. A forecast's may be
            several, such as year month
        gap: the time left out between fitted and scored rows, such as 90d, or 0 for none (as far as
            the labels look ahead)
        split: auto follows the copies, groups or time in the table; random ignores them
        test_data: your own test table
        test_size: the test rows' share
        seed: of the split, the folds and the models
        stratify: keep the classes' shares in the split
        folds: for cross-validation
        entity: the column of a log that says whose each row is
        outcome: what to predict: an aggregate over an entity's rows in the next --horizon, such as
            'count(*) = 0' or 'sum(amount)'
        horizon: how far ahead: of a forecast, a number of steps; of a log, a span such as 90d
        related: further tables to learn from: files, or the names of sheets or of a database's
            tables
        join: the keys that link two tables (found from their names and values)
        as_of: only a log's rows before this time are known (all are)
        event: the target is a duration, which has ended where this column says so
        at: give the chance of lasting beyond each of these times
        treatment: predict the effect on the target of the treatments in this column
        control: the treatment that is none (0, false, no, control)
        metric: what to judge by: log_loss (the default), accuracy, balanced_accuracy, f1_macro,
            roc_auc, average_precision, cost; rmse (the default), mae, r2, rmsle; or a scikit-learn
            scorer; of a forecast, rmsse (the default) for expected values, or mase for medians; of
            a duration, brier (the default) or concordance; of a treatment, effect_error (the
            default), qini or policy_gain
        cost: of mistakes: fn=500,fp=50, or a matrix file; of a treatment: its price, or
            VALUE=PRICE,…
        threshold: the probability from which the positive class is predicted
        coverage: add sets or intervals that hold the truth this often
        quantile: predict the number that this share of outcomes lies below
        monotone: the prediction never falls (1), or never rises (-1), as the column rises
        max_columns: use at most so many columns, chosen on the training rows
        by: score each segment of these columns
        protected: keep these columns out of the model, and compare their groups
        refit: fit the scored model again with its test rows
        seconds: a budget for the whole command
        trials: for each family, earlier ones included (auto: 30 in a search, up to 10 in a
            comparison, or what --seconds allows)
        vary: search only these parameters
        study: the study's name, by which it resumes
        pruning: stop the trials that trail after a few folds
        workers: run trials in this many processes
        scheduler: run trials on this Dask cluster
        storage: postgresql://… or a journal file (one beside the store)
        device: cpu, or cuda for XGBoost and Chronos
        name: the run's name
        note: a remark that `trialbook runs` shows
        tag: the run's tags
        experiment: the MLflow experiment
        plots: draw the pictures and write the report
        plot_features: the boundary picture's two axes
        register: put the model in MLflow's registry
        force: move the alias even to a model that has not earned it
        sheet: the Excel sheet
        encoding: of a file that is not UTF-8, such as cp1252
        separator: the character between cells
        header: take the first row for the columns' names
        decimal: the decimal mark
        date_order: day first or month first
        header_row: the row of the columns' names, counted from 1
        skip_rows: leave out the rows of these numbers; 0 takes none for units or totals
        query: the rows to read, where the table is a database's URL
        kind: a column's kind: number, category, date, text
    """

def train(
    family: Any,
    table: Any = None,
    *,
    params: Mapping[str, Any] | None = None,
    target: str | int | None = None,
    drop: str | int | Iterable[str | int] = (),
    features: str | int | Iterable[str | int] = (),
    derive: Mapping[Any, Any] | str | Iterable[str] | None = None,
    task: Literal["classification", "regression"] | None = None,
    positive: str | None = None,
    id: str | int | None = None,
    weight: str | int | None = None,
    group: str | int | None = None,
    time: str | int | Iterable[str | int] | None = None,
    gap: str | float | timedelta | None = None,
    split: Literal["auto", "random"] = "auto",
    test_data: Any = None,
    test_size: float = 0.3,
    seed: int = 42,
    stratify: bool = True,
    folds: int = 5,
    entity: str | int | None = None,
    outcome: str | None = None,
    horizon: str | float | timedelta | None = None,
    related: Any = None,
    join: str | Iterable[str] = (),
    as_of: str | float | date | None = None,
    event: str | int | None = None,
    at: float | Iterable[float] = (),
    treatment: str | int | None = None,
    control: str | None = None,
    metric: Any = None,
    cost: Any = None,
    threshold: float | None = None,
    coverage: float | None = None,
    quantile: float | None = None,
    monotone: Mapping[Any, Any] | str | Iterable[str] | None = None,
    max_columns: int | None = None,
    by: str | int | Iterable[str | int] = (),
    protected: str | int | Iterable[str | int] = (),
    refit: bool | None = None,
    device: str = "cpu",
    name: str | None = None,
    note: str | None = None,
    tag: Mapping[Any, Any] | str | Iterable[str] | None = None,
    experiment: str | None = None,
    plots: bool = True,
    plot_features: str | int | Iterable[str | int] = (),
    register: str | None = None,
    force: bool = False,
    sheet: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header: bool | None = None,
    decimal: Literal[".", ","] | None = None,
    date_order: Literal["dmy", "mdy"] | None = None,
    header_row: int | None = None,
    skip_rows: int | Iterable[int] = (),
    query: str | None = None,
    kind: Mapping[Any, Any] | str | Iterable[str] | None = None,
    **more_params: Any,
) -> TrainResult:
    """Fit a family, given by name, or any scikit-learn estimator, and log the run.

    The model's parameters go in `params`, or among the keywords unless an option has their name.

    Options:
        target: the column to predict (the last)
        drop: leave these columns out
        features: use only these columns
        derive: add a column that is worked out from the others of its row
        task: classification or regression (by the target)
        positive: of two classes, the one that matters (the rarer); with --event, the value that
            says ended
        id: the column that names the rows
        weight: the column that weighs the rows
        group: keep rows that share this column's value together
        time: the column of times: train on the past, and test on the future. A forecast's may be
            several, such as year month
        gap: the time left out between fitted and scored rows, such as 90d, or 0 for none (as far as
            the labels look ahead)
        split: auto follows the copies, groups or time in the table; random ignores them
        test_data: your own test table
        test_size: the test rows' share
        seed: of the split, the folds and the models
        stratify: keep the classes' shares in the split
        folds: for cross-validation
        entity: the column of a log that says whose each row is
        outcome: what to predict: an aggregate over an entity's rows in the next --horizon, such as
            'count(*) = 0' or 'sum(amount)'
        horizon: how far ahead: of a forecast, a number of steps; of a log, a span such as 90d
        related: further tables to learn from: files, or the names of sheets or of a database's
            tables
        join: the keys that link two tables (found from their names and values)
        as_of: only a log's rows before this time are known (all are)
        event: the target is a duration, which has ended where this column says so
        at: give the chance of lasting beyond each of these times
        treatment: predict the effect on the target of the treatments in this column
        control: the treatment that is none (0, false, no, control)
        metric: what to judge by: log_loss (the default), accuracy, balanced_accuracy, f1_macro,
            roc_auc, average_precision, cost; rmse (the default), mae, r2, rmsle; or a scikit-learn
            scorer; of a forecast, rmsse (the default) for expected values, or mase for medians; of
            a duration, brier (the default) or concordance; of a treatment, effect_error (the
            default), qini or policy_gain
        cost: of mistakes: fn=500,fp=50, or a matrix file; of a treatment: its price, or
            VALUE=PRICE,…
        threshold: the probability from which the positive class is predicted
        coverage: add sets or intervals that hold the truth this often
        quantile: predict the number that this share of outcomes lies below
        monotone: the prediction never falls (1), or never rises (-1), as the column rises
        max_columns: use at most so many columns, chosen on the training rows
        by: score each segment of these columns
        protected: keep these columns out of the model, and compare their groups
        refit: fit the scored model again with its test rows
        device: cpu, or cuda for XGBoost and Chronos
        name: the run's name
        note: a remark that `trialbook runs` shows
        tag: the run's tags
        experiment: the MLflow experiment
        plots: draw the pictures and write the report
        plot_features: the boundary picture's two axes
        register: put the model in MLflow's registry
        force: move the alias even to a model that has not earned it
        sheet: the Excel sheet
        encoding: of a file that is not UTF-8, such as cp1252
        separator: the character between cells
        header: take the first row for the columns' names
        decimal: the decimal mark
        date_order: day first or month first
        header_row: the row of the columns' names, counted from 1
        skip_rows: leave out the rows of these numbers; 0 takes none for units or totals
        query: the rows to read, where the table is a database's URL
        kind: a column's kind: number, category, date, text
    """
