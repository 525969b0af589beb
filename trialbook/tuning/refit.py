"""The final fit of one setting on the training rows, with its predictions."""

import math
import threading
import time
from dataclasses import dataclass, replace

from trialbook.evaluation.outcome import Scored
from trialbook.models.family import Fit
from trialbook.models.model import Member
from trialbook.models.parameters import Params
from trialbook.models.registry import get_family
from trialbook.problems import InputError
from trialbook.progress import Progress
from trialbook.tables.split import spread
from trialbook.tuning.bench import Bench
from trialbook.tuning.trial import failure

_TRAINING_ROWS_SCORED = 25_000


@dataclass(frozen=True)
class Refit:
    member: Member
    params: Params  # with the values that the fit settled
    rows: int | None
    fit: Fit
    scored: Scored
    seconds: float


@dataclass(frozen=True)
class RefitJob:
    family: str
    params: Params
    rows: int | None = None  # the most to fit, where time is short
    seconds: float = math.inf

    def __call__(self, bench: Bench, stop: threading.Event) -> Refit:
        family, split = get_family(self.family), bench.split
        bench.clear()
        rows = spread(split.train, self.rows)
        with (
            bench.resources(family, len(rows), False, self.seconds, stop) as resources,
            Progress(f"Fitting {self.family}") as progress,
        ):
            data = bench.prepare((rows, split.test), family.encoding(self.params))
            started = time.monotonic()
            try:
                fit = family.fit(data, self.params, replace(resources, progress=progress.at), True)
            except (ValueError, TypeError, MemoryError) as error:
                raise InputError(
                    f"The {self.family} model cannot be fitted. {failure(error)}"
                ) from error
            seconds = time.monotonic() - started
            member = Member(self.family, data.preparation, fit.predictor, data.seen)
            test = data.seen.widen(fit.predictor.probabilities(data.held_x))
            sample = spread(split.train, _TRAINING_ROWS_SCORED)
            scored = Scored(sample, member.probabilities(bench.table.frame.take(sample)), test)
        return Refit(member, self.params | fit.settled, self.rows, fit, scored, seconds)
