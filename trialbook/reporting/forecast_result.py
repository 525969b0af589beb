"""What `forecast` gives back."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from trialbook.errors import InputError
from trialbook.reporting.results import CompareResult
from trialbook.reporting.text import grid
from trialbook.rounding import shown

if TYPE_CHECKING:
    import pandas as pd

_MOST_PRINTED = 14  # rows of the forecast


@dataclass(kw_only=True)
class ForecastResult(CompareResult):
    output: str | None

    @cached_property
    def forecast(self) -> "pd.DataFrame | None":
        """The next steps. It is None if a retraining was not given the known columns' future."""
        return self._evaluated.forecast_table()

    @property
    def by_step(self) -> "pd.DataFrame":
        """The test's errors for each number of steps ahead."""
        return self._evaluated.backtest.by_step

    @property
    def by_series(self) -> "pd.DataFrame":
        """The test's errors for each series, the largest first."""
        return self._evaluated.backtest.by_series

    @property
    def model(self) -> Any:
        """The logged model, whose `predict` takes recent history and gives the next steps."""
        from trialbook.models.forecaster import Forecaster

        return Forecaster(self._evaluated.logged_model)

    @property
    def suspect_rows(self) -> "pd.DataFrame":
        raise InputError("A forecast has no suspect_rows. Its errors are in test_predictions.")

    @property
    def _evaluated(self) -> Any:
        return self._report.evaluated

    def _lines(self) -> list[str]:
        lines = super()._lines()
        if self.forecast is None:
            return lines
        if self.output:
            return [*lines, f"Wrote the forecast's {len(self.forecast):,} rows to {self.output}."]
        first = self.forecast.head(_MOST_PRINTED)
        cells = first.astype(str)
        for name in first.filter(like="prediction").select_dtypes(float):
            cells[name] = first[name].map(shown)
        lines += ["", *grid([list(cells.columns), *cells.fillna("").to_numpy().tolist()])]
        if len(first) < len(self.forecast):
            lines.append(f"--output writes all {len(self.forecast):,} rows, as the run has them.")
        return lines
