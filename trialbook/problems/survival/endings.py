"""The column of --event: which of its values say that a duration has ended."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from trialbook.data.evidence.names import ENDED, GOING_ON, words_in
from trialbook.data.table import Column
from trialbook.errors import InputError, choices_for
from trialbook.io.cells import is_gap, listed, loosely
from trialbook.lists import joined
from trialbook.problems.table.second_label import texts_of
from trialbook.tasks.classification.positive import says_no, says_yes

_NEVER = re.compile("9999|2999|2099")  # years by which a database says that there is no end yet
_CLOCK = re.compile(r"\d\d?:\d\d[\d:.,]*")  # whose fraction of a second may have such digits


@dataclass(frozen=True)
class Endings:
    column: str = ""
    ended: tuple[str, ...] = ()  # as written; with none, any date says so
    going_on: tuple[str, ...] = ()  # which may have the empty text

    @classmethod
    def of(cls, column: Column, cells: pd.Series, positive: str | None) -> Endings:
        """`positive` is the option, which names the values that say ended, with commas between."""
        name = column.name
        texts = sorted(set(texts_of(cells)[1]))
        if column.kind == "date" and any(map(_has_no_date, texts)) and positive is None:
            return cls(name, (), ("",))
        written = [text for text in texts if text]
        ended = _by_meaning(name, written) if positive is None else _named(name, written, positive)
        going_on = [text for text in written if text not in ended]
        return cls(name, tuple(ended), tuple(going_on or [""]))

    def read(self, cells: pd.Series) -> np.ndarray:
        """Give 1 where a duration has ended, 0 where it goes on, and NaN where that is unknown."""
        codes, texts = texts_of(cells)
        return np.array([self._meaning(text) for text in texts], float)[codes]

    @property
    def in_words(self) -> str:
        if not self.ended:
            return f"{self.column} has a date"
        return f"{self.column} is {joined(self.ended, 'or')}"

    def _meaning(self, text: str) -> float:
        if not self.ended:
            return not _has_no_date(text)
        for meaning, values in enumerate([self.going_on, self.ended]):
            if any(_is_alike(text, value) for value in values):
                return meaning
        if is_gap(text):
            return np.nan
        if self.going_on == ("",) and says_no(text):
            return 0
        raise InputError(
            f"{self.column!r} has {text[:40]!r}, and in training a duration had ended where "
            f"{self.in_words}. Spell it as it was then."
        )


def _has_no_date(text: str) -> bool:
    return is_gap(text) or bool(_NEVER.search(_CLOCK.sub("", text)))


def _is_alike(text: str, value: str) -> bool:
    mean_the_same = any(says(text) and says(value) for says in (says_yes, says_no))
    return mean_the_same or loosely(text) == loosely(value)


def _named(name: str, written: list[str], positive: str) -> list[str]:
    wanted = [positive] if positive in written else positive.split(",")
    for value in wanted:
        if loosely(value) not in map(loosely, written):
            raise InputError(
                f"--positive {value!r} is no value of {name!r}. {choices_for(value, written)}"
            )
    return [text for text in written if loosely(text) in map(loosely, wanted)]


def _by_meaning(name: str, written: list[str]) -> list[str]:
    """Pick the values that say ended. A yes in a column named `active` may mean either."""
    meanings = {text: _meaning_of(text) for text in written if not is_gap(text)}
    are_flags = any(says_yes(text) or says_no(text) for text in written)
    if are_flags and GOING_ON.intersection(words_in(name)):
        doubt = "its name suggests that a yes means the opposite"
    elif None in meanings.values():
        doubt = "it is not clear which of those say so"
    elif not any(meanings.values()):
        raise InputError(
            f"No duration has ended according to {name!r}, so nothing shows when one does. Name "
            "another --event, or the value that says ended with --positive."
        )
    else:
        return [text for text, has_ended in meanings.items() if has_ended]
    raise InputError(
        f"--event {name!r} must say where a duration has ended. It has {listed(written, 5)}, and "
        f"{doubt}. Name the value that says ended with --positive, or several with commas between."
    )


def _meaning_of(text: str) -> bool | None:
    words = set(words_in(text))
    if says_no(text):
        return False
    if says_yes(text) or text.casefold() == "x":
        return True
    if bool(words & ENDED) == bool(words & GOING_ON):
        return None
    is_negated = bool(words & {"no", "not", "non"})
    return bool(words & ENDED) != is_negated
