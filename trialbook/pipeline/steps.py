"""The steps from a plan to the model that is handed over."""

import math
import warnings
from contextlib import ExitStack
from itertools import accumulate

from trialbook.errors import Notice
from trialbook.evaluation.constraints import review_constraints
from trialbook.evaluation.other_questions import scenarios_of
from trialbook.fitting.final_fit import FinalFit
from trialbook.pipeline.plan import Observer, Outcome, Plan, Work
from trialbook.tuning.deadlines import Deadlines
from trialbook.tuning.final_fits import FinalFits
from trialbook.tuning.runners import quieten_solvers
from trialbook.tuning.stored_study import stored_study


def carry_out[Result](plan: Plan, observer: Observer[Result]) -> Result:
    """Choose a model, score it if there are test rows, and give what the observer makes of it."""
    deadlines = Deadlines(plan.started, plan.settings.seconds or math.inf)
    stored = stored_study(plan.settings, observer.studies_folder)
    precedent = stored.within(plan.precedent)
    dataset = plan.problem.training.dataset(plan.source, plan.settings, precedent)
    stored = stored.for_table(dataset.table.digest, plan.settings)
    dataset.warnings.extend(stored.warnings)

    context = dataset.job_context(plan.method.needs_folds(dataset))
    final_fits = FinalFits(dataset, context, deadlines, plan.method.refits(dataset))
    with warnings.catch_warnings(), ExitStack() as resources:
        quieten_solvers()
        work = Work(dataset, context, deadlines, final_fits, stored, observer, resources)
        outcome = plan.method.choose(work)

        # Every choice is made, and the test scores are final.
        chosen = outcome.chosen
        chosen.is_chosen = True
        if final_fits.on_all_rows:
            _fit_on_all_rows(outcome, final_fits)
        if dataset.is_tested:
            chosen.scenarios = scenarios_of(chosen, deadlines.for_fits)
        chosen.findings += review_constraints(chosen, deadlines.for_fits)
        chosen.warnings += plan.problem.training.review(chosen)
        result = observer.finish(outcome)
    plan.problem.training.write_output(chosen)
    return result


def _fit_on_all_rows(outcome: Outcome, final_fits: FinalFits) -> None:
    """Repeat the chosen model's fits. One that has no time stays as it is."""
    chosen = outcome.chosen
    weights = dict(sorted(chosen.fits, key=lambda member: -member[1]))
    shares_before = dict(zip(weights, accumulate(weights.values(), initial=0.0), strict=False))

    def repeat(fit: FinalFit) -> FinalFit | None:
        job = final_fits.again_on_all_rows(fit, shares_before[fit])
        return outcome.run(job) if job else None

    results = final_fits.longest_first(repeat, {fit: fit.seconds for fit in weights})
    repeated = {fit: again for fit, again in results if again}
    if repeated:
        chosen.refit([(repeated.get(fit, fit), weight) for fit, weight in chosen.fits])

    share_left = sum(weight for fit, weight in chosen.fits if fit not in repeated)
    if share_left:
        what = f"{share_left:.0%} of the blend" if repeated else "the model"
        message = (
            f"There was no time to fit {what} again with the test rows, so that has learned from "
            "the training rows alone. Raise --seconds."
        )
        chosen.warnings.append(Notice("too_little_time", None, message))
