"""A regressor's results in words."""

import math

import numpy as np

from trialbook.data.table import Table
from trialbook.reporting.wording.phrases import Rows, counted, percent
from trialbook.reporting.wording.wording import Wording
from trialbook.rounding import shown
from trialbook.tasks.metric import Metric

# A lean to one side is told if it is this share of the mean error's size, and this many standard
# errors from none.
_LEAN_SHARE = 0.25
_LEAN_ERRORS = 3
_FEW_ROWS = 0.03  # of the rows; with normal errors, 12% of them make half of the squared error


class NumberWording(Wording):
    doubt_in_words = "the error in multiples of the usual error of similar rows"
    rounded_in_suspects = ("doubt", "prediction")
    baseline_words = "one number for every row"

    @staticmethod
    def target_rows(table: Table) -> Rows:
        values = [*np.quantile(table.labels, [0, 0.25, 0.5, 0.75, 1]), table.labels.mean()]
        return [["least", "25%", "median", "75%", "greatest", "mean"], [*map(shown, values)]]

    def prediction(self) -> list[str]:
        table = self.evaluated.table
        quantile = self.evaluated.task.quantile
        if quantile:
            return [
                f"A value that {table.target} stays at or below {percent(quantile)} of the time.",
                f"In its weighted error (the pinball loss), too low an answer counts {quantile:g} "
                f"times, and too high a one {1 - quantile:g} times.",
            ]
        low, high = np.quantile(table.labels, [0.05, 0.95])
        return [
            f"The value of {table.target}, which lies between {shown(low, 3)} and "
            f"{shown(high, 3)} in nine rows of ten."
        ]

    def quality(self, rows: str = "that it never saw") -> list[str]:
        """A quantile is meant to be off, so the share of outcomes below it replaces its error."""
        task = self.evaluated.task
        if not task.quantile:
            return super().quality(rows)
        test = self.evaluated.test
        below = percent(test.mean(test.labels <= test.predicted))
        return [
            self._beside_guessing(task.plain_metric, f"On {counted(len(test), 'row')} {rows}"),
            f"The truth was at or below its answer for {below} of them, where "
            f"{percent(task.quantile)} was asked.",
            *self.coverage(),
        ]

    def mistakes(self) -> list[str]:
        test = self.evaluated.test
        errors = test.predicted - test.labels
        if self.evaluated.task.quantile:
            return self._exceeded(-errors)
        sizes = np.abs(errors)
        worst = int(sizes.argmax())
        return [
            *self._lean(errors),
            f"One row in ten is off by more than {shown(np.quantile(sizes, 0.9), 3)}. At worst it "
            f"says {shown(test.predicted[worst], 3)} where the truth is "
            f"{shown(test.labels[worst], 3)}.",
        ]

    def outcome(self, output: int) -> str:
        return f"the predicted {self.evaluated.table.target}"

    def output_text(self, value: float) -> str:
        return shown(value, 3)

    def rows_with_half_the_error(self) -> int:
        test = self.evaluated.test
        squares = np.sort(test.shares * (test.predicted - test.labels) ** 2)[::-1]
        count = int(squares.cumsum().searchsorted(squares.sum() / 2)) + 1
        if self.evaluated.task.quantile or not squares.any() or count > _FEW_ROWS * len(test):
            return 0
        return count

    def method(self) -> list[str]:
        """Where a few rows decide the squared errors, RMSE and R² say little of the others."""
        test = self.evaluated.test
        count = self.rows_with_half_the_error()
        if not count:
            return []
        return [
            f"Half of the squared error comes from {count:,} of the {len(test):,} test rows, so "
            "RMSE and R² would move much on other rows. Go by MAE."
        ]

    def coverage(self) -> list[str]:
        test = self.evaluated.test
        asked = self.evaluated.model.decision.coverage
        if test.sizes is None or asked is None:
            return []
        return [
            f"Each prediction comes with a range, of about ±{shown(test.mean(test.sizes) / 2, 2)}, "
            f"meant to hold the true value {asked:.0%} of the time. "
            f"It did for {percent(test.mean(test.covered))} of these rows.",
        ]

    def _lean(self, errors: np.ndarray) -> list[str]:
        test = self.evaluated.test
        lean = test.mean(errors)
        standard_error = math.sqrt((test.deviations(errors) ** 2).sum())
        least = max(_LEAN_SHARE * test.mean(np.abs(errors)), _LEAN_ERRORS * standard_error)
        if abs(lean) <= least:
            return []
        side = "high" if lean > 0 else "low"
        return [f"It predicts too {side}, by {shown(abs(lean), 3)} on average."]

    def _exceeded(self, excess: np.ndarray) -> list[str]:
        above = excess[excess > 0]
        if not len(above):
            return ["The truth is never above its answer on those rows."]
        return [
            f"On {counted(len(above), 'row')} the truth is above its answer: by "
            f"{shown(above.mean(), 3)} on average, and by {shown(above.max(), 3)} at worst."
        ]

    def _fitted_for(self) -> Metric:
        task = self.evaluated.task
        return task.plain_metric if task.quantile else task.headline
