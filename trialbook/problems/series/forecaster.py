"""A forecasting model in use: recent history in, and the next steps out."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from warnings import warn

import numpy as np
import pandas as pd

from trialbook.data.rows import TypedRows
from trialbook.errors import InputError, Notice
from trialbook.io.records import as_frame
from trialbook.models.model import Member, Model
from trialbook.problems.series.bands import Forecasts
from trialbook.problems.series.cells import with_index
from trialbook.problems.series.coming import Coming
from trialbook.problems.series.forecasting import Forecasting, next_steps
from trialbook.problems.series.future import check_future, with_future
from trialbook.problems.series.history import History
from trialbook.problems.series.reading import conform_history
from trialbook.problems.series.rows import SeriesRows
from trialbook.problems.series.totals import Groups


@dataclass(frozen=True, eq=False)
class Answer:
    """The forecast of the steps after one history."""

    forecasting: Forecasting
    coming: Coming
    forecasts: Forecasts

    def table(self, **more_columns: Any) -> pd.DataFrame:
        targets = self.coming.rows.targets
        columns = self.forecasts.columns() | more_columns
        return self.coming.history.table(targets.series, targets.times, columns)

    def totals_table(self) -> pd.DataFrame:
        groups = Groups.of(self.coming.history, self.coming.rows.targets.series)
        totals = self.forecasting.totals(groups, self.coming.rows, self.forecasts.prediction)
        return groups.table(totals.columns())


@dataclass(frozen=True, eq=False, repr=False)
class Forecaster:
    """`predict`, `totals` and `members` are public."""

    model: Model  # of the rows that are made of a history

    def predict(self, history: Any, future: Any = None) -> pd.DataFrame:
        """Forecast the steps after a table of recent history. `future` has the known columns."""
        return self._answer_and_warn(history, future).table()

    def totals(self, history: Any, future: Any = None) -> pd.DataFrame:
        """Forecast the sums over those steps: of all series, of each group of them, and of each."""
        return self._answer_and_warn(history, future).totals_table()

    @property
    def members(self) -> tuple[Member, ...]:
        return self.model.members

    @cached_property
    def forecasting(self) -> Forecasting:
        assert self.model.problem_state
        return Forecasting.from_dict(self.model.problem_state)

    def as_table(self, rows: Any) -> pd.DataFrame:
        """Rows come as a table, as columns by name, or as a list of records."""
        rows = with_index(as_frame(rows), self.forecasting.design.layout.keys)
        if isinstance(rows, pd.DataFrame | dict | list):
            with suppress(ValueError, TypeError):
                return pd.DataFrame(rows)
        raise InputError(
            "Give the rows as a table or a list of records. trialbook.predict reads files."
        )

    def read(self, cells: pd.DataFrame) -> tuple[History, list[Notice]]:
        design = self.forecasting.design
        return conform_history(cells, design.layout, design.horizon)

    def answer(
        self, cells: pd.DataFrame, future: pd.DataFrame | None = None
    ) -> tuple[Answer, list[Notice]]:
        """Give the forecast, and the warnings about it."""
        history, warnings = self.read(cells)
        if future is not None:
            history, of_future = with_future(history, future)
            warnings += of_future
        design = self.forecasting.design
        targets, of_steps = next_steps(history, design)
        warnings += of_steps + check_future(history, design, targets)
        coming = Coming.of(history, design, targets)
        forecasts, of_checks = self.checked(coming)
        return Answer(self.forecasting, coming, forecasts), warnings + of_checks

    def forecasts(self, rows: SeriesRows) -> Forecasts:
        return self.forecasting.forecasts(rows, self._outputs(rows))

    def checked(self, coming: Coming) -> tuple[Forecasts, list[Notice]]:
        return coming.forecasts(self.forecasting, self._outputs)

    def _answer_and_warn(self, history: Any, future: Any) -> Answer:
        plan = None if future is None else self.as_table(future)
        answer, notices = self.answer(self.as_table(history), plan)
        for notice in notices:
            warn(f"[{notice.code}] {notice.message}", stacklevel=3)
        return answer

    def _outputs(self, rows: SeriesRows) -> np.ndarray:
        return self.model.outputs(TypedRows.of(rows.frame))

    def __repr__(self) -> str:
        design = self.forecasting.design
        span = design.layout.frequency.steps_in_words(design.horizon)
        return f"<trialbook forecast of {design.layout.target.name!r} for the next {span}>"
