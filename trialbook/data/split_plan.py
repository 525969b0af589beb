"""Which rows must stay together, and why. A study and a run store this, and keep their split."""

import shlex
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from trialbook.data import units
from trialbook.data.table import Table
from trialbook.errors import InputError
from trialbook.io.cells import listed
from trialbook.options.span import Span


@dataclass(frozen=True)
class SplitPlan:
    """The default plan splits the rows at random."""

    group: str | None = None
    part: str | None = None  # a pattern that captures the group within that column's values
    time: tuple[str, ...] | None = None  # its columns, coarsest first; with none, the file's order
    copies: str | None = None  # exact or near
    gap: str | None = None  # the span of time between the rows that are fitted and those scored
    entity: tuple[str, ...] = ()  # the columns that tell apart the series whose labels carry over
    entity_names: tuple[str, ...] = ()  # the columns that only say which entity a row is of
    looks_ahead: str | None = None  # the span over which those labels carry over
    gap_is_short: bool = False  # clearly shorter than that
    # The columns of times, where they leave no room for a gap and whole entities are held out.
    short_clock: tuple[str, ...] | None = None
    group_is_feature: bool = False  # as --features may ask
    found: bool = False  # by the evidence, and not named by a flag
    why: str = ""  # a clause that gives the evidence
    # Other splits that could be the user's question. The verdict gives their scores too.
    questions: tuple[SplitPlan, ...] = ()

    @property
    def kind(self) -> str:
        if self.time is not None:
            return "time"
        if self.group is not None:
            return "group"
        return "duplicates" if self.copies else "random"

    @property
    def columns(self) -> tuple[str, ...]:
        group = () if self.group is None else (self.group,)
        return (*(self.time or ()), *group)

    @property
    def clock(self) -> tuple[str, ...]:
        """The columns that give the rows' times, whether or not the split is by them."""
        return self.time or self.short_clock or ()

    @property
    def window(self) -> str | None:
        """How far apart an entity's fitted and scored rows must be."""
        return self.gap if self.short_clock is None else self.looks_ahead

    @property
    def left_out(self) -> dict[str, str]:
        """The columns that are no features under this split, and why."""
        reasons = {}
        if self.group is not None and not self.group_is_feature:
            reasons[self.group] = "it holds the groups that the split keeps together"
        memorised = "it is an identifier, by which a model could memorise each one's labels"
        return reasons | dict.fromkeys(self.entity_names, memorised)

    @property
    def question(self) -> str:
        """The rows for which a score under this split holds."""
        if self.time is not None:
            of_groups = f" of new {self.groups_in_words}" if self.group else ""
            return f"later rows{of_groups}"
        if self.group is not None:
            return f"new {self.groups_in_words}"
        return "new rows that are no copies of known ones" if self.copies else "new rows like these"

    @property
    def groups_in_words(self) -> str:
        return f"groups within {self.group!r}" if self.part else f"values of {self.group!r}"

    @property
    def time_in_words(self) -> str:
        return listed(self.time) if self.time else "the file's order"

    @property
    def flag(self) -> str | None:
        """The flag that asks for this split, where one can."""
        if len(self.columns) != 1:
            return None
        return f"--{self.kind} {shlex.quote(self.columns[0])}"

    def group_names(self, table: Table) -> pd.Series | None:
        if self.group is None:
            return None
        return units.group_names(table.frame[self.group], self.part)

    def groups(self, table: Table) -> np.ndarray | None:
        """Give each row the number of its group, or of its set of copies."""
        names = self.group_names(table)
        if names is not None:
            return units.group_numbers(names)
        if self.copies == "near":
            return units.near_copies(table)
        return units.exact_copies(table) if self.copies else None

    def times(self, table: Table) -> np.ndarray | None:
        return None if self.time is None else units.time_numbers(table, self.time)

    def entities(self, table: Table) -> np.ndarray | None:
        if not self.entity:
            return None
        return units.row_patterns([units.group_numbers(table.frame[name]) for name in self.entity])

    def to_dict(self) -> dict[str, Any]:
        lists = {name: list(value) for name, value in vars(self).items() if type(value) is tuple}
        questions = [question.to_dict() for question in self.questions]
        return vars(self) | lists | {"questions": questions}

    @classmethod
    def restored(cls, saved: dict[str, Any], table: Table) -> SplitPlan:
        lists = [name for name, value in saved.items() if isinstance(value, list)]
        tuples: dict[str, Any] = {name: tuple(saved[name]) for name in lists}
        questions = tuple(cls.restored(question, table) for question in saved["questions"])
        plan = replace(cls(**saved | tuples), questions=questions)
        absent = [
            name for name in dict.fromkeys(plan.columns + plan.clock) if name not in table.frame
        ]
        if absent:
            raise InputError(
                f"The stored split needs {listed(absent)}, which {table.name} lacks. Give the "
                "original table, or start afresh."
            )
        has_entity = all(name in table.frame for name in plan.entity)
        names = tuple(name for name in plan.entity_names if name in table.frame)
        return replace(plan, entity=plan.entity if has_entity else (), entity_names=names)


def span_in_words(span: str | None, clock: tuple[str, ...]) -> str:
    """A bare number needs its unit, which is that of the times."""
    assert span
    return span if Span.parse(span).unit else f"{span} units of {listed(clock)}"
