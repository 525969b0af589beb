"""A forecasting model's results in words."""

import numpy as np

from trialbook.families.registry import BASELINE
from trialbook.lists import joined
from trialbook.problems.series.evaluated import EvaluatedForecast
from trialbook.problems.series.forecaster import Forecaster
from trialbook.reporting.wording.numbers import NumberWording
from trialbook.reporting.wording.phrases import counted, percent
from trialbook.rounding import shown

_MOST_NAMED = 3  # series


class ForecastWording(NumberWording):
    evaluated: EvaluatedForecast

    baseline_words = "the value of a season before"
    without_skill = "The model may still be the better guess; a longer history would show it."

    @property
    def rival(self) -> str:
        return self.evaluated.dataset.design.baseline_words

    @property
    def baseline_label(self) -> str:
        return "No model"

    def prediction(self) -> list[str]:
        dataset = self.evaluated.dataset
        layout = dataset.design.layout
        what = layout.target.name
        if layout.series:
            what += f" for each {joined([column.name for column in layout.series])}"
        span = layout.frequency.steps_in_words(dataset.design.horizon)
        coming = self.evaluated.coming
        if not coming:
            return [f"The value of {what}, up to {span} ahead."]
        first, last = map(dataset.history.when, np.unique(coming.targets.times)[[0, -1]])
        period = f"from {first} to {last}"
        return [f"The value of {what}, for the {span} {period}."]

    def quality(self, rows: str = "that it never saw") -> list[str]:
        scores = self.evaluated.metrics
        design = self.evaluated.dataset.design
        said = shown(scores["test_mae"], 3)
        if {"test_mae_low", "test_mae_high"} <= scores.keys():
            low = shown(scores["test_mae_low"], 3)
            said += f" (likely {low} to {shown(scores['test_mae_high'], 3)})"
        periods = counted(self.evaluated.backtest.windows, "period")
        return [
            f"Tried on {periods} {rows}, it was off by {said} on average.",
            f"Simply {design.baseline_words} was off by {shown(scores['baseline_mae'], 3)}.",
            *self._on_folds(),
            *self.coverage(),
        ]

    def _on_folds(self) -> list[str]:
        """The headline rests on the folds too, which may tell another story than the test."""
        of_folds = self.evaluated.of_folds
        if not of_folds or self.evaluated.family == BASELINE:
            return []
        error = self.evaluated.task.plain_metric
        return [
            f"From {counted(of_folds.windows, 'earlier starting point')}, on which it was chosen, "
            f"it was off by {shown(error(of_folds.predictions), 3)} against "
            f"{shown(error(of_folds.baseline), 3)}."
        ]

    def coverage(self) -> list[str]:
        test = self.evaluated.test
        forecasting = Forecaster(self.evaluated.model).forecasting
        if test.sizes is None or not forecasting.coverage:
            return []
        return [
            f"Each forecast comes with a range, about {shown(test.mean(test.sizes), 3)} wide, "
            f"meant to hold the true value {forecasting.coverage:.0%} of the time. "
            f"It did for {percent(test.mean(test.covered))} of those values."
        ]

    def mistakes(self) -> list[str]:
        backtest = self.evaluated.backtest
        steps_in_words = backtest.history.layout.frequency.steps_in_words
        sentences = []
        if len(backtest.by_step) > 1:
            middle = len(backtest.by_step) // 2
            is_near = backtest.rows.targets.steps <= backtest.by_step["steps_ahead"][middle - 1]
            errors = abs(backtest.forecasts.prediction - backtest.true)
            sentences.append(
                f"Up to {steps_in_words(int(backtest.rows.targets.steps[is_near].max()))} ahead it "
                f"was off by {shown(errors[is_near].mean(), 3)}, and further ahead by "
                f"{shown(errors[~is_near].mean(), 3)}."
            )
        if len(backtest.by_series) > 1:
            worst = backtest.by_series.head(_MOST_NAMED)
            named = [f"{row.series} ({shown(row.mae, 3)})" for row in worst.itertuples()]
            sentences.append(f"It was furthest off for {joined(named)}.")
        return sentences + super().mistakes()[-1:]

    def rows_with_half_the_error(self) -> int:
        return 0

    def overfitting(self) -> list:
        """A model's errors on its own rows are no measure of another period's."""
        return []
