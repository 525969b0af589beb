"""Every option of every command, declared once. Imports nothing heavy."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import Any

from trialbook.errors import InputError, choices_for
from trialbook.io.options import ReadOptions
from trialbook.io.urls import is_database_url
from trialbook.options.declaration import (
    ANSWERS,
    COLUMNS,
    FIRST,
    FITTING,
    LOADING,
    LOGGING,
    LOGS,
    MODELLING,
    OF_NEW_ROWS,
    OUTCOMES,
    RERUN,
    RUN,
    SCORING,
    SEARCH,
    SEARCHING,
    SPLITTING,
    STUDY,
    Option,
    option,
    options_of,
)
from trialbook.options.rules import (
    Choice,
    ColumnName,
    Direction,
    Horizon,
    Location,
    Models,
    Moment,
    Pairs,
    PositiveNumber,
    Rule,
    Several,
    Share,
    Source,
    Sources,
    Step,
    Switch,
    Text,
    TimeColumns,
    TimeSpan,
    WholeNumber,
)

SEARCH_TRIALS = 30
COMPARE_TRIALS = 10  # for each family, at most

OF_RELATED = ("related", "join", "as_of")
ONE_TIME_COLUMN = "--time takes several columns only in a forecast."

_COLUMN = ColumnName()
_COLUMNS = Several(_COLUMN)
_NAME = Text(r"(?s)(?=.*\S).{1,250}", "Give it a name of up to 250 characters, or leave it out.")
_DEVICE = Text(r"cpu|cuda(:\d+)?", "Give cpu, cuda or cuda:N.")
_JOIN = Text(r"[^=]+=[^=]+", "Write it as orders.customer=customers.id.")
_STUDY_NAME = Text(r"(?a)[^/\\\x00-\x1f]{1,25}|[\w .-]{1,100}", "Give a short name with no slash.")
_TAG_NAME = Text(
    r"(?!mlflow\.|trialbook\.|best\.)(?=.{1,250}$)\w[\w -]*(\.[\w-]+)*",
    "Name a tag with letters, digits, spaces, dashes and points, and do not start with `mlflow.`, "
    "`trialbook.` or `best.`.",
)
REGISTERED_NAME = Text(
    r"(?a)(?![.\s]*(@|$))[^/\\:@%\x00-\x1f]{1,256}(@(?!(?i:latest|v\d+)$)[\w-]{1,255})?",
    "Give NAME or NAME@ALIAS: a name with a letter and no slash, colon or %, and an alias other "
    "than `latest` or `v1`.",
)
_METRICS = (
    "log_loss (the default), accuracy, balanced_accuracy, f1_macro, roc_auc, average_precision, "
    "cost; rmse (the default), mae, r2, rmsle; or a scikit-learn scorer; of a forecast, rmsse "
    "(the default) for expected values, or mase for medians; of a duration, brier (the default) "
    "or concordance; of a treatment, effect_error (the default), qini or policy_gain"
)

_of_split = partial(option, commands=SPLITTING, heading=COLUMNS, defines=STUDY)
_of_answers = partial(option, commands=FITTING, heading=ANSWERS, defines=RERUN)
_of_study = partial(option, commands=SEARCHING, heading=SEARCH)
_of_run = partial(option, commands=LOGGING, heading=RUN)
_of_log = partial(option, commands=SPLITTING, heading=LOGS, defines=RERUN)
_of_outcome = partial(option, commands=SPLITTING, heading=OUTCOMES, defines=STUDY)
_of_forecast = partial(option, commands=("forecast",), defines=RERUN)


@dataclass(frozen=True)
class Settings:
    """What a command was asked to do. `Settings.of` makes it from keyword arguments."""

    # Columns and split

    target: str | None = option(
        None, _COLUMN, "the column to predict (the last)", (*LOADING, "forecast"), defines=STUDY
    )
    drop: tuple[str, ...] = option((), _COLUMNS, "leave these columns out", (*LOADING, "forecast"))
    features: tuple[str, ...] = option((), _COLUMNS, "use only these columns", LOADING, COLUMNS)
    derive: dict[str, str] = option(
        {},
        Pairs(_NAME, Text()),
        "add a column that is worked out from the others of its row",
        LOADING,
        COLUMNS,
        metavar="NAME=SQL",
        defines=RERUN,
        example={"net": "size * (1 - rate)"},
    )
    task: str | None = option(
        None,
        Choice("classification", "regression"),
        "classification or regression (by the target)",
        LOADING,
        COLUMNS,
        defines=RERUN,
    )
    positive: str | None = _of_split(
        None,
        Text(),
        "of two classes, the one that matters (the rarer); with --event, the value that says ended",
        metavar="LABEL",
        defines=RERUN,
    )
    id: str | None = _of_split(
        None,
        _COLUMN,
        "the column that names the rows",
        commands=(*SPLITTING, *SCORING),
        example="id",
    )
    weight: str | None = _of_split(
        None,
        _COLUMN,
        "the column that weighs the rows",
        commands=(*LOADING, *SCORING),
        example="weight",
    )
    group: str | None = _of_split(
        None,
        _COLUMN,
        "keep rows that share this column's value together",
        commands=(*SPLITTING, *SCORING),
        example="group",
    )
    time: Any = _of_split(
        None,
        TimeColumns(),
        "the column of times: train on the past, and test on the future. A forecast's may be "
        "several, such as year month",
        commands=(*SPLITTING, "forecast"),
        example="time",
    )
    gap: str | None = _of_split(
        None,
        TimeSpan(),
        "the time left out between fitted and scored rows, such as 90d, or 0 for none (as far as "
        "the labels look ahead)",
        metavar="SPAN",
    )
    split: str = _of_split(
        "auto",
        Choice("auto", "random"),
        "auto follows the copies, groups or time in the table; random ignores them",
        metavar="HOW",
        example="random",
    )
    test_data: Any = option(
        None,
        Source(),
        "your own test table",
        (*SPLITTING, "rerun", "retrain"),
        COLUMNS,
        metavar="FILE",
    )
    test_size: float = _of_split(0.3, Share(), "the test rows' share", metavar="SHARE", example=0.4)
    seed: int = _of_split(
        42,
        WholeNumber(0, 2**32 - 1),
        "of the split, the folds and the models",
        commands=(*SPLITTING, "forecast"),
        metavar="N",
    )
    stratify: bool = _of_split(
        True, Switch(), "keep the classes' shares in the split", example=False
    )
    folds: int = _of_split(
        5,
        WholeNumber(2, 100),
        "for cross-validation",
        commands=(*SPLITTING, "forecast"),
        metavar="N",
        example=2,
    )
    reading: ReadOptions = field(default_factory=ReadOptions)

    # Logs and related tables

    entity: str | None = _of_log(None, _COLUMN, "the column of a log that says whose each row is")
    outcome: str | None = _of_log(
        None,
        Text(),
        "what to predict: an aggregate over an entity's rows in the next --horizon, such as "
        "'count(*) = 0' or 'sum(amount)'",
        metavar="SQL",
    )
    horizon: Any = _of_log(
        None,
        Horizon(),
        "how far ahead: of a forecast, a number of steps; of a log, a span such as 90d",
        commands=(*SPLITTING, "forecast"),
        heading=FIRST,
        metavar="SPAN",
    )
    related: Any = _of_log(
        None,
        Sources(),
        "further tables to learn from: files, or the names of sheets or of a database's tables",
        commands=(*SPLITTING, *OF_NEW_ROWS),
        metavar="TABLE",
        defines=None,
    )
    join: tuple[str, ...] = _of_log(
        (),
        Several(_JOIN),
        "the keys that link two tables (found from their names and values)",
        commands=(*SPLITTING, *SCORING, "predict", "retrain"),
        metavar="A.X=B.Y",
    )
    as_of: str | None = _of_log(
        None,
        Moment(),
        "only a log's rows before this time are known (all are)",
        commands=(*SPLITTING, *SCORING, "predict", "retrain"),
        metavar="TIME",
    )

    # Durations and treatments

    event: str | None = _of_outcome(
        None, _COLUMN, "the target is a duration, which has ended where this column says so"
    )
    at: tuple[float, ...] = _of_outcome(
        (),
        Several(PositiveNumber()),
        "give the chance of lasting beyond each of these times",
        commands=(*SPLITTING, "predict"),
        metavar="TIME",
        defines=RERUN,
    )
    so_far: str | None = option(
        None,
        _COLUMN,
        "the column that says how long each row has lasted already: give what is left",
        ("predict",),
    )
    treatment: str | None = _of_outcome(
        None, _COLUMN, "predict the effect on the target of the treatments in this column"
    )
    control: str | None = _of_outcome(
        None, Text(), "the treatment that is none (0, false, no, control)", metavar="VALUE"
    )

    # The model's answers

    metric: Any = option(
        None,
        Rule(),
        f"what to judge by: {_METRICS}",
        (*FITTING, *SCORING, "retrain", "forecast"),
        example="accuracy",
    )
    cost: Any = _of_answers(
        None,
        Rule(),
        "of mistakes: fn=500,fp=50, or a matrix file; of a treatment: its price, or VALUE=PRICE,…",
        metavar="COSTS",
        example="fn=5,fp=1",
    )
    threshold: float | None = _of_answers(
        None,
        Share(),
        "the probability from which the positive class is predicted",
        metavar="P",
        defines=STUDY,
        example=0.3,
    )
    coverage: float | None = _of_answers(
        None,
        Share(),
        "add sets or intervals that hold the truth this often",
        commands=(*FITTING, "forecast"),
        metavar="SHARE",
        example=0.8,
    )
    quantile: float | None = _of_answers(
        None,
        Share(),
        "predict the number that this share of outcomes lies below",
        commands=(*FITTING, "forecast"),
        metavar="SHARE",
        defines=STUDY,
        example=0.8,
    )
    monotone: dict[str, int] = _of_answers(
        {},
        Pairs(_COLUMN, Direction()),
        "the prediction never falls (1), or never rises (-1), as the column rises",
        commands=(*FITTING, "forecast"),
        metavar="COLUMN=1|-1",
        defines=STUDY,
        example={"size": 1},
    )
    max_columns: int | None = _of_answers(
        None,
        WholeNumber(1, 25_000),
        "use at most so many columns, chosen on the training rows",
        metavar="N",
        defines=STUDY,
        example=2,
    )
    by: tuple[str, ...] = _of_answers(
        (),
        _COLUMNS,
        "score each segment of these columns",
        commands=(*FITTING, "evaluate"),
        example="group",
    )
    protected: tuple[str, ...] = _of_answers(
        (),
        _COLUMNS,
        "keep these columns out of the model, and compare their groups",
        commands=(*SPLITTING, "evaluate"),
        example="group",
    )
    refit: bool | None = _of_answers(
        None,
        Switch(),
        "fit the scored model again with its test rows",
        commands=MODELLING,
        example=True,
    )

    # The study

    seconds: float | None = _of_study(
        None, PositiveNumber(), "a budget for the whole command", heading=FIRST, metavar="S"
    )
    trials: int | None = _of_study(
        None,
        WholeNumber(1, 1_000_000, allows_auto=True),
        f"for each family, earlier ones included (auto: {SEARCH_TRIALS} in a search, up to "
        f"{COMPARE_TRIALS} in a comparison, or what --seconds allows)",
        metavar="N",
    )
    families: Any = _of_study(
        None, Models(), "search only these families", commands=("compare", "retrain", "forecast")
    )
    vary: tuple[str, ...] = _of_study(
        (), Several(Text()), "search only these parameters", commands=("search",)
    )
    prefer: str | None = _of_study(
        None,
        Choice("best", "simplest"),
        "return and register the best model, or the simplest that is as good",
        commands=("compare", "retrain", "forecast"),
        metavar="WHICH",
    )
    study: str | None = _of_study(None, _STUDY_NAME, "the study's name, by which it resumes")
    pruning: bool = _of_study(True, Switch(), "stop the trials that trail after a few folds")
    workers: int | None = _of_study(
        None, WholeNumber(1, 1024), "run trials in this many processes", metavar="N"
    )
    scheduler: str | None = _of_study(
        None, Text(), "run trials on this Dask cluster", metavar="ADDRESS"
    )
    storage: str | None = _of_study(
        None, Location(), "postgresql://… or a journal file (one beside the store)", metavar="URL"
    )
    device: str = option("cpu", _DEVICE, "cpu, or cuda for XGBoost and Chronos", MODELLING, SEARCH)

    # Forecasts

    series: tuple[str, ...] = _of_forecast((), _COLUMNS, "the columns that tell the series apart")
    every: str | None = _of_forecast(
        None, Step(), "sum the rows by this step, such as day, week or month", metavar="STEP"
    )
    known: tuple[str, ...] = _of_forecast((), _COLUMNS, "the columns whose future is known")
    holidays: str | None = _of_forecast(
        None, Text(), "learn from these holidays, such as DE or DE-BY", metavar="COUNTRY[-REGION]"
    )
    chronos: str | None = _of_forecast(
        None,
        Text(),
        "the weights of the family chronos: a folder, or NAME[@REVISION] on Hugging Face "
        "(amazon/chronos-2)",
        metavar="MODEL",
    )
    future: Any = option(
        None,
        Source(),
        "a table with the future of the known columns",
        ("forecast", "predict", "retrain"),
        metavar="FILE",
    )

    # A model in use

    output: Any = option(
        None,
        Location(),
        "write the answers to this .csv, .tsv, .xlsx or .parquet file",
        ("predict", "forecast", "retrain"),
        metavar="FILE",
    )
    totals: Any = option(
        None,
        Location(),
        "write a forecast's sums over the horizon to this file",
        ("predict", "forecast", "retrain"),
        metavar="FILE",
    )
    explain: int = option(
        0,
        WholeNumber(0, 25_000),
        "name the N columns that moved each answer most",
        ("predict",),
        metavar="N",
    )
    top: Any = option(
        None, Rule(), "keep only the likeliest rows, ranked: 100, or 10%", ("predict",), metavar="N"
    )
    rank_by: str | None = option(
        None,
        Text(),
        "rank by this, from a row's columns and answers, such as 'probability_True * spend'",
        ("predict",),
        metavar="SQL",
    )
    labels: Any = option(
        None, Source(), "a table with the rows' labels, matched by --id", SCORING, metavar="FILE"
    )
    on: Any = option(
        None, Source(), "pair two models on this table's rows", ("diff",), metavar="TABLE"
    )
    strict: bool = option(
        False, Switch(), "need labels, and exit with 3 if the model is really worse", ("evaluate",)
    )
    host: str = option(
        "127.0.0.1",
        Text(),
        "the name or address to listen on; any but this machine's own needs TRIALBOOK_PASSWORD",
        ("app",),
    )
    port: int = option(8050, WholeNumber(0, 65_535), "the page's port", ("app",), metavar="N")
    upload_limit: int = option(
        50, WholeNumber(1, 2000), "the most megabytes in one upload", ("app",), metavar="MB"
    )
    sort: str | None = option(
        None,
        Text(),
        "list the best first by this metric, such as cv_log_loss",
        ("runs",),
        metavar="METRIC",
    )
    limit: int = option(200, WholeNumber(1, 10**9), "the most runs to list", ("runs",), metavar="N")

    # Logging

    name: str | None = _of_run(None, _NAME, "the run's name", metavar="TEXT")
    note: str | None = _of_run(None, Text(), "a remark that `trialbook runs` shows", metavar="TEXT")
    tag: dict[str, str] = _of_run(
        {}, Pairs(_TAG_NAME, Text()), "the run's tags", commands=(*LOGGING, "runs"), metavar="K=V"
    )
    experiment: str | None = _of_run(
        None, _NAME, "the MLflow experiment", commands=(*LOGGING, "runs")
    )
    plots: bool = _of_run(True, Switch(), "draw the pictures and write the report")
    plot_features: tuple[str, ...] = _of_run((), _COLUMNS, "the boundary picture's two axes")
    register: str | None = _of_run(
        None,
        REGISTERED_NAME,
        "put the model in MLflow's registry",
        commands=MODELLING,
        metavar="NAME[@ALIAS]",
    )
    force: bool = _of_run(
        False,
        Switch(),
        "move the alias even to a model that has not earned it",
        commands=(*MODELLING, "promote"),
    )

    @classmethod
    def of(cls, options: Mapping[str, Any], command: str | None = None) -> Settings:
        """Check keyword arguments. Those that the command has no use for are refused."""
        values = {}
        for keyword, given in options.items():
            name = option_name(keyword)
            if name not in OPTIONS:
                known = options_for(command) if command else OPTIONS
                raise InputError(f"There is no option {keyword!r}. {choices_for(keyword, known)}")
            if given is None:
                continue
            declared = OPTIONS[name]
            if command and command not in declared.commands:
                raise InputError(
                    f"{name} is no option of {command}, but of {', '.join(declared.commands)}. "
                    "Leave it out."
                )
            value = declared.rule.parse(declared.flag, given)
            if keyword == name:
                values[name] = value
            elif value:
                values[name] = False
        of_file = {name: values.pop(name) for name in options_of(ReadOptions) if name in values}
        others = [value for name, value in values.items() if isinstance(OPTIONS[name].rule, Source)]
        reading = ReadOptions(**of_file, query_is_shared=any(map(is_database_url, others)))
        return cls(**values, reading=reading)

    @classmethod
    def restored(cls, stored: Mapping[str, Any]) -> Settings:
        """Give the settings again from what `for_rerun` made of them."""
        settings = cls.of(stored)
        # The rows that a query gave may now be given as a file.
        return replace(settings, reading=replace(settings.reading, query_is_shared=True))

    def __post_init__(self) -> None:
        if self.reading.header_row and self.reading.header is False:
            raise InputError("--header-row and --no-header disagree. Give one.")
        if self.plot_features and not len(self.plot_features) == len(set(self.plot_features)) == 2:
            raise InputError("--plot-features takes the names of two different columns.")
        if isinstance(self.time, tuple) and (self.horizon is None or self.entity is not None):
            raise InputError(f"{ONE_TIME_COLUMN} Here, join them in one column.")
        if self.workers and self.scheduler:
            raise InputError("--workers and --scheduler both say where trials run. Give one.")

    def __getitem__(self, name: str) -> Any:
        """Give an option's value, whether it is a field here or of `reading`."""
        return getattr(self if name in _FIELDS else self.reading, name)

    def has(self, name: str) -> bool:
        """Tell whether an option that has no default was given."""
        return self[name] is not None and not (isinstance(self[name], tuple) and not self[name])

    def refuse(self, names: Iterable[str], why: str) -> None:
        """Refuse any of these options that was given. `why` follows its flag in the message."""
        for name in names:
            if self.has(name):
                raise InputError(f"{OPTIONS[name].flag} {why}. Leave it out.")

    @property
    def further_sources(self) -> list[Any]:
        """The tables that options name, beside the command's own."""
        names = [name for name, declared in OPTIONS.items() if isinstance(declared.rule, Source)]
        given = [self[name] for name in names if self[name] is not None]
        return [table for one in given for table in (one if isinstance(one, list) else [one])]

    def for_rerun(self) -> dict[str, Any]:
        """Give what decides a run's rows, columns and answers."""
        return {name: self[name] for name, declared in OPTIONS.items() if declared.defines}


OPTIONS = options_of(Settings) | options_of(ReadOptions)
_FIELDS = {declared.name for declared in fields(Settings)}


def options_for(command: str) -> dict[str, Option]:
    return {name: declared for name, declared in OPTIONS.items() if command in declared.commands}


def other_commands_of(flag: str) -> str:
    """List the commands that have a flag, in words."""
    declared = OPTIONS.get(option_name(flag.lstrip("-").replace("-", "_")))
    return ", ".join(declared.commands) if declared and flag.startswith("--") else ""


def option_name(keyword: str) -> str:
    """A switch also goes by its flag's own name: `no_plots=True` is `plots=False`."""
    name = keyword.removeprefix("no_")
    return name if name in OPTIONS and OPTIONS[name].is_switch else keyword
