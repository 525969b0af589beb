"""How a history becomes rows: all that is settled before any model is fitted, and saved with it."""

from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

import numpy as np

from trialbook.errors import InputError
from trialbook.io.dates import ONE_DAY
from trialbook.problems.series.chronos_weights import Chronos
from trialbook.problems.series.frequency import DAY, Frequency
from trialbook.problems.series.history import History, Layout
from trialbook.problems.series.smoothing import Smoother, estimate_smoothers

_LONGEST_UNDATED_SEASON = 400
_CLEAR_SEASON = 4  # standard errors of an autocorrelation; hundreds of lags are tried
_NEARLY_AS_WELL = 0.8  # of the best autocorrelation
_SAMPLED_SERIES = 50
_LARGEST_LABEL = 20  # see rows.py. The changes of an ordinary series stay well within it.
# A part of the calendar is used once the history spans so many days, which is two of its cycles.
_CALENDAR_DAYS = {"hour": 2, "weekday": 14, "day of month": 180, "day of year": 720}


class KnownValues(NamedTuple):
    """What a known column has been, up to the end of the history."""

    blank_share: float
    low: float
    high: float
    levels: list[str]  # of a category


@dataclass(frozen=True)
class Design:
    layout: Layout
    horizon: int
    seasons: dict[str, int]  # by name, each with its number of steps; shortest first
    calendar: tuple[str, ...]
    smoothers: tuple[Smoother, ...]
    never_negative: bool
    medians: bool  # are forecast, in place of expected values
    # A model of format 3 has none of these.
    known_values: dict[str, KnownValues] = field(default_factory=dict)
    largest_label: float | None = None
    holiday_effects: tuple[float, ...] = ()  # on all series together, by kind of day
    holidays: str | None = None  # as COUNTRY or COUNTRY-REGION
    monotone: dict[str, int] = field(default_factory=dict)  # by known column
    chronos: Chronos | None = None  # if it takes part

    @classmethod
    def of(
        cls, history: History, horizon: int, first_backtest: int, medians: bool = False
    ) -> Design:
        """Estimates use only the steps before the `first_backtest`."""
        early = history.values[:, :first_backtest]
        frequency = history.layout.frequency
        seasons = frequency.seasons if frequency.unit != "number" else _undated_season(early)
        seasons = {name: steps for name, steps in seasons.items() if 2 * steps <= history.length}
        smoothers = estimate_smoothers(early, next(iter(seasons.values()), 1))
        never_negative = not (early < 0).any()
        return cls(
            history.layout,
            horizon,
            seasons,
            _calendar(history),
            tuple(smoothers),
            never_negative,
            medians,
            {column.name: _known_values(history, column.name) for column in history.layout.known},
            _LARGEST_LABEL,
        )

    @property
    def season(self) -> int:
        """The steps after which seasonal naive repeats a value; with no season, 1."""
        return next(iter(self.seasons.values()), 1)

    @property
    def baseline_words(self) -> str:
        if not self.seasons:
            return "repeating the last value"
        return f"repeating the last {next(iter(self.seasons))}"

    def in_words(self) -> str:
        layout = self.layout
        frequency = layout.frequency
        seasons = [
            f"a {name} of {frequency.steps_in_words(steps)}" for name, steps in self.seasons.items()
        ]
        found = f"Seasons: {', '.join(seasons)}." if seasons else _without_season(frequency)
        return f"{layout.time.name!r} goes by the {frequency.step_name}. {found}"

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Design:
        return cls(
            Layout.from_dict(saved["layout"]),
            saved["horizon"],
            saved["seasons"],
            tuple(saved["calendar"]),
            tuple(Smoother(*smoother) for smoother in saved["smoothers"]),
            saved["never_negative"],
            saved["medians"],
            {name: KnownValues(*values) for name, values in saved.get("known_values", {}).items()},
            saved.get("largest_label"),
            tuple(saved.get("holiday_effects", ())),
            saved.get("holidays"),
            saved.get("monotone", {}),
            Chronos(*saved["chronos"]) if saved.get("chronos") else None,
        )


def _without_season(frequency: Frequency) -> str:
    if not frequency.seasons:
        return "No season was found."
    name, steps = next(iter(frequency.seasons.items()))
    needed = frequency.steps_in_words(2 * steps)
    return f"The history is too short to show a {name}'s pattern, which takes {needed}."


def _known_values(history: History, name: str) -> KnownValues:
    values = history.varying[name][:, : history.length][~np.isnan(history.values)]
    filled = np.unique(values[~np.isnan(values)])
    if not len(filled):
        raise InputError(f"--known {name!r} is blank throughout the history. Leave it out.")
    levels = [history.levels[name][int(code)] for code in filled] if name in history.levels else []
    return KnownValues(float(np.isnan(values).mean()), float(filled[0]), float(filled[-1]), levels)


def _calendar(history: History) -> tuple[str, ...]:
    frequency = history.layout.frequency
    if frequency.unit == "number":
        return ()
    first, last = history.times(np.array([0, history.length]))
    days = (last - first) / ONE_DAY
    step_days = np.inf if frequency.unit == "month" else frequency.step / DAY
    varies = {
        "hour": step_days < 1,
        "weekday": step_days < 7,
        "day of month": step_days <= 7,
        "day of year": "year" in frequency.seasons or step_days < 1,
    }
    return tuple(part for part in varies if varies[part] and days >= _CALENDAR_DAYS[part])


def _undated_season(values: np.ndarray) -> dict[str, int]:
    """Numbered steps have no calendar, so find the lag at which their changes repeat most."""
    changes = np.diff(values[:: len(values) // _SAMPLED_SERIES + 1], axis=1)
    changes = np.nan_to_num(changes)
    changes -= changes.mean(axis=1, keepdims=True)
    changes /= np.linalg.norm(changes, axis=1, keepdims=True).clip(1e-300)
    lags = np.arange(2, min(changes.shape[1] // 2, _LONGEST_UNDATED_SEASON) + 1)
    if not len(lags):
        return {}
    correlations = np.array([(changes[:, lag:] * changes[:, :-lag]).sum(1).mean() for lag in lags])
    if correlations.max() * np.sqrt(changes.size) < _CLEAR_SEASON:
        return {}
    # A season's multiples repeat nearly as well, so take the shortest lag that divides the best.
    is_near_best = correlations >= _NEARLY_AS_WELL * correlations.max()
    divides = lags[correlations.argmax()] % lags == 0
    return {"season": int(lags[is_near_best & divides][0])}
