"""`search`: one family's study, and its winner refitted and scored once."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from trialbook.errors import InputError
from trialbook.families.custom import describe
from trialbook.families.parameters import Params
from trialbook.families.registry import family_name, get_family
from trialbook.fitting.dataset import prepare_dataset
from trialbook.reporting.results import SearchResult
from trialbook.reporting.run_report import label_of, model_report
from trialbook.selection.chosen import finish_chosen
from trialbook.selection.winners import evaluate_winner
from trialbook.tracking.invocation import Invocation
from trialbook.tracking.location import studies_folder
from trialbook.tuning.space import Space
from trialbook.tuning.study_store import stored_study
from trialbook.workflows.study import tracked_study


def search(
    call: Invocation,
    model: Any,
    source: Any,
    given: Params,
    function: Callable | None,
    head_start: Sequence[Params] = (),
) -> SearchResult:
    """`head_start` has the settings that did well on an earlier table."""
    settings = replace(call.settings, search_params=None if function else describe(given))
    _check_arguments(model, bool(settings.vary), bool(function))
    stored = stored_study(settings, studies_folder())
    dataset = prepare_dataset(source, stored.settings(settings))
    context = dataset.job_context()
    if isinstance(model, str):
        family = get_family(family_name(model), dataset.task.name)
        space = stored.space(Space.of_family(family, context.shape, given, settings.vary, function))
        space = replace(space, head_start=tuple(head_start))
        lowest = {name: space.ranges[name].low for name in space.typed}
        context.check(family, family.complete(space.fixed | lowest))
    else:
        space = Space.of_estimator(model, dataset.task, context.shape, given)
        context.check_bounds(space.family)
    if not (settings.scheduler and space.family.runs_on_gpu):  # then the workers check
        space.family.check_device(settings.device)

    label = label_of(space.name, given)
    with tracked_study(call, dataset, context, [space], False, label) as (session, runs):
        session.run_trials(runs)
        (only,) = session.searches
        evaluated = evaluate_winner(session, only)
        evaluated.label = settings.name or label
        finish_chosen(evaluated, session.run, session.deadlines.for_fits)
        summary = only.summary()
        report = runs.submit(model_report(evaluated, summary))
        seconds = session.deadlines.for_pictures
        publication = runs.publisher.finish(runs.key(), report, seconds, register=True)
    return SearchResult.of(report, publication, trials=summary.counts, study=session.name)


def _check_arguments(model: Any, has_vary: bool, has_space: bool) -> None:
    is_function = callable(model) and not isinstance(model, type)
    if not isinstance(model, str) and (not is_function or has_vary or has_space):
        raise InputError(
            "search takes a family's name, or a function from an Optuna trial to an estimator; "
            "vary and space are only for a family."
        )
    if has_vary and has_space:
        raise InputError("vary and space both say what to search. Give one.")
