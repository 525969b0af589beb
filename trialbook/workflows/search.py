"""`search`: one family's study, and its winner refitted and scored once."""

from collections.abc import Callable, Sequence
from typing import Any

from trialbook.evaluation.findings import Findings
from trialbook.models.parameters import Params
from trialbook.models.registry import family_name, get_family
from trialbook.problems import InputError
from trialbook.tuning.bench import Bench
from trialbook.tuning.search import Search
from trialbook.tuning.space import Space
from trialbook.workflows.call import Call
from trialbook.workflows.finalist import Finalist
from trialbook.workflows.problem import pose
from trialbook.workflows.results import SearchResult
from trialbook.workflows.settings import SEARCH_TRIALS
from trialbook.workflows.studying import studying


def search(
    call: Call,
    model: Any,
    source: Any,
    fixed: Params,
    vary: Sequence[str],
    function: Callable | None,
) -> SearchResult:
    problem = pose(source, call.settings)
    bench = problem.bench()
    space = _space(bench, model, fixed, vary, function)
    if not (call.settings.scheduler and space.family.runs_on_gpu):  # then the workers check
        space.family.check_device(call.settings.device)
    with studying(call, problem, bench, [space], "study", SEARCH_TRIALS) as study:
        (only,) = study.searches
        finalist = study.finalist(only, study.held(only) if only.best else None, [])
        findings = study_findings(only, finalist)
        run = study.publisher.submit(study.ledger.key, finalist, findings, not study.ledger.named)
        study.publisher.finish(run, study.clock.overtime_left - 1, register=True)
    assert findings.study
    return SearchResult(**run.result_fields(), trials=findings.study.counts, study=study.name)


def study_findings(search: Search, finalist: Finalist) -> Findings:
    summary, outcome = search.summary(), finalist.outcome
    counts = ", ".join(f"{count} {state}" for state, count in summary.counts.items())
    verdict = f"Of {len(summary.trials)} trials ({counts}), "
    if best := summary.best:
        title = summary.metric.title
        verdict += f"trial {best.number} has the best cross-validated {title}, {best.score:.4f}. "
    else:
        verdict += "none finished in time. "
    warnings = [*finalist.problem.warnings, *outcome.warnings]
    return Findings("", outcome, verdict + finalist.in_words(), warnings, summary)


def _space(
    bench: Bench, model: Any, fixed: Params, vary: Sequence[str], function: Callable | None
) -> Space:
    if not isinstance(model, str):
        if not callable(model) or isinstance(model, type) or vary or function:
            raise InputError(
                "search takes a family's name, or a function from an Optuna trial to a classifier; "
                "vary and space are only for a family."
            )
        return Space(
            get_family("custom"), bench.shape, fixed, {}, lambda t: {"estimator": model(t)}
        )
    family = get_family(family_name(model))
    fixed = family.parse(fixed)
    bench.check(family, family.complete(fixed))
    if function and vary:
        raise InputError("vary and space both say what to search. Give one.")
    if function:
        return Space(family, bench.shape, fixed, {}, function)
    return Space.of_family(family, bench.shape, fixed, vary)
