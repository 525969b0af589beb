"""Where a cut-off lies in the day, the week and the year, so that their swings can be learned."""

import numpy as np
import pandas as pd

from trialbook.options.span import SECONDS_IN
from trialbook.related.clock import Clock
from trialbook.related.features import Feature

_DAYS_IN_CYCLE = {"hour of the day": 1, "day of the week": 7, "day of the year": 365}


def calendar_features(clock: Clock, horizon: int, cutoffs: np.ndarray) -> list[Feature]:
    """A cycle counts if it is longer than the horizon, and the windows go all the way round it."""
    if clock.counts:
        return []
    features = [Feature("calendar", measure=name) for name in _DAYS_IN_CYCLE]
    return [
        one for one in features if 0 < steps_to_go_round(one, clock, horizon) <= np.ptp(cutoffs)
    ]


def steps_to_go_round(feature: Feature, clock: Clock, horizon: int) -> float:
    """Say how long after the first cut-off the windows have covered the whole cycle."""
    return _DAYS_IN_CYCLE[feature.measure] * SECONDS_IN["days"] / SECONDS_IN[clock.unit] - horizon


def calendar_values(feature: Feature, cutoffs: np.ndarray) -> np.ndarray:
    """A day of the week has its fraction, since Friday night is nearly the weekend."""
    times = pd.DatetimeIndex(cutoffs)
    values = {
        "hour of the day": times.hour,
        "day of the week": times.day_of_week + times.hour / 24,
        "day of the year": times.day_of_year,
    }
    return values[feature.measure].to_numpy(float)
