"""The rules that options' values follow. Each takes a Python value, or the words of a flag."""

import math
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from numbers import Integral, Real
from typing import Any

from trialbook.errors import InputError, choices_for
from trialbook.options.span import STEPS, Span

_STEP_WORDS = {"daily": "day", "fortnight": "2 weeks", "fortnightly": "2 weeks"}
_STEP_WORDS |= {"annual": "year", "annually": "year"}


class Rule:
    """This one takes any value as it is, and leaves it to whoever uses it."""

    annotation = "Any"  # what a public function accepts
    takes_several = False  # words after its flag

    def parse(self, flag: str, given: Any) -> Any:
        """Give the value in the type that `Settings` keeps, or refuse it."""
        return given


class Source(Rule):
    """A table or a file: a path, which may be relative to where `mlflow run` was typed."""


class Sources(Source):
    """Several tables: a list of them, or a mapping from their names."""

    takes_several = True

    def parse(self, flag: str, given: Any) -> Any:
        if isinstance(given, Mapping):
            return dict(given) or None
        return (list(given) or None) if isinstance(given, list | tuple) else [given]


class Switch(Rule):
    annotation = "bool"

    def parse(self, flag: str, given: Any) -> bool:
        if given not in (True, False):
            raise InputError(f"{flag} cannot be {given!r}. Give True or False.")
        return bool(given)


@dataclass(frozen=True)
class Text(Rule):
    pattern: str = r"(?s).*"
    remedy: str = ""
    annotation = "str"

    def parse(self, flag: str, given: Any) -> str:
        text = str(given)
        if not re.fullmatch(self.pattern, text):
            raise InputError(f"{flag} cannot be {text[:60]!r}. {self.remedy}")
        return text


class Location(Text):
    annotation = "str | PathLike[str]"


class ColumnName(Rule):
    """A DataFrame's columns may be named by whole numbers."""

    annotation = "str | int"

    def parse(self, flag: str, given: Any) -> str | int:
        return int(given) if isinstance(given, Integral) else str(given)


class TimeColumns(ColumnName):
    """One column, or a tuple of several for a command that takes them."""

    annotation = "str | int | Iterable[str | int]"

    def parse(self, flag: str, given: Any) -> Any:
        listed = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
        names = tuple(ColumnName().parse(flag, name) for name in listed)
        if len(names) > 1:
            return names
        return names[0] if names else None


class Choice(Rule):
    def __init__(self, *choices: str) -> None:
        self.choices = choices
        self.annotation = f"Literal{list(choices)}"

    def parse(self, flag: str, given: Any) -> str:
        word = str(given).lower()
        if word not in self.choices:
            raise InputError(f"{flag} cannot be {given!r}. {choices_for(word, self.choices)}")
        return word


@dataclass(frozen=True)
class WholeNumber(Rule):
    low: int
    high: int
    allows_auto: bool = False  # `auto` leaves the choice to trialbook
    annotation = "int"

    def parse(self, flag: str, given: Any) -> int | None:
        if self.allows_auto and given == "auto":
            return None
        number = _number(given)
        if not (self.low <= number <= self.high and number.is_integer()):
            raise InputError(
                f"{flag} {given} is out of range. "
                f"Give a whole number from {self.low} to {self.high:,}."
            )
        return int(number)


class Share(Rule):
    annotation = "float"

    def parse(self, flag: str, given: Any) -> float:
        number = _number(given)
        if not 0 < number < 1:
            raise InputError(f"{flag} {given} is out of range. Give a share between 0 and 1.")
        return number


class PositiveNumber(Rule):
    annotation = "float"

    def parse(self, flag: str, given: Any) -> float:
        number = _number(given)
        if not number > 0:
            raise InputError(f"{flag} {given} is out of range. Give a number above 0.")
        return number


