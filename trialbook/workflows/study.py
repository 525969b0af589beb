"""What `search` and `compare` share: a study and its runs, opened and ended together."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from trialbook.fitting.dataset import Dataset
from trialbook.fitting.job_context import JobContext
from trialbook.runtime.progress import say
from trialbook.tracking.invocation import Invocation
from trialbook.tracking.location import studies_folder
from trialbook.tracking.publishing import publishing
from trialbook.tracking.study_runs import StudyRuns
from trialbook.tracking.tracker import StoreUnusable
from trialbook.tuning.deadlines import Deadlines
from trialbook.tuning.sentences import best_so_far, how_to_resume
from trialbook.tuning.session import StudySession, open_study
from trialbook.tuning.space import Space


@contextmanager
def tracked_study(
    call: Invocation,
    dataset: Dataset,
    context: JobContext,
    spaces: Sequence[Space],
    comparing: bool,
    label: str,
) -> Iterator[tuple[StudySession, StudyRuns]]:
    """However the work inside stops, the runs are ended, and the user is told how to resume."""
    settings = dataset.settings
    tracker = call.tracker
    deadlines = Deadlines(call.started, settings.seconds or math.inf)
    tracker.deadline = time.monotonic() + deadlines.for_grace_period
    with (
        open_study(dataset, context, spaces, comparing, deadlines, studies_folder()) as session,
        publishing(call, dataset) as publisher,
    ):
        resume = how_to_resume(call.command, session.name, bool(settings.study))
        if not settings.study:
            say(f"This study is stored as it runs. {resume}")
        runs = StudyRuns(session, publisher, tracker)
        runs.open(label)
        try:
            yield session, runs
            tracker.flush()
        except KeyboardInterrupt as stop:
            stop.args = (f"Stopped. {best_so_far(session.searches)} {resume}",)
            tracker.wind_up("KILLED")
            raise
        except Exception as error:
            if isinstance(error, StoreUnusable):
                kept = "The study's finished trials are kept, and are logged when it is resumed."
                error.args = (f"{error} {kept} {best_so_far(session.searches)} {resume}",)
            tracker.wind_up("FAILED")
            raise
