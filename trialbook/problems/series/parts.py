"""What a forecast is made of: its level, its season, the holidays and each known column.

The holidays, and then each known column, are taken out of the coming steps in turn. A part is how
far the forecast moves. What remains is split into a level and a season. So the parts add up to the
prediction for any model, and what two of them do only together counts for the earlier one.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from trialbook.problems.series.coming import Coming
from trialbook.problems.series.countries import Day
from trialbook.problems.series.design import Design
from trialbook.problems.series.forecaster import Forecaster
from trialbook.problems.series.history import History
from trialbook.problems.series.holidays import step_holidays
from trialbook.problems.series.level import level_of
from trialbook.problems.series.rows import make_rows

LEVEL = "level"
SEASON = "season"
HOLIDAYS = "holidays"
_USUAL_STEPS = 52  # a column's usual value is that of so many recent steps, or of two seasons


def parts_of(forecaster: Forecaster, coming: Coming) -> dict[str, np.ndarray]:
    """Give each part for each coming row, in the target's units. See `part_name` for the keys.

    Rows are made once for the holidays and once for each known column, and only for the series
    whose coming steps have a holiday, or an unusual value in that column.
    """
    design = forecaster.forecasting.design
    targets = coming.rows.targets
    remaining = forecaster.checked(coming)[0].prediction
    effects = {}
    for name, history, is_changed in _without_each_in_turn(coming.history, design):
        changed = np.flatnonzero(is_changed[targets.series])
        effect = np.zeros(len(remaining))
        if len(changed):
            rows = make_rows(history, design, targets.take(changed))
            without = forecaster.checked(replace(coming, rows=rows))[0].prediction
            effect[changed] = remaining[changed] - without
        effects[name] = effect
        remaining = remaining - effect
    level = level_of(remaining, coming.history, design, targets)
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


def _without_each_in_turn(
    history: History, design: Design
) -> Iterator[tuple[str, History, np.ndarray]]:
    """Give each part's name, the history without it and those before, and the series it changes."""
    ahead = slice(history.length, None)
    if design.holidays:
        has_any = (step_holidays(history, design).kind[ahead] != Day.ORDINARY).any()
        history = replace(history, has_holidays_ahead=False)
        yield HOLIDAYS, history, np.full(len(history.values), has_any)
    for column in design.layout.known:
        planned = history.varying[column.name][:, ahead]
        history = _with_usual_future(history, design, column.name)
        usual = history.varying[column.name][:, ahead]
        is_same = (planned == usual) | (np.isnan(planned) & np.isnan(usual))
        yield part_name(column.name, design), history, ~is_same.all(axis=1)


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
