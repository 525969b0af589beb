"""`search`: one family's study, and its winner refitted and scored once."""

from collections.abc import Callable, Sequence
from typing import Any

from trialbook.errors import InputError
from trialbook.evaluation.recipe import Finalist
from trialbook.families.parameters import Params
from trialbook.families.registry import family_name, get_family
from trialbook.fitting.dataset import prepare_dataset
from trialbook.fitting.fold_cache import FoldCache
from trialbook.reporting.results import SearchResult
from trialbook.reporting.run_report import RunReport
from trialbook.settings import SEARCH_TRIALS
from trialbook.tracking.invocation import Invocation
from trialbook.tuning.search import Search
from trialbook.tuning.session import studying
from trialbook.tuning.space import Space


def search(
    call: Invocation,
    model: Any,
    source: Any,
    fixed: Params,
    vary: Sequence[str],
    function: Callable | None,
) -> SearchResult:
    dataset = prepare_dataset(source, call.settings)
    fold_cache = dataset.fold_cache()
    space = _space(fold_cache, model, fixed, vary, function)
    if not (call.settings.scheduler and space.family.runs_on_gpu):  # then the workers check
        space.family.check_device(call.settings.device)
    with studying(call, dataset, fold_cache, [space], "study", SEARCH_TRIALS) as study:
        (only,) = study.searches
        finalist = study.finalist(only, study.held(only) if only.best else None, [])
        report = study_report(only, finalist)
        run = study.publisher.submit(
            study.study_store.key, finalist, report, not study.study_store.named
        )
        study.publisher.finish(run, study.clock.overtime_left - 1, register=True)
    assert report.study
    return SearchResult(**run.result_fields(), trials=report.study.counts, study=study.name)


def study_report(search: Search, finalist: Finalist) -> RunReport:
    summary, evaluated = search.summary(), finalist.evaluated
    counts = ", ".join(f"{count} {state}" for state, count in summary.counts.items())
    verdict = f"Of {len(summary.trials)} trials ({counts}), "
    if best := summary.best:
        title = summary.metric.title
        verdict += f"trial {best.number} has the best cross-validated {title}, {best.score:.4f}. "
    else:
        verdict += "none finished in time. "
    warnings = [*finalist.dataset.warnings, *evaluated.warnings]
    return RunReport("", evaluated, verdict + finalist.in_words(), warnings, summary)


def _space(
    fold_cache: FoldCache, model: Any, fixed: Params, vary: Sequence[str], function: Callable | None
) -> Space:
    if not isinstance(model, str):
        if not callable(model) or isinstance(model, type) or vary or function:
            raise InputError(
                "search takes a family's name, or a function from an Optuna trial to a classifier; "
                "vary and space are only for a family."
            )
        return Space(
            get_family("custom"), fold_cache.shape, fixed, {}, lambda t: {"estimator": model(t)}
        )
    family = get_family(family_name(model))
    fixed = family.parse(fixed)
    fold_cache.check(family, family.complete(fixed))
    if function and vary:
        raise InputError("vary and space both say what to search. Give one.")
    if function:
        return Space(family, fold_cache.shape, fixed, {}, function)
    return Space.of_family(family, fold_cache.shape, fixed, vary)
