"""Where a cut-off lies in the day, the week and the year, so that their swings can be learned."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from trialbook.options.span import SECONDS_IN
from trialbook.related.clock import Clock
from trialbook.related.features import Feature


class _Cycle(NamedTuple):
    days: int
    part: str  # of a date, as pandas names it


_CYCLES = {
    "hour of the day": _Cycle(1, "hour"),
    "day of the week": _Cycle(7, "day_of_week"),
    "day of the year": _Cycle(365, "day_of_year"),
}


def calendar_features(clock: Clock, horizon: int, cutoffs: np.ndarray) -> list[Feature]:
    """A cycle counts if it is longer than the horizon, and the cut-offs go all the way round it."""
    if clock.counts:
        return []
    days_in_step = SECONDS_IN[clock.unit] / SECONDS_IN["days"]
    return [
        Feature("calendar", measure=name)
        for name, cycle in _CYCLES.items()
        if horizon * days_in_step < cycle.days <= np.ptp(cutoffs) * days_in_step
    ]


def calendar_values(feature: Feature, times: np.ndarray) -> np.ndarray:
    return getattr(pd.DatetimeIndex(times), _CYCLES[feature.measure].part).to_numpy(float)
