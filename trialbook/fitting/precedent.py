"""What an earlier run or study worked out, and a new one keeps. None of it is an option."""

from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from trialbook.settings import Settings


@dataclass(frozen=True, eq=False)
class Precedent:
    """The empty precedent is that of a fresh start."""

    command: str | None = None  # that repeats a run, such as `rerun` or `retrain`
    target: str | None = None
    task: str | None = None
    positive: str | None = None  # it holds for as long as the target has two classes
    metric: str | None = None  # of a study that is resumed
    families: tuple[str, ...] = ()  # likewise
    fold_windows: int | None = None  # likewise
    split_plan: dict[str, Any] | None = None
    has_new_rows: bool = False  # on which the split may turn out to need a gap
    features: tuple[str, ...] | None = None  # where today's rules might find further ones
    test_rows: pd.Series | None = None  # their labels, under their numbers in the file
    of_problem: dict[str, Any] = field(default_factory=dict)  # as `Dataset.worked_out` gave it
    digest: str | None = None  # of the table that has those rows; None where that cannot be told

    def for_reading(self, settings: Settings) -> Settings:
        """Fill in the target and the task, where the user left them open."""
        return replace(
            settings, target=settings.target or self.target, task=settings.task or self.task
        )


FRESH_START = Precedent()
