"""`search`: one family's study, and its winner refitted and scored once."""

from collections.abc import Callable, Sequence
from typing import Any

from trialbook.errors import InputError
from trialbook.families.parameters import Params
from trialbook.families.registry import family_name, get_family
from trialbook.fitting.dataset import prepare_dataset
from trialbook.reporting.results import SearchResult
from trialbook.reporting.run_report import label_of, study_report
from trialbook.tracking.invocation import Invocation
from trialbook.tracking.location import studies_folder
from trialbook.tracking.study_runs import run_study
from trialbook.tuning.space import Space
from trialbook.tuning.study_store import stored_study
from trialbook.tuning.winners import evaluate_winner


def search(
    call: Invocation,
    model: Any,
    source: Any,
    given: Params,
    vary: Sequence[str],
    function: Callable | None,
) -> SearchResult:
    if not isinstance(model, str) and (
        not callable(model) or isinstance(model, type) or vary or function
    ):
        raise InputError(
            "search takes a family's name, or a function from an Optuna trial to an estimator; "
            "vary and space are only for a family."
        )
    if function and vary:
        raise InputError("vary and space both say what to search. Give one.")
    stored = stored_study(call.settings, studies_folder())
    dataset = prepare_dataset(source, stored.settings(call.settings))
    fold_cache = dataset.fold_cache()
    if isinstance(model, str):
        family = get_family(family_name(model), dataset.task.name)
        space = stored.space(Space.of_family(family, fold_cache.shape, given, vary, function))
        fold_cache.check(
            family,
            family.complete(space.fixed | {name: space.ranges[name].low for name in space.typed}),
        )
    else:
        space = Space.of_estimator(model, dataset.task, fold_cache.shape, given)
    if not (call.settings.scheduler and space.family.runs_on_gpu):  # then the workers check
        space.family.check_device(call.settings.device)

    label = label_of(space.name, given)
    with run_study(call, dataset, fold_cache, [space], comparing=False, label=label) as runs:
        session = runs.session
        (only,) = session.searches
        evaluated = evaluate_winner(session, only)
        evaluated.label = call.settings.name or label
        if call.settings.refit:
            evaluated.refit(session.run)
        summary = only.summary()
        report = runs.submit(study_report(summary, evaluated))
        runs.publisher.finish(runs.key(), report, session.clock.overtime_left - 1, register=True)
    return SearchResult.of(report, trials=summary.counts, study=session.name)
