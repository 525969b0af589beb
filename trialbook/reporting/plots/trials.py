"""What a study's pictures share: how trials are marked, and how parameters are laid on an axis."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from trialbook.reporting.plots.style import INK, MAIN, MUTED, dots, key
from trialbook.tuning.records import StudySummary, TrialRecord

LOOKS = {
    "complete": dots(MAIN),
    "pruned": dots(MUTED, "x", hollow=True),
    "best": dots(INK, size=11, hollow=True),
}
_LABELS = {"complete": "complete", "pruned": "pruned (estimate)", "best": "best"}


@dataclass(frozen=True)
class Dimension:
    """One searched parameter. A choice lies at its position among `choices`."""

    name: str
    distribution: Any

    @property
    def choices(self) -> list[str]:
        return [str(choice) for choice in getattr(self.distribution, "choices", ())]

    @property
    def log(self) -> bool:
        return getattr(self.distribution, "log", False)

    def place(self, trial: TrialRecord) -> float:
        """NaN for a trial that did not sample it."""
        if self.name not in trial.sampled:
            return np.nan
        value = trial.sampled[self.name]
        if self.choices:
            return self.choices.index(str(value)) if str(value) in self.choices else np.nan
        return value

    def limits(self) -> tuple[float, float]:
        """The whole range that was open to the search, and a margin."""
        if self.choices:
            return -0.5, len(self.choices) - 0.5
        low = self.distribution.low
        high = self.distribution.high
        if self.log:
            margin = (high / low) ** 0.06 if high > low else 2
            return low / margin, high * margin
        margin = 0.06 * (high - low) or 0.5
        return low - margin, high + margin

    def lay_along(self, axes: Axes, side: str) -> None:
        axis = axes.xaxis if side == "x" else axes.yaxis
        axes.set(**{f"{side}scale": "log"} if self.log else {}, **{f"{side}lim": self.limits()})
        if self.log:
            plain_log_ticks(axis, *self.limits())
        elif isinstance(getattr(self.distribution, "low", None), int):
            axis.set_major_locator(MaxNLocator(5, integer=True))


def dimensions(study: StudySummary) -> list[Dimension]:
    return [Dimension(name, distribution) for name, distribution in study.distributions.items()]


def marked(study: StudySummary, trials: Sequence[TrialRecord]) -> dict[str, list[TrialRecord]]:
    """The trials for each of LOOKS that has any."""
    best = study.best.number if study.best else None
    groups = {state: [t for t in trials if t.state == state] for state in ("pruned", "complete")}
    groups["best"] = [trial for trial in trials if trial.number == best]
    return {look: members for look, members in groups.items() if members}


def trial_keys(groups: dict[str, list[TrialRecord]]) -> list[Line2D]:
    return [key(label, **LOOKS[look]) for look, label in _LABELS.items() if look in groups]


def scale_scores(axes: Axes, scores: Sequence[float], is_loss: bool) -> None:
    """Fit the y axis to the scores: on a log scale, if poor trials would flatten the good ones."""
    low = min(scores)
    high = max(scores)
    if is_loss and low > 0 and high > 5 * low:
        margin = (high / low) ** 0.07
        axes.set(yscale="log", ylim=(low / margin, high * margin))
        plain_log_ticks(axes.yaxis, low, high)
    else:
        margin = 0.08 * (high - low) or 0.01
        axes.set_ylim(low - margin, high + margin)


def plain_log_ticks(axis: Axis, low: float, high: float) -> None:
    """A few ticks written as 0.01, where matplotlib would typeset powers of ten, slowly."""
    subs = (1,) if high > 60 * low else (1, 3) if high > 20 * low else (1, 2, 5)
    ticks = LogLocator(subs=subs, numticks=5 if len(subs) == 1 else 10).tick_values(low, high)
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_locator(NullLocator())
    axis.set_ticks([tick for tick in ticks if low <= tick <= high])
