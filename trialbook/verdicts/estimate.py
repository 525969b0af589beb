"""A measured value with its variance, and Student's t test and interval for it."""

import math
from typing import NamedTuple, Self

from scipy import special

LEVEL = 0.05  # how often a verdict may be a false alarm


class Estimate(NamedTuple):
    value: float
    variance: float
    freedom: float  # the variance's degrees of freedom

    @property
    def half_width(self) -> float:
        """Of the 95% interval."""
        return float(special.stdtrit(self.freedom, 1 - LEVEL / 2)) * math.sqrt(self.variance)

    @property
    def p_value(self) -> float:
        """The two-sided p-value of a true value of 0."""
        if self.value == 0:
            return 1.0
        if self.variance == 0:
            return 0.0
        t = abs(self.value) / math.sqrt(self.variance)
        return float(2 * special.stdtr(self.freedom, -t))

    def is_above_zero(self, level: float = LEVEL) -> bool:
        """A true value of 0 passes this test half as often as `level`."""
        return self.value > 0 and self.p_value <= level

    def times(self, factor: float) -> Self:
        return self._replace(value=factor * self.value, variance=factor**2 * self.variance)

    def plus(self, other: Estimate) -> Estimate:
        """Add an independent estimate. The degrees of freedom are Welch and Satterthwaite's."""
        value = self.value + other.value
        variance = self.variance + other.variance
        if variance == 0:
            return Estimate(value, 0.0, self.freedom)
        inverse = sum((part.variance / variance) ** 2 / part.freedom for part in (self, other))
        return Estimate(value, variance, 1 / inverse)

    def minus(self, other: Estimate) -> Estimate:
        return self.plus(other.times(-1))

    def with_blocks(self, variance: float, blocks: int) -> Estimate:
        """Allow for a few blocks of rows, such as folds or periods, whose spread gives `variance`.

        What the rows do not explain of it is a second part of the variance (DerSimonian and
        Laird). Only that part has as few degrees of freedom as the blocks have.
        """
        excess = max(variance - self.variance, 0)
        return self.plus(Estimate(0.0, excess, blocks - 1))
