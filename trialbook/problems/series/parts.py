"""What a forecast is made of: its level, its season, the holidays and each known column.

The holidays, and then each known column, are taken out of the coming steps in turn. A part is how
far the forecast moves. What remains is split into a level and a season. So the parts add up to the
prediction for any model, and what two of them do only together counts for the earlier one.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from trialbook.problems.series.coming import Coming
from trialbook.problems.series.design import Design
from trialbook.problems.series.forecaster import Forecaster
from trialbook.problems.series.history import History
from trialbook.problems.series.level import level_of
from trialbook.problems.series.rows import make_rows

LEVEL = "level"
SEASON = "season"
HOLIDAYS = "holidays"
_USUAL_STEPS = 52  # a column's usual value is that of so many recent steps, or of two seasons


def parts_of(forecaster: Forecaster, coming: Coming) -> dict[str, np.ndarray]:
    """Give each part for each coming row, in the target's units. See `part_name` for the keys."""
    design = forecaster.forecasting.design
    targets = coming.rows.targets

    def prediction_from(history: History) -> np.ndarray:
        rows = make_rows(history, design, targets)
        return forecaster.checked(replace(coming, rows=rows))[0].prediction

    remaining = forecaster.checked(coming)[0].prediction
    history = coming.history
    effects = {}
    if design.holidays:
        history = replace(history, has_holidays_ahead=False)
        without = prediction_from(history)
        effects[HOLIDAYS] = remaining - without
        remaining = without
    for column in design.layout.known:
        history = _with_usual_future(history, design, column.name)
        without = prediction_from(history)
        effects[part_name(column.name, design)] = remaining - without
        remaining = without
    level = level_of(remaining, history, design, targets)
    return {LEVEL: level, SEASON: remaining - level} | effects


def part_name(known: str, design: Design) -> str:
    """A known column's part has the column's name, unless that is another part's."""
    if known not in (LEVEL, SEASON, HOLIDAYS):
        return known
    columns = [column.name for column in design.layout.known]
    name = known
    while name in columns:
        name += " (column)"
    return name


def _with_usual_future(history: History, design: Design, name: str) -> History:
    """A number's usual value is its series' median, and a category's the commonest.

    It is a blank where most are blank, as in a column that marks only the promotions.
    """
    recent = slice(max(history.length - max(_USUAL_STEPS, 2 * design.season), 0), history.length)
    series, steps = np.nonzero(~np.isnan(history.values[:, recent]))
    cells = pd.Series(history.varying[name][:, recent][series, steps], index=series)
    by_series = cells.groupby(level=0)
    if name in history.levels:
        commonest = by_series.value_counts(dropna=False).groupby(level=0).head(1)
        usual = commonest.index.to_frame(name=["series", "code"]).set_index("series")["code"]
    else:
        is_mostly_filled = by_series.count() > by_series.size() / 2
        usual = by_series.quantile(0.5, interpolation="lower").where(is_mostly_filled)
    values = history.varying[name].copy()
    values[usual.index, history.length :] = usual.to_numpy()[:, None]
    return replace(history, varying=history.varying | {name: values})
