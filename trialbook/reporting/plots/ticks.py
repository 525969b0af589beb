"""The names and numbers along a panel's sides, and the room in inches that they need."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator
from matplotlib.transforms import ScaledTranslation

from trialbook.data.rows import from_days
from trialbook.reporting.plots.lettering import width
from trialbook.reporting.plots.style import SMALL

NUMBERS_BESIDE = 0.55
_DAYS_FOR_MONTHS = 365  # a longer axis is marked at the starts of months
NUMBERS_BELOW = 0.24
DATES_BESIDE = 0.85

_GAP = 0.06  # between a name and its panel
_MULTIPLES = ((1e9, 1e9, "B"), (1e6, 1e6, "M"), (1e4, 1e3, "k"))  # from, unit and its letter
_PLAIN_BELOW = 1e12


def amount(value: float, _position: object = None) -> str:
    """Write a tick as 250k, where matplotlib would write 2.5 and a power of ten."""
    for least, unit, letter in _MULTIPLES:
        if least <= abs(value) < _PLAIN_BELOW:
            return f"{value / unit:.5g}{letter}"
    return f"{value:z.5g}"


def percentage(share: float, _position: object = None) -> str:
    return f"{100 * share:z.4g}%"


def name_rows(axes: Axes, names: Sequence[str]) -> None:
    """Write a name beside y = 0, 1, 2, … Plain texts cost a tenth of what ticks do."""
    axes.yaxis.set_visible(False)
    beside = axes.get_yaxis_transform() + _shift(axes, -_GAP, 0)
    for place, name in enumerate(names):
        axes.text(0, place, name, size=SMALL, ha="right", va="center", transform=beside)


def name_columns(axes: Axes, names: Sequence[str], across: float) -> None:
    """Write a name under x = 0, 1, 2, …, turned upright if `across` inches are too few."""
    axes.xaxis.set_visible(False)
    under = axes.get_xaxis_transform() + _shift(axes, 0, -_GAP)
    turn = 0 if _fit_level(names, across) else 90
    for place, name in enumerate(names):
        axes.text(place, 0, name, size=SMALL, ha="center", va="top", rotation=turn, transform=under)


def room_beside(names: Sequence[str]) -> float:
    return max(width(name, SMALL) for name in names) + 2 * _GAP


def room_below(names: Sequence[str], across: float) -> float:
    return NUMBERS_BELOW if _fit_level(names, across) else room_beside(names)


def date_ticks(axis: Axis, low: float, high: float) -> None:
    """Mark three dates on an axis that counts days since 1970."""
    days = low + np.array([0.15, 0.5, 0.85]) * (high - low)
    labels = np.datetime_as_string(from_days(days), "D").tolist()
    if high - low > _DAYS_FOR_MONTHS:
        months = from_days(days).astype("datetime64[M]")
        days = months.astype("datetime64[D]").astype(float)
        labels = np.datetime_as_string(months).tolist()
    if len(set(labels)) < len(labels):
        moments = np.datetime_as_string(from_days(days), "m").tolist()
        labels = [moment.partition("T")[2] for moment in moments]
    axis.set_ticks(days, labels)


def log_ticks(axis: Axis, low: float, high: float) -> None:
    """Mark a few values as 0.01, where matplotlib would typeset powers of ten, slowly."""
    locator = LogLocator(subs=(1, 2, 5), numticks=10)
    if high > 200 * low:  # each choice leaves at most five ticks
        locator = LogLocator(subs=(1,), numticks=4)
    elif high > 20 * low:
        locator = LogLocator(subs=(1, 3), numticks=10)
    ticks = [tick for tick in locator.tick_values(low, high) if low <= tick <= high]
    axis.set_major_formatter(FuncFormatter(amount))
    axis.set_minor_locator(NullLocator())
    axis.set_ticks(ticks)


def _shift(axes: Axes, x: float, y: float) -> ScaledTranslation:
    return ScaledTranslation(x, y, axes.figure.dpi_scale_trans)


def _fit_level(names: Sequence[str], across: float) -> bool:
    widest = max(width(name, SMALL) for name in names)
    return 1.05 * widest <= across / len(names)
