"""What holidays have done to each series so far, as a share of its usual value.

    usual = the mean of the ordinary values at the same time of the last few weeks
    effect = sum(value - usual) / sum(|usual|), over the earlier days of the same kind

That is corrected in the same way by the earlier days of the same name, since Christmas is not like
May Day. Steps shorter than a day have an effect for each time of day. Each sum is shrunk towards 0
as far as chance explains it, which is the non-negative garrote (Breiman, 1995).

A forecast is made from the values without these effects, and then gets that of its own step.
Arrays are (series, steps).
"""

import numpy as np
import pandas as pd

from trialbook.problems.series.countries import Day
from trialbook.problems.series.design import Design
from trialbook.problems.series.history import History
from trialbook.problems.series.holidays import step_holidays
from trialbook.problems.series.past import SEASONAL_LAGS, Targets

_CHANCE = 2  # variances: a squared sum below this counts as 0


def without_holidays(
    history: History, design: Design, targets: Targets
) -> tuple[np.ndarray, np.ndarray]:
    """Give the history's values as if on ordinary days, and the effect that each target will have.

    Neither uses a value after its own step, or after the target's origin.
    """
    if not design.holidays or history.layout.frequency.unit == "month":
        return history.values, np.zeros(len(targets.series))
    effects = _Effects(history, design)
    series = np.arange(len(history.values))[:, None]
    steps = np.flatnonzero(effects.is_special[: history.length])
    amounts = effects.at(series, steps, steps) * np.abs(effects.usual[:, steps])
    ordinary = history.values.copy()
    ordinary[:, steps] -= np.nan_to_num(amounts)
    return ordinary, effects.at(targets.series, targets.times, targets.origins)


class _Effects:
    def __init__(self, history: History, design: Design) -> None:
        holidays = step_holidays(history, design)
        times = history.local_times(np.arange(len(holidays.kind)))
        time_of_day = times - times.astype("datetime64[D]")
        steps = pd.DataFrame({"kind": holidays.kind, "time": time_of_day, "name": holidays.name})
        self.is_special = holidays.kind != Day.ORDINARY
        self.groupings = [
            steps.groupby(columns).ngroup().to_numpy()
            for columns in (["kind", "time"], ["kind", "time", "name"])
        ]
        is_special = self.is_special[: history.length]
        self.usual = _usual(np.where(is_special, np.nan, history.values), times[: history.length])
        deviations = history.values - self.usual
        sizes = np.where(np.isnan(deviations), 0, np.abs(self.usual))
        deviations = np.nan_to_num(deviations)

        # How far ordinary values have strayed from the usual ones, as a variance of shares.
        squares = np.where(is_special, 0, deviations**2).cumsum(axis=1)
        self.variance = _ratio(squares, np.where(is_special, 0, sizes**2).cumsum(axis=1), np.nan)
        self.special_steps = np.flatnonzero(is_special)
        self.deviations = deviations[:, is_special]
        self.sizes = sizes[:, is_special]

    def at(self, series: np.ndarray, steps: np.ndarray, origins: np.ndarray) -> np.ndarray:
        """Give the effect on these steps, as it was known at these origins."""
        variance = self.variance[series, origins]
        effect = np.zeros(variance.shape)
        for groups in self.groupings:
            latest = self._latest_alike(groups, steps, origins)
            deviation, size, squared_size = (
                self._running_sums(terms, groups)[series, latest]
                for terms in (self.deviations, self.sizes, self.sizes**2)
            )
            unexplained = deviation - effect * size
            by_chance = _ratio(_CHANCE * variance * squared_size, unexplained**2, 1)
            effect += np.fmax(1 - by_chance, 0) * _ratio(unexplained, size, 0)
        return effect

    def _running_sums(self, terms: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """Sum over the special steps within each group. A last column of 0 stands for none."""
        sums = pd.DataFrame(terms.T).groupby(groups[self.special_steps]).cumsum().to_numpy().T
        return np.pad(sums, [(0, 0), (0, 1)])

    def _latest_alike(
        self, groups: np.ndarray, steps: np.ndarray, origins: np.ndarray
    ) -> np.ndarray:
        """Find among the special steps the last of each step's group up to its origin, or -1."""
        keys = groups[self.special_steps] * len(groups) + self.special_steps
        order = np.argsort(keys)
        group_start = groups[steps] * len(groups)
        first = keys[order].searchsorted(group_start)
        end = keys[order].searchsorted(group_start + origins, "right")
        return np.append(order, -1)[np.where(end > first, end - 1, -1)]


def _usual(ordinary: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Go by the wall clock, as the season does."""
    total = np.zeros(ordinary.shape)
    count = np.zeros(ordinary.shape)
    for weeks in range(1, SEASONAL_LAGS + 1):
        then = times - np.timedelta64(weeks, "W")
        steps = times.searchsorted(then)
        earlier = ordinary[:, steps]
        has_value = ~np.isnan(earlier) & (times[steps] == then)
        total += np.where(has_value, earlier, 0)
        count += has_value
    return _ratio(total, count, np.nan)


def _ratio(above: np.ndarray, below: np.ndarray, otherwise: float) -> np.ndarray:
    return np.divide(above, below, out=np.full(above.shape, float(otherwise)), where=below > 0)
