"""Exponential smoothing (ETS) of many series, from every origin at once.

statsmodels estimates a few *smoothers* on the earliest steps of a sample of the series. Each then
runs over every series by the equations of ETS(A,Ad,A), on the values or on their logarithms:

    error = value - (level + damping · trend + season)
    level = level + damping · trend + alpha · error
    trend = damping · trend + beta · error
    season = season + gamma · error

A forecast is the mean of the smoothers' forecasts, weighted by how well each had forecast that
series so far. So it uses nothing after its origin, skips missing steps, and serves a new series.
A saved model needs only the smoothers' parameters, and not statsmodels.

States are (smoothers, series).
"""

import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

# Each fit takes statsmodels some 15 ms, and further series add smoothers that are much alike.
_SAMPLED_SERIES = 6
_MOST_FITTED_STEPS = 1000
_FEWEST_FITTED_STEPS = 10  # statsmodels needs these to find its initial states
_DAMPING = 0.9  # the middle of statsmodels' bounds
# A smoother's errors count for this many steps or seasons, whichever is longer.
_REMEMBERED_STEPS = 50
_REMEMBERED_SEASONS = 8
_MOST_EVIDENCE = 60  # steps' worth; the weights would otherwise all go to one smoother
_LARGEST_LOG = 300  # the square of its exponential is finite


class Smoother(NamedTuple):
    season: int  # in steps; 1 has no season
    on_logs: bool  # so that trend and season are factors
    alpha: float
    beta: float
    gamma: float
    damping: float  # 0 has no trend


class Smoothed(NamedTuple):
    """For each row that was asked for."""

    forecast: np.ndarray  # NaN where the series has had no value yet
    recent_error: np.ndarray  # the size of its recent errors, `lead` steps ahead


def estimate_smoothers(values: np.ndarray, season: int) -> list[Smoother]:
    """Estimate each form of ETS on some of the series. `values` is (series, steps)."""
    recent = values[:, -max(_MOST_FITTED_STEPS, 4 * season) :]
    counts = np.count_nonzero(~np.isnan(recent), axis=1)
    fullest = np.flatnonzero(counts >= np.median(counts))
    spaced = np.linspace(0, len(fullest) - 1, min(_SAMPLED_SERIES, len(fullest)))
    smoothers = []
    for series in fullest[spaced.astype(int)]:
        smoothers += _estimated(_without_gaps(recent[series]), season)
    return list(dict.fromkeys([*smoothers, *usual_smoothers(season)]))


def smooth(
    values: np.ndarray,
    smoothers: Sequence[Smoother],
    series: np.ndarray,
    origins: np.ndarray,
    steps: np.ndarray,
    lead: int,
    clock_shifts: np.ndarray | None = None,
    medians: bool = True,
) -> Smoothed:
    """Forecast each row's series, `steps` ahead of its origin. The smoothers are weighted by their
    errors `lead` steps ahead, which are squared unless `medians` are wanted. The season follows the
    clock, which `clock_shifts` puts forward."""
    if clock_shifts is None:
        clock_shifts = np.zeros(values.shape[1] + max(lead, steps.max(initial=0)), int)
    states = _States(smoothers, len(values), lead, clock_shifts, 1 if medians else 2)
    forecast = np.full(len(series), np.nan)
    recent_error = np.full(len(series), np.nan)
    order = np.argsort(origins, kind="stable")
    ends = np.searchsorted(origins[order], np.arange(origins.max(initial=-1) + 1), "right")
    start = 0
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        for origin, end in enumerate(ends):
            states.update(values[:, origin], origin)
            if end > start:
                rows = order[start:end]
                forecast[rows], recent_error[rows] = states.forecast(
                    series[rows], origin, steps[rows]
                )
            start = end
    return Smoothed(forecast, recent_error)


