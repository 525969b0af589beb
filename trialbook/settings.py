"""Every option of a command, with its default and its rule. Imports nothing heavy."""

import os
import re
from dataclasses import asdict, dataclass, field, fields
from numbers import Integral, Real
from typing import Any

from trialbook.errors import InputError, choices_for
from trialbook.io.options import ReadOptions

METRIC_NAMES = (
    "log_loss",
    "accuracy",
    "balanced_accuracy",
    "f1_macro",
    "roc_auc",
    "average_precision",
)
SEARCH_TRIALS = 30
COMPARE_TRIALS = 10  # for each family

# The options that decide a run's rows and columns: a rerun takes them from the run.
_OF_THE_TABLE = ("target", "positive", "group", "time", "test_size", "seed", "stratify", "metric")


@dataclass(frozen=True)
class Settings:
    target: str | None = None
    features: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()
    reading: ReadOptions = field(default_factory=ReadOptions)
    positive: str | None = None
    group: str | None = None
    time: str | None = None
    test_data: Any = None
    test_size: float = 0.3
    seed: int = 42
    stratify: bool = True
    folds: int = 5
    metric: str = METRIC_NAMES[0]
    trials: int | None = None
    seconds: float | None = None
    study: str | None = None
    plot_features: tuple[str, ...] = ()
    plots: bool = True
    experiment: str | None = None
    register: str | None = None
    workers: int | None = None
    scheduler: str | None = None
    storage: str | None = None
    device: str = "cpu"

    @classmethod
    def take(cls, options: dict[str, Any]) -> tuple["Settings", dict[str, Any]]:
        """The settings among a call's keyword arguments, and the arguments left over."""
        rest = dict(options)
        for name in ("plots", "stratify", "header"):  # each flag also works under its own name
            if rest.pop(f"no_{name}", False):
                rest[name] = False

        def take_fields(kind: type) -> dict[str, Any]:
            taken = {each.name: rest.pop(each.name, None) for each in fields(kind)}
            return {name: value for name, value in taken.items() if value is not None}

        given = take_fields(cls)
        given["reading"] = ReadOptions(**take_fields(ReadOptions))
        for name in {"features", "drop", "plot_features"} & given.keys():
            given[name] = names(given[name])
        for name in {"target", "positive", "group", "time", "study"} & given.keys():
            given[name] = str(given[name])
        for name, value in given.items():
            if isinstance(value, Real) and not isinstance(value, bool):  # NumPy's are no JSON
                given[name] = int(value) if isinstance(value, Integral) else float(value)
        if "storage" in given:
            given["storage"] = os.fspath(given["storage"])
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
        if self.metric not in METRIC_NAMES:
            remedy = choices_for(str(self.metric), METRIC_NAMES)
            raise InputError(f"There is no metric {self.metric!r}. {remedy}")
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
            r"[^/:@]+(@(?!(?i:latest|v\d+)$)[\w-]+)?", self.register, re.ASCII
        ):
            raise InputError(
                f"--register {self.register!r} cannot name a model. Give NAME or NAME@ALIAS, with "
                "no slash or colon, and an alias other than `latest` or `v1`."
            )
        if self.experiment is not None and not self.experiment.strip():
            raise InputError("--experiment is empty. Give it a name, or leave it out.")

    def for_rerun(self) -> dict[str, Any]:
        kept = {name: getattr(self, name) for name in _OF_THE_TABLE}
        return kept | asdict(self.reading)


def names(given: Any) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(str(name) for name in given or ())


def _whole(name: str, value: Any, low: int, high: int) -> None:
    if value is not None and not (isinstance(value, Integral) and low <= int(value) <= high):
        raise InputError(
            f"--{name} {value} is out of range. Give a whole number from {low} to {high:,}."
        )
