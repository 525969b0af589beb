"""What is done for the one model that a command returns, once it has been chosen and scored."""

import math
import time
from collections.abc import Callable

from trialbook.evaluation.constraints import review_constraints
from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.evaluation.scenarios import scenarios_of
from trialbook.fitting.final_fit import FinalFit, FinalFitJob


def finish_chosen(
    chosen: EvaluatedModel, run: Callable[[FinalFitJob], FinalFit], seconds: float = math.inf
) -> None:
    deadline = time.monotonic() + seconds
    if chosen.dataset.settings.refit:
        chosen.refit(run)
    chosen.scenarios = scenarios_of(chosen, deadline - time.monotonic())
    chosen.findings = [*chosen.findings, *review_constraints(chosen, deadline - time.monotonic())]
