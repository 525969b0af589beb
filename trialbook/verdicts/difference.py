"""How two models' scores differ, and the verdict on that."""

from dataclasses import dataclass, replace

from trialbook.tasks.metric import Metric
from trialbook.verdicts.estimate import LEVEL, Estimate

CLOSE = 0.1  # two models are tied if they are within this share of the better one's loss
_ROUNDING = 1e-9  # of a score


@dataclass(frozen=True)
class Difference:
    """It is measured in two ways, which a metric's sign turns into each other.

    `value`, `low` and `high` are B's score less A's, as users see them. `gap` is B's loss less A's,
    where a loss is a score's distance from perfect, so that above 0 A is the better by any metric.
    """

    metric: Metric
    a: float  # the scores
    b: float
    gap: Estimate  # B's loss less A's
    on: str  # folds or test_rows
    size: int  # the number of folds or rows
    steadier: Difference | None = None  # on folds, by the metric's steadier one

    @property
    def value(self) -> float:
        """B's score less A's."""
        is_rounding = abs(self.b - self.a) <= _ROUNDING * abs(self.a)
        return 0.0 if is_rounding else self.b - self.a

    @property
    def low(self) -> float:
        """The 95% interval includes `value`, also where the gap weighs the folds otherwise."""
        return min(self._centre - self.gap.half_width, self.value)

    @property
    def high(self) -> float:
        return max(self._centre + self.gap.half_width, self.value)

    @property
    def _centre(self) -> float:
        """The gap, as a difference of scores."""
        return self.metric.sign * self.gap.value

    @property
    def a_leads(self) -> bool:
        """Whether A has the better score, be it by chance."""
        return self.metric.sign * self.value > 0

    @property
    def b_leads(self) -> bool:
        return self.metric.sign * self.value < 0

    def a_is_better(self, level: float = LEVEL) -> bool:
        return self.a_leads and self.gap.is_above_zero(level)

    def b_is_better(self, level: float = LEVEL) -> bool:
        return self.b_leads and self.gap.times(-1).is_above_zero(level)

    @property
    def margin(self) -> float:
        """The largest gap that counts as a tie."""
        return CLOSE * min(self.metric.size(self.a), self.metric.size(self.b))

    @property
    def exceeds_margin(self) -> bool:
        """Whether B trails by more than a tie allows, be it by chance."""
        return self.gap.value > self.margin

    @property
    def is_close(self) -> bool:
        """Whether the whole interval lies within the margin, as in an equivalence test."""
        furthest_end = max(-self.low, self.high)
        return furthest_end <= self.margin + _ROUNDING * abs(self.a)

    @property
    def verdict(self) -> str:
        if self.a_is_better():
            return "a_better"
        if self.b_is_better():
            return "b_better"
        return "tied" if self.is_close else "unclear"

    @property
    def growth_needed(self) -> float:
        """How many times the rows would show this gap to be real, or to be within the margin."""
        distance_from_zero = abs(self.gap.value)
        distance_from_margin = self.margin - distance_from_zero
        half_width_needed = max(distance_from_zero, distance_from_margin, 1e-100)
        # An interval's width falls as the square root of the rows.
        return (self.gap.half_width / half_width_needed) ** 2

    def with_more_variance(self, variance: float) -> Difference:
        return replace(self, gap=self.gap._replace(variance=self.gap.variance + variance))

    def to_dict(self) -> dict[str, object]:
        return {
            "metric": self.metric.name,
            "on": self.on,
            "value": self.value,
            "low": self.low,
            "high": self.high,
        }
