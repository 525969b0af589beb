"""What holidays have done to each series so far, as a share of its usual value.

    usual = the mean of the ordinary values at the same time of the last few weeks
    effect = sum(value - usual) / sum(|usual|), over the earlier days of the same kind

A series starts from the effect on all series together, which the model keeps. That is corrected by
its own days of the same kind, and then by those of the same name, since Christmas is not like May
Day. Steps shorter than a day are corrected for each time of day. Each sum is shrunk towards 0 as
far as chance explains it, which is the non-negative garrote (Breiman, 1995).

A forecast is made from the values without these effects, and then gets that of its own step.
Arrays are (series, steps).
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from trialbook.problems.series.countries import Day
from trialbook.problems.series.design import Design
from trialbook.problems.series.history import History
from trialbook.problems.series.holidays import step_holidays
from trialbook.problems.series.past import SEASONAL_LAGS, Targets

_CHANCE = 2  # standard errors: a sum within so many counts as 0


def with_shared_effects(history: History, design: Design, first_backtest: int) -> Design:
    """Estimate each kind of day's effect on all series, from the steps before `first_backtest`."""
    if not _has_effects(design):
        return design
    kinds = step_holidays(history, design).kind[:first_backtest]
    times = history.local_times(np.arange(first_backtest))
    values = history.values[:, :first_backtest]
    usual = _usual(np.where(kinds == Day.ORDINARY, values, np.nan), times)
    is_compared = ~np.isnan(values - usual)
    steps = pd.DataFrame(
        {
            "deviation": np.sum(values - usual, axis=0, where=is_compared),
            "size": np.sum(np.abs(usual), axis=0, where=is_compared),
            "kind": kinds,
        }
    )
    # The hours of a day stray together, so chance is judged by whole days.
    days = steps.groupby([times.astype("datetime64[D]"), "kind"]).sum().query("size > 0")
    days = days.assign(count=1, square=days["deviation"] ** 2)
    sums = days.groupby("kind").sum().reindex(list(Day))
    variance = sums["square"][Day.ORDINARY] / sums["count"][Day.ORDINARY]
    deviation, size, count = sums[["deviation", "size", "count"]].to_numpy().T
    effects = _shrunk_share(deviation, size, variance * count)
    effects[Day.ORDINARY] = 0
    return replace(design, holiday_effects=tuple(effects.tolist()))


def without_holidays(
    history: History, design: Design, targets: Targets
) -> tuple[np.ndarray, np.ndarray]:
    """Give the history's values as if on ordinary days, and the effect that each target will have.

    Neither uses a value after its own step, or after the target's origin.
    """
    if not _has_effects(design):
        return history.values, np.zeros(len(targets.series))
    effects = _Effects(history, design)
    series = np.arange(len(history.values))[:, None]
    steps = effects.special_steps
    ordinary = history.values.copy()
    ordinary[:, steps] -= effects.at(series, steps, steps) * effects.sizes
    return ordinary, effects.at(targets.series, targets.times, targets.origins)


def _has_effects(design: Design) -> bool:
    """A month's holidays are part of its season."""
    return bool(design.holidays) and design.layout.frequency.unit != "month"


class _Effects:
    def __init__(self, history: History, design: Design) -> None:
        holidays = step_holidays(history, design)
        times = history.local_times(np.arange(len(holidays.kind)))
        time_of_day = times - times.astype("datetime64[D]")
        steps = pd.DataFrame({"kind": holidays.kind, "time": time_of_day, "name": holidays.name})
        self.groupings = [
            steps.groupby(columns).ngroup().to_numpy()
            for columns in (["kind", "time"], ["kind", "time", "name"])
        ]
        self.shared = np.array(design.holiday_effects or np.zeros(len(Day)))[holidays.kind]
        is_special = holidays.kind[: history.length] != Day.ORDINARY
        usual = _usual(np.where(is_special, np.nan, history.values), times[: history.length])
        deviations = history.values - usual
        is_compared = ~np.isnan(deviations)
        deviations[~is_compared] = 0

        # How far ordinary values have strayed from the usual ones, up to each step.
        squares = np.where(is_special, 0, deviations**2).cumsum(axis=1)
        self.variance = _ratio(squares, (is_compared & ~is_special).cumsum(axis=1), np.nan)
        # These have the special steps only.
        self.special_steps = np.flatnonzero(is_special)
        self.counts = is_compared[:, is_special] * 1.0
        self.deviations = deviations[:, is_special]
        self.sizes = np.where(self.counts, np.abs(usual[:, is_special]), 0)

    def at(self, series: np.ndarray, steps: np.ndarray, origins: np.ndarray) -> np.ndarray:
        """Give the effect on these steps, as it was known at these origins."""
        variance = self.variance[series, origins]
        effect = self.shared[steps]
        for groups in self.groupings:
            latest = self._latest_alike(groups, steps, origins)
            deviation, size, count = (
                self._running_sums(terms, groups)[series, latest]
                for terms in (self.deviations, self.sizes, self.counts)
            )
            effect = effect + _shrunk_share(deviation - effect * size, size, variance * count)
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


def _shrunk_share(deviation: np.ndarray, size: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Give `deviation / size`, but nearer to 0 where either is small beside the noise.

    After a dip the usual size is near 0, and one good day would else count as a tenfold rise.
    """
    by_chance = _ratio(_CHANCE**2 * variance, deviation**2, 1)
    share = _ratio(deviation * size, size**2 + variance, 0)
    return np.fmax(1 - by_chance, 0) * share


def _ratio(above: np.ndarray, below: np.ndarray, otherwise: float) -> np.ndarray:
    return np.divide(above, below, out=np.full(above.shape, float(otherwise)), where=below > 0)
