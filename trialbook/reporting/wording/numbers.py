"""A regressor's results in words."""

import math

import numpy as np

from trialbook.data.table import Table
from trialbook.reporting.wording.phrases import Rows, percent
from trialbook.reporting.wording.wording import Wording
from trialbook.rounding import shown
from trialbook.tasks.metric import Metric
from trialbook.tasks.predictions import Predictions

# A lean to one side is told if it is this share of the mean error's size, and this many standard
# errors from none.
_LEAN_SHARE = 0.25
_LEAN_ERRORS = 3


class NumberWording(Wording):
    baseline_words = "one number for every row"

    @staticmethod
    def target_rows(table: Table) -> Rows:
        values = [*np.quantile(table.labels, [0, 0.25, 0.5, 0.75, 1]), table.labels.mean()]
        return [["least", "25%", "median", "75%", "greatest", "mean"], [*map(shown, values)]]

    def prediction(self) -> list[str]:
        table = self.evaluated.table
        low, high = np.quantile(table.labels, [0.05, 0.95])
        return [
            f"The value of {table.target}, which lies between {shown(low, 3)} and "
            f"{shown(high, 3)} in nine rows of ten."
        ]

    def mistakes(self) -> list[str]:
        test = self.evaluated.test
        errors = test.predicted - test.labels
        sizes = np.abs(errors)
        worst = int(sizes.argmax())
        return [
            *self._lean(errors),
            f"One row in ten is off by more than {shown(np.quantile(sizes, 0.9), 3)}. "
            f"At worst it says {shown(test.predicted[worst], 3)} where the truth is "
            f"{shown(test.labels[worst], 3)}.",
        ]

    def outcome(self, output: int) -> str:
        return f"the predicted {self.evaluated.table.target}"

    def output_text(self, value: float) -> str:
        return shown(value, 3)

    def shows_skill(self) -> bool:
        return self.evaluated.metrics.get("test_r2_low", 1) > 0

    def guess(self, metric: Metric) -> tuple[str, Predictions]:
        """By absolute errors the best guess is the median, and by the pinball loss its quantile."""
        evaluated = self.evaluated
        guessed = evaluated.baseline()
        if metric.quantile:
            train = evaluated.split.train
            weights = evaluated.table.weights_of(train)
            labels = evaluated.table.labels[train]
            best = np.quantile(labels, metric.quantile, weights=weights, method="inverted_cdf")
            outputs = np.full_like(guessed.outputs, best)
            guessed = Predictions(guessed.labels, outputs, outputs[:, 0], weights=guessed.weights)
        return shown(guessed.predicted[0], 3), guessed

    def promise(self) -> list[str]:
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