class TimeSpan(Rule):
    """It is kept as text in one spelling, which `Span.parse` reads."""

    annotation = "str | float | timedelta"

    def parse(self, flag: str, given: Any) -> str:
        text = str(given)
        if isinstance(given, timedelta):
            text = str(Span.of_seconds(given.total_seconds()))
        try:
            return str(Span.parse(text))
        except ValueError as error:
            raise InputError(f"{flag} cannot be {text[:60]!r}. {error}") from None


class Horizon(TimeSpan):
    """A whole number of steps is kept as a number, and any other span as text."""

    def parse(self, flag: str, given: Any) -> Any:
        if math.isnan(_number(given)):
            return super().parse(flag, given)
        return WholeNumber(1, 10_000).parse(flag, given)


class Moment(Rule):
    """A date, a time or a number. It is kept as text, and read as the log's times are."""

    annotation = "str | float | date"

    def parse(self, flag: str, given: Any) -> str:
        return str(given)


class Step(TimeSpan):
    """A span that may also be a unit alone, or its adverb: `week`, `weekly`, `2 weeks`."""

    annotation = "str | timedelta"

    def parse(self, flag: str, given: Any) -> str:
        text = str(given).strip().lower()
        if isinstance(given, timedelta):
            text = str(Span.of_seconds(given.total_seconds()))
        text = _STEP_WORDS.get(text, text.removesuffix("ly"))
        with suppress(ValueError):
            span = Span.parse(text if text[:1].isdigit() else f"1 {text}")
            if span.unit not in (None, STEPS) and span.amount in range(1, 10_000):
                return str(span)
        raise InputError(
            f"{flag} cannot be {str(given)[:60]!r}. Give hour, day, week, month, quarter or year, "
            "or a whole number of such, as in '2 weeks' or 15min."
        )


class Several(Rule):
    """One value or several, which all follow another rule."""

    takes_several = True

    def __init__(self, rule: Rule) -> None:
        self.rule = rule
        self.annotation = f"{rule.annotation} | Iterable[{rule.annotation}]"

    def parse(self, flag: str, given: Any) -> tuple[Any, ...]:
        return tuple(self.rule.parse(flag, value) for value in _several(given))


class Models(Rule):
    """Families' names, among which Python may have estimators and search functions."""

    takes_several = True


@dataclass(frozen=True)
class Pairs(Rule):
    """A mapping, or one or several `NAME=VALUE`."""

    keys: Rule
    values: Rule
    takes_several = True
    annotation = "Mapping[Any, Any] | str | Iterable[str]"

    def parse(self, flag: str, given: Any) -> dict[Any, Any]:
        if not isinstance(given, Mapping):
            given = dict(self._split(flag, str(pair)) for pair in _several(given))
        return {
            self.keys.parse(flag, name): self.values.parse(flag, value)
            for name, value in given.items()
        }

    def _split(self, flag: str, pair: str) -> tuple[str, str]:
        """A choice holds no `=`, so there the name may. Otherwise the value may."""
        if "=" not in pair:
            raise InputError(f"{flag} {pair} has no value. Write it as NAME=VALUE.")
        split = pair.rpartition if isinstance(self.values, Choice) else pair.partition
        name, _, value = split("=")
        return name.strip(), value.strip()


class Direction(Choice):
    """1 for rising, or -1 for falling."""

    def __init__(self) -> None:
        super().__init__("1", "-1")

    def parse(self, flag: str, given: Any) -> Any:
        number = _number(given)
        if abs(number) != 1:
            raise InputError(f"{flag} cannot be {given!r}. Give 1 for rising, or -1 for falling.")
        return int(number)


def _several(given: Any) -> Any:
    return [given] if isinstance(given, str | Real) else given


def _number(given: Any) -> float:
    """Give NaN, which is in no range, for what is no number."""
    if isinstance(given, str | Real) and not isinstance(given, bool):
        with suppress(ValueError, OverflowError):
            return float(given)
    return math.nan
