"""Whether Chronos takes part in a comparison, and how many backtests its time allows.

It must forecast every window that the others are scored on. So with Chronos the folds have fewer
windows, and on a large table it must first show on a sample that it is worth the time.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from joblib import cpu_count

from trialbook.errors import InputError, Notice
from trialbook.fitting.precedent import Precedent
from trialbook.problems.series.chronos import has_gpu, tokens_of
from trialbook.problems.series.chronos_weights import INSTALL, Chronos, is_installed
from trialbook.problems.series.design import Design
from trialbook.problems.series.history import History
from trialbook.problems.series.past import Targets
from trialbook.problems.series.rows import CHRONOS, OFFSETS, scored_rows
from trialbook.problems.series.task import Forecast
from trialbook.problems.series.windows import Backtests
from trialbook.runtime.progress import say
from trialbook.settings import Settings
from trialbook.tasks.predictions import Predictions
from trialbook.tuning.contenders import names_among

# Its work is counted in tokens, so that without --seconds no choice depends on the machine.
_TOKENS_A_SECOND = 330  # on one core of a usual processor
_SECONDS_TO_LOAD = 6
_SHARE_OF_SECONDS = 0.65
_USUAL_HELD_TOKENS = 15_000
_SAMPLED_TOKENS = 10_000
_FREE_TOKENS = 80_000  # two minutes of two cores
_TOKENS_A_PERCENT = 40_000  # of the error that it saves on the sample
_MOST_TOKENS = 600_000
_FEWEST_WINDOWS = (4, 50)  # of a fold: one for each series, within these


class Entry(NamedTuple):
    chronos: Chronos | None = None
    fold_windows: int | None = None  # at most
    warnings: Sequence[Notice] = ()


def chronos_entry(
    history: History, design: Design, plan: Backtests, settings: Settings, precedent: Precedent
) -> Entry:
    families = names_among(settings.families) or precedent.families
    if families and CHRONOS not in families:
        if settings.chronos:
            raise InputError("--chronos is for the family chronos. Add that to --families.")
        return Entry()
    is_named = bool(families or settings.chronos)
    if not is_installed():
        if is_named:
            raise InputError(f"The chronos family needs its library. {INSTALL}")
        return Entry()
    if precedent.fold_windows:
        return Entry(Chronos.find(settings.chronos, settings.device), precedent.fold_windows)
    try:
        return _entry(history, design, plan, settings, is_named, set(families) == {CHRONOS})
    except InputError as error:
        if settings.chronos or set(families) == {CHRONOS}:
            raise
        return Entry(warnings=[Notice("no_chronos", None, f"Chronos is left out. {error}")])


def _entry(
    history: History,
    design: Design,
    plan: Backtests,
    settings: Settings,
    is_named: bool,
    is_alone: bool,
) -> Entry:
    if settings.device != "cpu":
        if not has_gpu(settings.device):
            raise InputError(
                f"PyTorch finds no GPU {settings.device}. Install its GPU build, or leave out "
                "--device."
            )
        return Entry(Chronos.find(settings.chronos, settings.device))

    cost = _Cost.of(history, design, plan)
    fewest = int(np.clip(len(history.values), *_FEWEST_WINDOWS))
    windows = max(cost.windows_within(_USUAL_HELD_TOKENS), fewest)
    if settings.seconds:
        allowed = (_SHARE_OF_SECONDS * settings.seconds - _SECONDS_TO_LOAD) * _tokens_a_second()
        windows = max(min(windows, cost.windows_within(allowed - cost.fixed)), fewest)
        if cost.tokens(fewest) > allowed and not (is_alone or settings.chronos):
            seconds = (_seconds(cost.tokens(fewest)) + _SECONDS_TO_LOAD) / _SHARE_OF_SECONDS
            raise InputError(f"It needs --seconds {seconds + 1:.0f} on this table, or a GPU.")

    chronos = Chronos.find(settings.chronos)
    tokens = cost.tokens(windows)
    if tokens > _FREE_TOKENS:
        minutes = f"about {_seconds(tokens) / 60:,.0f} minutes"
        if not is_named:
            sampled = max(cost.windows_within(_SAMPLED_TOKENS), 1)
            _check_earns(tokens, minutes, history, replace(design, chronos=chronos), plan, sampled)
        say(f"Chronos takes {minutes} on this table.")
    return Entry(chronos, windows)


class _Cost(NamedTuple):
    """In tokens."""

    fixed: float  # of the test windows and the coming one
    of_a_window: float  # in each of the folds

    @classmethod
    def of(cls, history: History, design: Design, plan: Backtests) -> _Cost:
        series = np.arange(len(history.values))
        coming = Targets.windows(series, np.full(len(series), history.length - 1), 1)
        passes = 1 + len(design.layout.known) + bool(design.holidays)  # see parts.py
        fixed = tokens_of(history, design, plan.test(history)).sum()
        fixed += passes * tokens_of(history, design, coming).sum()
        folds = [
            tokens_of(history, design, held)
            for held in plan.held(history, np.random.default_rng(0))
        ]
        return cls(fixed, max(sum(tokens.mean() for tokens in folds if len(tokens)), 1))

    def tokens(self, windows: int) -> float:
        return self.fixed + windows * self.of_a_window

    def windows_within(self, tokens: float) -> int:
        return int(tokens / self.of_a_window)


def _check_earns(
    tokens: float, minutes: str, history: History, design: Design, plan: Backtests, windows: int
) -> None:
    remedy = "To have it all the same, name it in --families, or pass --device cuda."
    if tokens > _MOST_TOKENS:
        raise InputError(f"It would take {minutes}. {remedy}")
    gain = _gain(history, design, plan, windows)
    if tokens > _FREE_TOKENS + 100 * gain * _TOKENS_A_PERCENT:
        raise InputError(
            f"It would take {minutes}, and on a sample of the folds it saved {gain:.1%} of the "
            f"simple methods' error. {remedy}"
        )


def _gain(history: History, design: Design, plan: Backtests, windows: int) -> float:
    """Give the share of the best simple method's error that Chronos saves, alone or with it."""
    targets = Targets.joined(plan.held(history, np.random.default_rng(0), windows))
    rows, _ = scored_rows(history, design, targets)
    if not len(rows.frame):
        return 0
    labels = rows.clipped_labels(history, design)
    metric = Forecast(medians=design.medians).loss

    def loss(forecasts: np.ndarray) -> float:
        return metric(Predictions(labels, forecasts[:, None], forecasts))

    simple = min((rows.frame[name].to_numpy() for name in OFFSETS), key=loss)
    chronos = rows.frame[CHRONOS].to_numpy()
    least = min(loss(simple), loss(chronos), loss((simple + chronos) / 2))
    return 1 - least / loss(simple) if loss(simple) else 0


def _tokens_a_second() -> float:
    return _TOKENS_A_SECOND * cpu_count(only_physical_cores=True)


def _seconds(tokens: float) -> float:
    return tokens / _tokens_a_second()
