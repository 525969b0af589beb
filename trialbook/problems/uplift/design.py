"""What a trial compared: its control, its treatments, and the outcome that they are to move."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from trialbook.data.evidence.names import ENDED, words_in
from trialbook.data.table import Table
from trialbook.errors import InputError, choices_for
from trialbook.io.cells import is_gap, listed, loosely
from trialbook.problems.table.second_label import texts_of
from trialbook.tasks.classification.positive import choose_positive, says_no, says_yes

MOST_TREATMENTS = 10
_NONE = {"control", "ctrl", "none", "nothing", "placebo", "holdout", "untreated", "baseline"}
_NONE |= {"no", "not", "non", "without"}
_HARMS = ENDED - {"event", "ended", "closed"}
_HARMS |= {"default", "cancel", "unsubscribe", "unsubscribed", "complaint", "complaints", "lapsed"}
_HARMS |= {"readmitted", "readmission", "fraud", "mortality", "dropout", "noshow", "missed"}
_HARMS |= {"refund", "refunded", "chargeback", "bounced", "optout", "overdue"}
_AIMS = {"more": 1, "less": -1}


@dataclass(frozen=True)
class Arms:
    column: str = ""
    control: str = ""  # as written, and so empty where a blank cell stands for it
    treatments: tuple[str, ...] = ()

    @classmethod
    def of(cls, name: str, cells: pd.Series, control: str | None) -> Arms:
        codes, texts = texts_of(cells)
        spellings: dict[str, str] = {}  # the commonest of each value
        for place in np.argsort(-np.bincount(codes), kind="stable"):
            spellings.setdefault(loosely(texts[place]), texts[place])
        values = sorted(spellings.values())
        written = [value for value in values if value]
        if len(written) > MOST_TREATMENTS + 1:
            raise InputError(
                f"--treatment {name!r} has {len(written):,} different values, and at most "
                f"{MOST_TREATMENTS} treatments can be compared with a control. Group them."
            )
        control = _control(name, values) if control is None else _named(name, values, control)
        treatments = tuple(value for value in written if value != control)
        if not treatments:
            raise InputError(
                f"--treatment {name!r} is {control!r} in every row, so nothing can be compared. "
                "Bring rows that were treated, and rows that were not."
            )
        return cls(name, control, treatments)

    @property
    def names(self) -> tuple[str, ...]:
        """An arm's number is its position here, so the control's is 0."""
        return self.control or "none", *self.treatments

    def read(self, cells: pd.Series) -> np.ndarray:
        """Give each row's arm, or -1 where that is unknown."""
        codes, texts = texts_of(cells)
        numbers = np.array([self._number(text) for text in texts])
        if not (numbers == 0).any():  # then the blanks are the control
            numbers = numbers.clip(0)
        return numbers[codes]

    def _number(self, text: str) -> int:
        for number, name in enumerate([self.control, *self.treatments]):
            mean_the_same = any(says(text) and says(name) for says in (says_yes, says_no))
            if mean_the_same or loosely(text) == loosely(name):
                return number
        if is_gap(text):
            return -1
        raise InputError(
            f"{self.column!r} has {text[:40]!r}, and the model knows {listed(self.names, 11)}. "
            "Spell them alike or, for a new treatment, train again with such rows."
        )


def _control(name: str, values: list[str]) -> str:
    """Find the one value that says none. With no such value, a blank cell does."""
    saying_none = [value for value in values if says_no(value) or _NONE & set(words_in(value))]
    if len(saying_none) == 1:
        return saying_none[0]
    if not saying_none and "" in values:
        return ""
    raise InputError(
        f"It is not clear which value of {name!r} is the control, of {listed(values, 11)}. Name it "
        "with --control."
    )


def _named(name: str, values: list[str], control: str) -> str:
    for value in values:
        if loosely(value) == loosely(control):
            return value
    raise InputError(
        f"--control {control!r} is no value of {name!r}. {choices_for(control, values)}"
    )


@dataclass(frozen=True)
class Outcome:
    """An amount, or with two classes, 1 for the positive one and 0 for the other."""

    classes: tuple[str, ...] = ()  # the positive one last
    spelling: dict[str, Any] = field(default_factory=dict)  # of an amount
    aim: int = 1  # -1 where less is better

    @classmethod
    def of(cls, table: Table, positive: str | None) -> Outcome:
        words = words_in(table.target)
        is_harm = bool(_HARMS.intersection([*words, "".join(words)]))
        asked_aim = None if positive in table.classes else _AIMS.get(str(positive).lower())
        if not table.classes:
            if positive is not None and not asked_aim:
                raise InputError(
                    f"{table.target!r} is an amount, so --positive says whether more or less of it "
                    "is better. Give `more` or `less`."
                )
            usual_aim = -1 if is_harm else 1
            return cls((), table.target_spelling, asked_aim or usual_aim)
        place = choose_positive(table, None if asked_aim else positive)
        if place is None:
            raise InputError(
                f"An effect is on an amount or on the chance of one class, and {table.target!r} "
                f"has {len(table.classes)} classes. Merge them into two."
            )
        label = table.classes[place]
        is_harm = (is_harm and says_yes(label)) or label.lower() in _HARMS
        usual_aim = -1 if is_harm else 1
        return cls((table.classes[1 - place], label), aim=asked_aim or usual_aim)

    def in_words(self, target: str) -> str:
        if self.classes:
            return f"{'more' if self.aim > 0 else 'fewer'} rows where {target} is {self.classes[1]}"
        return f"a {'higher' if self.aim > 0 else 'lower'} {target}"


def prices_of(cost: Any, arms: Arms, outcome: Outcome) -> tuple[float, ...]:
    """Read --cost: one price for all treatments, or `VALUE=PRICE` for each."""
    if isinstance(cost, str) and "=" in cost:
        cost = dict(pair.rpartition("=")[::2] for pair in cost.split(","))
    if not isinstance(cost, dict):
        cost = dict.fromkeys(arms.treatments, 0 if cost is None else cost)
    by_name = {loosely(str(name)): price for name, price in cost.items()}
    if by_name.keys() != set(map(loosely, arms.treatments)):
        raise InputError(
            f"--cost names {listed(cost, 10)}, and the treatments are "
            f"{listed(arms.treatments, 10)}. Give one price for all, or VALUE=PRICE for each, with "
            "commas between."
        )
    most = 1 if outcome.classes else np.inf
    return tuple(_price(by_name[loosely(name)], most) for name in arms.treatments)


def _price(given: Any, most: float) -> float:
    try:
        price = float(given)
    except TypeError, ValueError:
        price = np.nan
    if not 0 <= price < most:
        raise InputError(
            f"--cost {given!r} is no price of a treatment. Give a number of at least 0, in the "
            "target's units: for a chance, the price divided by what one success is worth, which "
            "is below 1."
        )
    return price
