"""Made-up sales, and the shortest way from a table to its history."""

import numpy as np
import pandas as pd

from trialbook.problems.series.reading import read_history
from trialbook.settings import Settings


def sales(days=140, shops=("Köln", "007", "north"), seed=0):
    """Each shop has a size, a weekly pattern and a trend, and sells more on offer."""
    random = np.random.default_rng(seed)
    dates = pd.date_range("2023-01-02", periods=days)
    parts = []
    for number, shop in enumerate(shops):
        offer = random.random(days) < 0.3
        pattern = 10 + 4 * (dates.day_of_week >= 5) + np.arange(days) / 50 + 6 * offer
        units = 3**number * (pattern + random.normal(0, 0.7, days))
        columns = {"day": dates, "shop": shop, "area": 50.0 * (number + 1), "offer": offer * 1.0}
        parts.append(pd.DataFrame(columns | {"visits": 2 * units, "units": units}))
    return pd.concat(parts, ignore_index=True)


def history_of(table, **options):
    """Give the history and its warnings."""
    options = {"time": "day", "target": "units", "horizon": 7} | options
    history, _, warnings = read_history(table, Settings.of(options, "forecast"))
    return history, warnings
