"""A table's rows once each has its series and its step, and how many of those there may be."""

from typing import Any, NamedTuple

import numpy as np

from trialbook.errors import InputError
from trialbook.problems.series.frequency import Frequency

# A *cell* is one step of one series, whether or not it has a row.
MOST_CELLS = 30_000_000


class StepRows(NamedTuple):
    origins: np.ndarray  # the place in the table of a row that each stands for
    series: np.ndarray
    positions: np.ndarray
    values: dict[str, Any]  # of the target, and of the known and observed columns

    def where(self, is_kept: np.ndarray) -> StepRows:
        if is_kept.all():
            return self
        values = {name: column[is_kept] for name, column in self.values.items()}
        return StepRows(
            self.origins[is_kept], self.series[is_kept], self.positions[is_kept], values
        )


def too_many_steps(series: int, steps: int, frequency: Frequency) -> InputError:
    return InputError(
        f"{series:,} series over {frequency.steps_in_words(steps)} make more than {MOST_CELLS:,} "
        "steps in all, which is the limit. Leave out the oldest rows, or sum the rows by a longer "
        "step with --every."
    )
