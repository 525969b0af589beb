"""Which steps are held back, and which forecasts are made of them.

    fitted only | fold 1 | fold 2 | ... | test windows

A fold's model is fitted on the values before its period, and forecasts whole windows inside it.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from trialbook.errors import InputError, Notice
from trialbook.problems.series.history import History
from trialbook.problems.series.past import Targets

_FEWEST_TRAINING_STEPS = 8
_FEWEST_FOLDS = 2
_FEWEST_FITTED_STEPS = 7  # before the first fold, unless that leaves no step for each fold
_USUAL_TEST_WINDOWS = 3
_MOST_TEST_WINDOWS = 12
_USUAL_TEST_SHARE = 0.05  # of the steps, where that allows more than the usual windows
_MOST_TEST_SHARE = 0.2
_ENOUGH_TEST_ROWS = 100_000  # from here, a test has no more than the usual windows
_MOST_TEST_ROWS = 300_000  # unless one window has more
_FOLDS_SHARE = 0.55  # of the training steps; the first fold is fitted on the rest
_MOST_WINDOWS_A_FOLD = 8  # so that on a long history the folds are about its recent part
_ENOUGH_STEPS_A_FOLD = 60  # or so many steps, where the horizon is short
# A fold has the usual number of rows or, within a limit, a few windows of all series.
_USUAL_HELD_ROWS = 5000
_FEW_WINDOWS = 4
_MOST_HELD_ROWS = 30_000
# Rows of one value from several origins are much alike, so beyond these more add only time.
_ROWS_A_VALUE = 6
_ENOUGH_ROWS = 25_000
MOST_ROWS = 50_000


@dataclass(frozen=True)
class Backtests:
    edges: tuple[int, ...]  # the first step of each fold's period, and then of the test's
    length: int
    horizon: int

    @classmethod
    def plan(cls, history: History, horizon: int, folds: int) -> Backtests:
        length = history.length
        longest = min(length // 2, length - _FEWEST_TRAINING_STEPS)
        if horizon > longest:
            remedy = f"Ask for --horizon {longest} or less, or bring" if longest > 0 else "Bring"
            needed = horizon + max(horizon, _FEWEST_TRAINING_STEPS)
            raise InputError(
                f"A history of {history.layout.frequency.steps_in_words(length)} is too short to "
                f"test a forecast {horizon} ahead, which takes {needed:,}. {remedy} a longer one."
            )
        rows = horizon * len(history.values)  # of one window
        usual = int(_USUAL_TEST_SHARE * length / horizon)
        wanted = max(min(usual, _MOST_TEST_WINDOWS, _ENOUGH_TEST_ROWS // rows), _USUAL_TEST_WINDOWS)
        windows = min(wanted, int(_MOST_TEST_SHARE * length / horizon), _MOST_TEST_ROWS // rows)
        test_start = length - max(windows, 1) * horizon
        room = min(int(_FOLDS_SHARE * test_start), test_start - _FEWEST_FITTED_STEPS)
        room = max(room, _FEWEST_FOLDS)
        count = min(folds, max(room // horizon, _FEWEST_FOLDS))
        period = min(room // count, max(_MOST_WINDOWS_A_FOLD * horizon, _ENOUGH_STEPS_A_FOLD))
        return cls(
            tuple(range(test_start - count * period, test_start + 1, period)), length, horizon
        )

    @property
    def test_start(self) -> int:
        return self.edges[-1]

    @property
    def fold_horizon(self) -> int:
        return min(self.horizon, self.edges[1] - self.edges[0])

    def warnings(self) -> list[Notice]:
        if self.fold_horizon == self.horizon:
            return []
        message = (
            f"The history is short for --horizon {self.horizon}, so the model is chosen on "
            f"forecasts only {self.fold_horizon} ahead. The test is at the full horizon."
        )
        return [Notice("short_history", None, message)]

    def held(
        self, history: History, random: np.random.Generator, most_windows: int | None = None
    ) -> list[Targets]:
        """Give each fold's forecasts: whole windows of the same series, from some of its origins.

        All series are forecast where they can be, so that their totals are tested too.
        """
        horizon = self.fold_horizon
        most = max(min(most_windows or _MOST_HELD_ROWS, _MOST_HELD_ROWS // horizon), 1)
        usual = min(_USUAL_HELD_ROWS // horizon, most)
        folds = []
        for start, end in pairwise(self.edges):
            origins = np.arange(start - 1, end - horizon)
            series = np.flatnonzero(~np.isnan(history.values[:, start:end]).all(axis=1))
            n_series = max(len(series), 1)
            n_origins = max(usual // n_series, min(most // n_series, _FEW_WINDOWS), 1)
            stretches = np.array_split(origins, min(n_origins, len(origins)))
            origins = np.array([random.choice(stretch) for stretch in stretches])
            series = np.sort(random.permutation(series)[:most])
            pairs = (series.repeat(len(origins)), np.tile(origins, len(series)))
            folds.append(Targets.windows(*pairs, horizon))
        return folds

    def test(self, history: History) -> Targets:
        return last_windows(history, self.test_start, self.horizon)

    def fitted(self, history: History, random: np.random.Generator) -> Targets:
        """Draw the rows to learn from: each value, as seen from a few of its origins."""
        series, times = np.nonzero(~np.isnan(history.values))
        most = min(max(_ENOUGH_ROWS, len(series)), MOST_ROWS, _ROWS_A_VALUE * len(series))
        pairs = len(series) * self.horizon
        chosen = np.sort(random.choice(pairs, min(pairs, most), replace=False))
        value, earlier = np.divmod(chosen, self.horizon)
        targets = Targets(series[value], times[value] - earlier - 1, earlier + 1)
        return targets.take(targets.origins >= 0)


def last_windows(history: History, start: int, horizon: int) -> Targets:
    """Give each series' windows from the step `start` on, end to end. The last may be cut short."""
    origins = np.arange(start - 1, history.length - 1, horizon)
    count = len(history.values)
    targets = Targets.windows(
        np.arange(count).repeat(len(origins)), np.tile(origins, count), horizon
    )
    return targets.take(targets.times < history.length)
