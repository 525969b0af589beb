"""A family's parameters: their defaults, the values they accept, and the ranges searched."""

import json
import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

from trialbook.errors import InputError

Params = dict[str, Any]
Windows = dict[str, tuple[float, float]]  # the part of a range that a trial is kept to

# The value of a parameter that is read off the folds' predictions instead of being sampled.
AUTO = "auto"


@dataclass(frozen=True)
class Parameter:
    """Accepts any of `words`, and numbers of type `number` from `low` to `high`."""

    default: Any
    number: type | None = None
    words: tuple[str, ...] = ()
    low: float = 0
    high: float = math.inf
    above_low: bool = False

    def parse(self, name: str, given: Any) -> Any:
        word = str(given).strip().lower()
        if word in self.words:
            return word
        value = from_text(given)
        if self.number and self._holds(value):
            return self.number(value)
        raise InputError(f"{name}={given} is not allowed. Give {self._rule()}.")

    def _holds(self, value: Any) -> bool:
        return (
            isinstance(value, Real)
            and not isinstance(value, bool)
            and math.isfinite(value)
            and self.low <= float(value) <= self.high
            and not (self.above_low and value == self.low)
            and (self.number is float or float(value).is_integer())
        )

    def _rule(self) -> str:
        rules = list(self.words)
        if self.number:
            kind = "a number" if self.number is float else "a whole number"
            floor = f"above {self.low:g}" if self.above_low else f"of at least {self.low:g}"
            ceiling = f" and at most {self.high:,.0f}" if math.isfinite(self.high) else ""
            rules.insert(0, f"{kind} {floor}{ceiling}")
        return " or ".join(rules)


def positive(default: Any, *words: str) -> Parameter:
    return Parameter(default, float, words, above_low=True)


def count(default: Any, *words: str, high: float = 10_000_000) -> Parameter:
    return Parameter(default, int, words, low=1, high=high)


def choice(*words: str) -> Parameter:
    """The first word is the default."""
    return Parameter(words[0], words=words)


def settings_from(names: tuple[str, ...], *rows: tuple[Any, ...]) -> list[Params]:
    """Turn a table with a column for each parameter into a list of settings."""
    return [dict(zip(names, row, strict=True)) for row in rows]


CLASS_WEIGHT = choice("none", "balanced")
TARGET_TRANSFORM = choice("none", "log")
CATEGORY_ENCODING = choice("plain", "target", "pairs")
NUMBER_ENCODING = choice("standard", "robust", "piecewise")

GENERATED_COLUMNS = choice("none", "arithmetic")
LOSS = choice("squared", "quantile")
BOOSTED_LOSS = choice("squared", "quantile", "poisson", "tweedie")
COUNT_LOSSES = ("poisson", "tweedie")  # the model is of the mean's logarithm
TWEEDIE_POWER = 1.5  # halfway between a count and an amount


def from_text(value: Any) -> Any:
    """A value typed on a command line as a number or a list, where it spells one."""
    if isinstance(value, str):
        for parse in (int, float, json.loads):
            try:
                return parse(value)
            except ValueError:
                continue
    return value


@dataclass(frozen=True)
class Range:
    """One dimension of a search space: `choices`, or numbers from `low` to `high`."""

    low: float = 0
    high: float = 0
    log: bool = False
    choices: tuple[Any, ...] = ()
    usual: bool = True  # searched without being named in --vary
    open_ended: bool = False  # a winner at either end suggests that a better value lies beyond

    @staticmethod
    def is_typed(given: Any) -> bool:
        """Whether a parameter's value is written as `LOW:HIGH`."""
        return [type(end) in (int, float) for end in _ends(given)] == [True, True]

    @classmethod
    def typed(cls, name: str, given: str, own: Range | None) -> Range:
        """Read `LOW:HIGH`, on the scale of the family's own range."""
        low, high = _ends(given)
        if not low < high < math.inf:
            raise InputError(f"{name}={given} is no range. Give LOW:HIGH, with the lower first.")
        if own and not own.choices and isinstance(own.low, float):
            low = float(low)
            high = float(high)
        is_wide = own.log if own else high >= 100 * low
        return cls(low, high, log=low > 0 and is_wide, open_ended=True)

    def suggest(self, trial: Any, name: str) -> Any:
        if self.choices:
            return trial.suggest_categorical(name, self.choices)
        whole = isinstance(self.low, int) and isinstance(self.high, int)
        suggest = trial.suggest_int if whole else trial.suggest_float
        return suggest(name, self.low, self.high, log=self.log)


def _ends(given: Any) -> list[Any]:
    return [from_text(end.strip()) for end in given.split(":")] if isinstance(given, str) else []


CLASS_WEIGHT_RANGE = Range(choices=CLASS_WEIGHT.words, usual=False)
