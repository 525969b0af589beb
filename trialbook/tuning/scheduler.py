"""A scheduler says which trial comes next, and how it may be pruned."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from trialbook.tuning.search import Pruning, Search, TrialRequest

_SMALL_ROWS = 2000  # below this, a trial is cheap enough to be finished for the pictures' sake
_TRUSTED_SETTINGS = 3


class Scheduler(ABC):
    @abstractmethod
    def next_trial(self, searches: Sequence[Search]) -> TrialRequest | None:
        """Choose among the searches that have room for a trial."""

    @abstractmethod
    def pruning(self, search: Search, place: int) -> Pruning:
        """Say how a trial may be pruned. `place` counts the settings that came before it."""

    @property
    def is_spent(self) -> bool:
        """Whether the search is over, even if other processes' trials are still running."""
        return False

    @property
    def share_spent(self) -> float | None:
        """How far the search has come, from 0 to 1, if more than its count of trials says."""
        return None


class InOrder(Scheduler):
    """Each family runs the number of trials that was asked for, on all rows."""

    def next_trial(self, searches: Sequence[Search]) -> TrialRequest | None:
        return TrialRequest(searches[0]) if searches else None

    def pruning(self, search: Search, place: int) -> Pruning:
        """Known good settings are always tried on all rows, since a sample favours simple ones."""
        known_good = len(search.space.first_trials)
        finished = search.blended_trials if search.rivals else known_good
        if search.space.shape.rows < _SMALL_ROWS and place < finished:
            return Pruning.NEVER
        if place < min(known_good, _TRUSTED_SETTINGS):
            return Pruning.SETS_THE_BAR
        return Pruning.ON_A_SAMPLE
