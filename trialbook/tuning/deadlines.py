"""Every deadline of a command under --seconds. The process ends within 1.1 × seconds + 5 s."""

import math
import time
from dataclasses import dataclass

from trialbook.errors import InputError

# The grace period is this share of the budget, and these seconds. The rest of the promised 5 s is
# for the interpreter's start, and for MLflow to store the last files.
_GRACE_SHARE = 0.1
_GRACE_SECONDS = 2.5
_REPORT_SECONDS = 1.5  # to write the main run's tables and page, after its pictures
_FAMILY_TABLES_SECONDS = 1.0  # of the grace period, for the tables of the families' runs


@dataclass(frozen=True)
class Deadlines:
    """Each property gives the seconds from now, which are infinite where there is no budget."""

    started: float  # on time.monotonic()
    seconds: float = math.inf

    @property
    def limited(self) -> bool:
        return math.isfinite(self.seconds)

    @property
    def for_budget(self) -> float:
        return self.started + self.seconds - time.monotonic()

    @property
    def for_grace_period(self) -> float:
        return self.for_budget + self._grace_period

    @property
    def for_fits(self) -> float:
        """The estimates of the final fits are cautious, so they may use half the grace period."""
        return self.for_budget + self._grace_period / 2

    @property
    def for_pictures(self) -> float:
        return self.for_grace_period - _REPORT_SECONDS

    @property
    def for_family_tables(self) -> float:
        return self.for_budget + _FAMILY_TABLES_SECONDS

    @property
    def _grace_period(self) -> float:
        return _GRACE_SHARE * self.seconds + _GRACE_SECONDS

    def too_small(self, why: str) -> InputError:
        return InputError(
            f"--seconds {self.seconds:g} is too small a budget for any model: {why}. Raise it."
        )
