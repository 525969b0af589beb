"""Every option of a command, with its default and its rule. Imports nothing heavy."""

import os
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from numbers import Integral, Real
from typing import Any

from trialbook.errors import InputError, choices_for
from trialbook.io.options import ReadOptions

TASKS = ("classification", "regression")
KINDS = ("number", "category", "date", "text")
SEARCH_TRIALS = 30
COMPARE_TRIALS = 10  # for each family

# The options that decide a run's rows, columns and answers: a rerun takes them from the run.
_FOR_RERUN = (
    *("target", "task", "positive", "group", "time", "id", "weight", "test_size", "seed"),
    *("stratify", "folds", "threshold", "coverage", "by", "refit", "derived_features"),
)
# A model's parameter of one of these names could be given as a keyword before the option existed.
NEWER_OPTIONS = frozenset(
    ("kind", "task", "id", "weight", "name", "note", "tag", "cost", "threshold", "coverage")
) | {"by", "refit", "pruning", "prefer"}


@dataclass(frozen=True)
class Settings:
    target: str | None = None
    task: str | None = None
    features: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()
    reading: ReadOptions = field(default_factory=ReadOptions)
    positive: str | None = None
    group: str | None = None
    time: str | None = None
    id: str | None = None
    weight: str | None = None
    test_data: Any = None
    test_size: float = 0.3
    seed: int = 42
    stratify: bool = True
    folds: int = 5
    metric: Any = None  # a name, a scikit-learn scorer or a function; by default the task's loss
    cost: Any = None
    threshold: float | None = None
    coverage: float | None = None
    by: tuple[str, ...] = ()
    refit: bool = False
    trials: int | None = None
    seconds: float | None = None
    study: str | None = None
    pruning: bool = True
    prefer: str | None = None
    plot_features: tuple[str, ...] = ()
    plots: bool = True
    experiment: str | None = None
    name: str | None = None
    note: str | None = None
    tag: dict[str, str] = field(default_factory=dict)
    register: str | None = None
    workers: int | None = None
    scheduler: str | None = None
    storage: str | None = None
    device: str = "cpu"
    derived_features: bool = True  # n-grams, and days between dates; format 1 had neither

    @classmethod
    def take(cls, options: dict[str, Any]) -> tuple["Settings", dict[str, Any]]:
        """The settings among a call's keyword arguments, and the arguments left over."""
        rest = dict(options)
        for name in ("plots", "stratify", "header", "pruning"):  # also under the flag's own name
            if rest.pop(f"no_{name}", False):
                rest[name] = False

        def take_fields(kind: type) -> dict[str, Any]:
            taken = {each.name: rest.pop(each.name, None) for each in fields(kind)}
            return {k: _plain(k, value) for k, value in taken.items() if value is not None}

        given = take_fields(cls)
        given["reading"] = ReadOptions(**take_fields(ReadOptions))
        return cls(**given), rest

    @classmethod
    def of(cls, options: dict[str, Any]) -> "Settings":
        settings, rest = cls.take(options)
        for name in rest:
            known = [each.name for kind in (cls, ReadOptions) for each in fields(kind)]
            raise InputError(f"There is no option {name!r}. {choices_for(name, known)}")
        return settings

    def __post_init__(self) -> None:
        if not (isinstance(self.test_size, Real) and 0 < self.test_size < 1):
            raise InputError(
                f"--test-size {self.test_size} is out of range. Give a share between 0 and 1."
            )
        _whole("seed", self.seed, 0, 2**32 - 1)
        _whole("folds", self.folds, 2, 100)
        _whole("trials", self.trials, 1, 1_000_000)
        _whole("workers", self.workers, 1, 1024)
        if self.seconds is not None and not (isinstance(self.seconds, Real) and self.seconds > 0):
            raise InputError(f"--seconds {self.seconds} is out of range. Give a number above 0.")
        _whole("header-row", self.reading.header_row, 1, 10_000)
        for row in self.reading.skip_rows:
            _whole("skip-rows", row, 0, 10**9)
        if self.reading.header_row and self.reading.header is False:
            raise InputError("--header-row and --no-header disagree. Give one.")
        _one_of("task", self.task, TASKS)
        _one_of("prefer", self.prefer, ("best", "simplest"))
        for kind in self.reading.kind.values():
            _one_of("kind", kind, KINDS)
        for flag, share in (("threshold", self.threshold), ("coverage", self.coverage)):
            if share is not None and not (isinstance(share, Real) and 0 < share < 1):
                raise InputError(f"--{flag} {share} is out of range. Give a share between 0 and 1.")
        for key in self.tag:
            if not re.fullmatch(r"(?!mlflow\.|trialbook\.|best\.)\w[\w -]*(\.[\w-]+)*", key[:251]):
                raise InputError(
                    f"--tag {key!r} cannot name a tag. Use letters, digits, spaces, dashes and "
                    "points, and do not start with `mlflow.`, `trialbook.` or `best.`."
                )
        if self.plot_features and not len(self.plot_features) == len(set(self.plot_features)) == 2:
            raise InputError("--plot-features takes the names of two different columns.")
        if not re.fullmatch(r"cpu|cuda(:\d+)?", str(self.device)):
            raise InputError(f"There is no device {self.device!r}. Give cpu, cuda or cuda:N.")
        if self.workers and self.scheduler:
            raise InputError("--workers and --scheduler both say where trials run. Give one.")
        if self.study is not None and not re.fullmatch(
            r"[^/\\\x00-\x1f]{1,25}|[\w .-]{1,100}", self.study, re.ASCII
        ):
            raise InputError(
                f"--study {self.study!r} cannot name a study. Give a short name with no slash."
            )
        if self.register is not None and not re.fullmatch(
            r"(?![.\s]*(@|$))[^/\\:@%\x00-\x1f]{1,256}(@(?!(?i:latest|v\d+)$)[\w-]{1,255})?",
            self.register,
            re.ASCII,
        ):
            raise InputError(
                f"--register {self.register!r} cannot name a model. Give NAME or NAME@ALIAS: a "
                "name with a letter and no slash, colon or %, and an alias other than `latest` "
                "or `v1`."
            )
        for flag, text in (("experiment", self.experiment), ("name", self.name)):
            if text is not None and not 0 < len(text.strip()) <= 250:
                what = "is over 250 characters long" if text.strip() else "is empty"
                raise InputError(f"--{flag} {what}. Give it a name, or leave it out.")

    def for_rerun(self) -> dict[str, Any]:
        kept = {name: getattr(self, name) for name in _FOR_RERUN}
        return kept | asdict(self.reading)

    def refuse(self, command: str, *options: str) -> None:
        """Stop if any of these options, which the command has no use for, is given."""
        default = Settings()
        for name in options:
            if getattr(self, name) is not getattr(default, name):
                raise InputError(f"{name} is no option of {command}. Leave it out.")


