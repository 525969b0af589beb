"""One call of a command that logs: its clock, its tracker and its signals. Imports nothing
heavy, so that the tracker starts while the rest is being imported."""

import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace

from trialbook.logins import without_secrets
from trialbook.runtime import interrupts
from trialbook.settings import Settings
from trialbook.tracking.tracker import Tracker

# Set by the command line: the command as typed, and when its process started.
COMMAND_LINE: ContextVar[tuple[str, float] | None] = ContextVar("command_line", default=None)


@dataclass(frozen=True)
class Invocation:
    settings: Settings
    tracker: Tracker
    started: float  # on time.monotonic()
    command: str  # empty for a call from Python


@contextmanager
def invoke(settings: Settings) -> Iterator[Invocation]:
    command, started = COMMAND_LINE.get() or ("", time.monotonic())
    with interrupts.raising(), Tracker(settings.experiment) as tracker:
        from trialbook.tuning.runners import quieten_solvers

        with warnings.catch_warnings():
            quieten_solvers()
            yield Invocation(_fit_to_show(settings), tracker, started, command)


def _fit_to_show(settings: Settings) -> Settings:
    """The words that a user puts on a run may quote a URL."""
    return replace(
        settings,
        name=settings.name and without_secrets(settings.name),
        note=settings.note and without_secrets(settings.note),
        tag={name: without_secrets(value) for name, value in settings.tag.items()},
    )
