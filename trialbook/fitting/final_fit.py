"""The final fit of one setting on the training rows, with its predictions."""

import math
import threading
import time
from dataclasses import dataclass, replace

from trialbook.data.split import spread
from trialbook.errors import InputError
from trialbook.evaluation.evaluated_model import Scored
from trialbook.families.family import Fit
from trialbook.families.parameters import Params
from trialbook.families.registry import get_family
from trialbook.fitting.fold_cache import FoldCache
from trialbook.models.model import Member
from trialbook.runtime.progress import Progress
from trialbook.tuning.trial import failure

_TRAINING_ROWS_SCORED = 25_000


@dataclass(frozen=True)
class FinalFit:
    member: Member
    params: Params  # with the values that the fit settled
    rows: int | None
    fit: Fit
    scored: Scored
    seconds: float


@dataclass(frozen=True)
class FinalFitJob:
    family: str
    params: Params
    rows: int | None = None  # the most to fit, where time is short
    seconds: float = math.inf

    def __call__(self, fold_cache: FoldCache, stop: threading.Event) -> FinalFit:
        family, split = get_family(self.family), fold_cache.split
        fold_cache.clear()
        rows = spread(split.train, self.rows)
        with (
            fold_cache.resources(family, len(rows), False, self.seconds, stop) as resources,
            Progress(f"Fitting {self.family}") as progress,
        ):
            data = fold_cache.prepare((rows, split.test), family.encoding(self.params))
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
            scored = Scored(sample, member.probabilities(fold_cache.table.frame.take(sample)), test)
        return FinalFit(member, self.params | fit.settled, self.rows, fit, scored, seconds)