def names(given: Any) -> tuple[Any, ...]:
    """One name or several. A DataFrame's columns may be named by whole numbers."""
    if given is None:
        return ()
    several = [given] if isinstance(given, str | Integral) else given
    return tuple(int(name) if isinstance(name, Integral) else str(name) for name in several)


def pairs_of(flag: str, given: Any) -> dict[str, str]:
    """A mapping, or one or several `NAME=VALUE`."""
    if isinstance(given, Mapping):
        return {str(name): str(value) for name, value in given.items()}
    parts = [
        str(pair).rpartition("=") if flag == "kind" else str(pair).partition("=")
        for pair in names(given)
    ]
    for before, equals, after in parts:
        if not equals:
            raise InputError(f"--{flag} {before + after} has no value. Write it as NAME=VALUE.")
    return {name.strip(): value.strip() for name, _, value in parts}


def _plain(name: str, value: Any) -> Any:
    """An option's value in the type that `Settings` keeps."""
    if name == "skip_rows":
        return tuple(int(row) if str(row).isdecimal() else row for row in names(value))
    if name in ("features", "drop", "plot_features", "by"):
        return names(value)
    if name in ("target", "group", "time", "id", "weight"):
        return int(value) if isinstance(value, Integral) else str(value)
    if name in ("positive", "study", "name", "note"):
        return str(value)
    if name == "kind":
        return {column: kind.lower() for column, kind in pairs_of(name, value).items()}
    if name == "tag":
        return pairs_of(name, value)
    if name == "storage":
        return os.fspath(value)
    if isinstance(value, Real) and not isinstance(value, bool):  # NumPy's are no JSON
        return int(value) if isinstance(value, Integral) else float(value)
    return value


def _one_of(name: str, value: str | None, known: tuple[str, ...]) -> None:
    if value is not None and value not in known:
        raise InputError(f"--{name} cannot be {value!r}. {choices_for(str(value), known)}")


def _whole(name: str, value: Any, low: int, high: int) -> None:
    if value is not None and not (isinstance(value, Integral) and low <= int(value) <= high):
        raise InputError(
            f"--{name} {value} is out of range. Give a whole number from {low} to {high:,}."
        )