class _States:
    def __init__(
        self,
        smoothers: Sequence[Smoother],
        n_series: int,
        lead: int,
        clock_shifts: np.ndarray,
        power: int,
    ) -> None:
        def parameter(name: str) -> np.ndarray:
            """Give (smoothers, 1), which broadcasts over the series."""
            return np.array([[getattr(smoother, name)] for smoother in smoothers], float)

        self.alpha = parameter("alpha")
        self.beta = parameter("beta")
        self.gamma = parameter("gamma")
        self.damping = parameter("damping")
        self.on_logs = parameter("on_logs") > 0
        self.is_seasonal = parameter("season") > 1
        self.has_trend = self.damping > 0
        self.period = int(parameter("season").max())
        self.slot_of_step = (np.arange(len(clock_shifts)) + clock_shifts) % self.period

        shape = (len(smoothers), n_series)
        self.level = np.full(shape, np.nan)
        self.trend = np.zeros(shape)
        self.season = np.zeros((self.period, *shape))  # a *slot* is one step of the season
        self.visits = np.zeros((self.period, n_series))  # the values that each slot has had
        self.repeats = np.zeros(n_series)  # the values that were not the first of their slot

        # Each smoother is scored by its forecasts `lead` steps ahead, which wait in `pending`.
        self.lead = lead
        self.damped_lead = (self.damping ** np.arange(1, lead + 1)).sum(axis=1, keepdims=True)
        self.pending = np.full((lead, *shape), np.nan)
        self.memory = max(_REMEMBERED_STEPS, _REMEMBERED_SEASONS * self.period)
        self.power = power
        self.mean_error = np.zeros(shape)  # raised to that power
        self.scored = np.zeros(n_series)  # how many forecasts that is the mean of

    def update(self, values: np.ndarray, step: int) -> None:
        """Take each series' value at this step. A missing one has an error of 0."""
        slot = self.slot_of_step[step]
        is_seen = ~np.isnan(values)
        is_new_slot = self.visits[slot] == 0
        self.visits[slot] += is_seen
        self.repeats += is_seen & ~is_new_slot

        logarithms = np.log(np.where(values > 0, values, np.nan))
        observed = np.where(self.on_logs, logarithms, values)
        level = np.where(np.isnan(self.level), observed, self.level + self.damping * self.trend)
        error = observed - (level + self.season[slot])
        error[np.isnan(error)] = 0

        # A slot's first value sets its season, and leaves the level and the trend as they are.
        sets_season = is_new_slot & self.is_seasonal
        level_error = np.where(sets_season, 0, error)
        alpha, beta, gamma = self._gains(slot)
        self.level = level + alpha * level_error
        self.trend = self.damping * self.trend + beta * level_error
        self.season[slot] += np.where(sets_season, 1, gamma * self.is_seasonal) * error

        due = self.pending[step % self.lead]
        has_forecast = ~np.isnan(due).all(axis=0)
        self._score(values, due, is_seen & ~is_new_slot & has_forecast)
        later_season = self.season[self.slot_of_step[step + self.lead]]
        self.pending[step % self.lead] = self.level + self.damped_lead * self.trend + later_season

    def forecast(self, series: np.ndarray, origin: int, steps: np.ndarray) -> Smoothed:
        """Give the weighted mean of the smoothers' forecasts, for each pair of series and steps."""
        damped_steps = np.cumsum(self.damping ** np.arange(1, steps.max() + 1), axis=1)
        growth = damped_steps[:, steps - 1] * self.trend[:, series]
        season = self.season[self.slot_of_step[origin + steps], :, series].T
        forecasts = self._in_units(self.level[:, series] + growth + season)

        errors = self.mean_error[:, series] ** (1 / self.power)
        errors[np.isnan(forecasts)] = np.inf
        least = errors.min(axis=0)
        # These are the likelihoods of Laplace or normal errors, relative to the best.
        evidence = np.clip(self.scored[series], 1, _MOST_EVIDENCE)
        weights = np.where(errors == least, 1, (least / errors) ** evidence)
        weights /= weights.sum(axis=0)
        mean = np.where(weights > 0, weights * forecasts, 0).sum(axis=0)
        return Smoothed(mean, np.where(self.scored[series] > 0, least, np.nan))

    def _gains(self, slot: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Give alpha, beta and gamma, raised so that early values count as in a running mean.

        That takes the place of initial states, which would have to come from later values.
        """
        count = self.repeats + 1
        # A fitted line's end moves about three times as much with a new value as a mean does.
        early_gain = np.where(self.has_trend, 3, 1) / count
        alpha = np.maximum(self.alpha, np.minimum(early_gain, 0.5))
        beta = self.has_trend * np.maximum(self.beta, alpha / (count + self.period))
        gamma = np.maximum(self.gamma, (1 - alpha / 2) / np.maximum(self.visits[slot], 1))
        return alpha, beta, gamma

    def _score(self, values: np.ndarray, expected: np.ndarray, counts: np.ndarray) -> None:
        """A smoother of logarithms has no answer until a value is above 0, and so says 0."""
        answers = self._in_units(expected)
        answers[np.isnan(answers)] = 0
        self.scored += counts
        errors = np.abs(values - answers) ** self.power
        change = (errors - self.mean_error) / np.minimum(self.scored, self.memory)
        self.mean_error += np.where(counts, change, 0)

    def _in_units(self, states: np.ndarray) -> np.ndarray:
        return np.where(self.on_logs, np.exp(np.minimum(states, _LARGEST_LOG)), states)


def usual_smoothers(season: int) -> list[Smoother]:
    """These serve series unlike the sampled ones, and those too short for an estimate."""
    slow = Smoother(season, False, alpha=0.1, beta=0.0, gamma=0.05, damping=0.0)
    quick = Smoother(season, False, alpha=0.4, beta=0.02, gamma=0.15, damping=_DAMPING)
    growing = Smoother(season, True, alpha=0.3, beta=0.005, gamma=0.2, damping=1.0)
    straight = Smoother(1, False, alpha=0.3, beta=0.01, gamma=0.0, damping=1.0)
    without_season = [slow._replace(season=1), quick._replace(season=1, alpha=0.9), straight]
    return [slow, quick, growing, *without_season]


def _without_gaps(values: np.ndarray) -> np.ndarray:
    seen = np.flatnonzero(~np.isnan(values))
    if not len(seen):
        return values[:0]
    return np.interp(np.arange(seen[0], seen[-1] + 1), seen, values[seen])


def _estimated(values: np.ndarray, season: int) -> list[Smoother]:
    from statsmodels.tsa.exponential_smoothing.ets import ETSModel

    if len(values) < _FEWEST_FITTED_STEPS or not np.ptp(values):
        return []
    if len(values) < max(2 * season, _FEWEST_FITTED_STEPS + season):
        season = 1
    smoothers = []
    for on_logs in [False, True] if values.min() > 0 else [False]:
        observed = np.log(values) if on_logs else values
        for trend in (None, "add"):
            model = ETSModel(
                (observed - observed.mean()) / observed.std(),
                trend=trend,
                damped_trend=trend is not None,
                seasonal="add" if season > 1 else None,
                seasonal_periods=season,
                initialization_method="heuristic",
            )
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # a poor estimate only earns little weight
                estimates = model.fit(disp=False, return_params=True)
            named = dict(zip(model.param_names, np.round(estimates, 3).tolist(), strict=True))
            smoother = Smoother(
                season,
                on_logs,
                alpha=named["smoothing_level"],
                beta=named.get("smoothing_trend", 0.0),
                gamma=named.get("smoothing_seasonal", 0.0),
                damping=named.get("damping_trend", 0.0),
            )
            if np.isfinite(smoother).all():
                smoothers.append(smoother)
    return smoothers
