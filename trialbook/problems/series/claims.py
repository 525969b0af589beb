"""Whether the tests bear out what a forecast claims: that it adds up, and that its bands hold.

A claim has failed if its figure is far from the one meant, and its 95% interval rules that one out.
The unit of chance is one series in one window, whose errors go together.
"""

from dataclasses import dataclass

import numpy as np
from scipy.stats import binomtest

from trialbook.problems.series.evaluated import EvaluatedForecast
from trialbook.problems.series.metrics import BIAS, SHARE_BELOW
from trialbook.tasks.conformal import COVERAGE

_LARGE_BIAS = 0.1
_LARGE_GAP = 0.05  # between two shares, or less where a band or a quantile is to miss rarely
_FEWEST_UNITS = 5


@dataclass(frozen=True)
class Claim:
    meant: float
    tested: float
    is_far: bool
    is_clear: bool  # chance does not explain the gap

    @property
    def has_failed(self) -> bool:
        return self.is_far and self.is_clear


@dataclass(frozen=True)
class Claims:
    """Each is None if it was not asked for, or cannot be measured."""

    bias: Claim | None
    band: Claim | None
    band_of_totals: Claim | None
    quantile: Claim | None
    quantile_of_totals: Claim | None

    @property
    def of_ranges(self) -> list[Claim]:
        claims = (self.band, self.band_of_totals, self.quantile, self.quantile_of_totals)
        return [claim for claim in claims if claim]

    @classmethod
    def of(cls, evaluated: EvaluatedForecast) -> Claims:
        backtest = evaluated.backtest
        scores = evaluated.metrics
        units = backtest.rows.targets.window_numbers
        count = int(units.max()) + 1
        zero_share = float(np.mean(backtest.true == 0))

        def interval(name: str) -> tuple[float, float]:
            if name.startswith("totals_"):
                return binomtest(round(scores[f"test_{name}"] * count), count).proportion_ci()
            return evaluated.task.metrics[name].interval(backtest.predictions, units)

        def claim(name: str, meant: float, below: float, above: float) -> Claim | None:
            """It is far off if it lies more than so much below or above what was meant."""
            if f"test_{name}" not in scores:
                return None
            tested = scores[f"test_{name}"]
            low, high = interval(name)
            is_far = not meant - below <= tested <= meant + above
            is_clear = count >= _FEWEST_UNITS and (meant < low or meant > high)
            return Claim(meant, tested, is_far, is_clear)

        def of_share(name: str, meant: float | None) -> Claim | None:
            if not meant:
                return None
            gap = min(_LARGE_GAP, meant / 2, (1 - meant) / 2)
            # Where many values are 0, no band can hold just so many of them.
            return claim(name, meant, gap, 1 if zero_share > gap else gap)

        forecasting = backtest.forecasting
        return cls(
            claim(BIAS.name, 0, _LARGE_BIAS, _LARGE_BIAS),
            of_share(COVERAGE.name, forecasting.coverage),
            of_share(f"totals_{COVERAGE.name}", forecasting.coverage),
            of_share(SHARE_BELOW.name, forecasting.quantile),
            of_share(f"totals_{SHARE_BELOW.name}", forecasting.quantile),
        )
