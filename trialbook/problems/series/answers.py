"""A saved forecast takes recent history, and gives the next steps."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from trialbook.data.loading import frame_of, read_new_rows
from trialbook.data.table import Column
from trialbook.errors import InputError, Notice
from trialbook.inspection.reasons import count_of_reasons
from trialbook.io.dialect import DIALECT, Dialect
from trialbook.io.writing import write_table
from trialbook.models.model import Model
from trialbook.problems.interface import Answers
from trialbook.problems.series.cells import with_index
from trialbook.problems.series.files import check_outputs, read_future
from trialbook.problems.series.forecaster import Answer, Forecaster
from trialbook.problems.series.reasons import forecast_reasons
from trialbook.problems.series.schema import forecast_request, forecast_schema
from trialbook.settings import OF_RELATED, Settings


class SeriesAnswers(Answers):
    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._forecaster = Forecaster(model)
        self._forecasting = self._forecaster.forecasting

    @property
    def columns(self) -> Sequence[Column]:
        return self._forecasting.design.layout.sent_columns

    @property
    def libraries(self) -> Sequence[str]:
        return ["holidays"] if self._forecasting.design.holidays else []

    def schema(self) -> dict[str, Any]:
        return forecast_schema(self._forecasting)

    def example_request(self) -> dict[str, Any]:
        return forecast_request(self._forecasting)

    def of_table(
        self, source: Any, settings: Settings, warnings: list[Notice], in_pieces: bool
    ) -> Iterator[pd.DataFrame]:
        _refuse_ranks(settings.top)
        settings.refuse((*OF_RELATED, "rank_by"), "does not apply to a forecast")
        check_outputs(settings, source)
        reading = settings.reading
        source = with_index(source, self._forecasting.design.layout.keys)
        (grid,) = read_new_rows(source, reading, self.model.header, self.model.target)
        future = None
        if settings.future is not None:
            future = read_future(settings.future, self._forecasting.design.layout, reading)
        answer, notices = self._forecaster.answer(frame_of(grid), future)
        warnings += [*grid.warnings, *notices]
        forecast = self._table(answer, settings.explain)
        forecast.attrs[DIALECT] = Dialect.of(grid)
        if settings.totals:
            totals = answer.totals_table()
            totals.attrs = forecast.attrs
            write_table(totals, Path(settings.totals))
        yield forecast

    def of_request(
        self, rows: Any, params: Mapping[str, Any], may_be_csv: bool
    ) -> tuple[pd.DataFrame, list[Notice]]:
        _refuse_ranks(params.get("top") or None)
        reasons = count_of_reasons(params.get("explain", 0))
        answer, warnings = self._forecaster.answer(self._forecaster.as_table(rows))
        return self._table(answer, reasons), warnings

    def check_export(self) -> None:
        raise InputError(
            "An export cannot carry a forecast, which makes its own rows from a history. Serve it "
            "with `mlflow models serve`."
        )

    def _table(self, answer: Answer, reasons: int) -> pd.DataFrame:
        if not reasons:
            return answer.table()
        return answer.table(**forecast_reasons(self._forecaster, answer.coming, reasons))


def _refuse_ranks(top: Any) -> None:
    if top is not None:
        raise InputError("--top does not apply to a forecast. Leave it out.")


ANSWERS = SeriesAnswers
