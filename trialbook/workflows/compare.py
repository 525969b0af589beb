"""`compare`: search every family on the same folds, blend the best trials, give a verdict."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from trialbook.errors import InputError, Notice
from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.families.parameters import Params
from trialbook.families.registry import FAMILIES
from trialbook.fitting.dataset import Dataset, prepare_dataset
from trialbook.reporting.publication import Publication
from trialbook.reporting.results import CompareResult
from trialbook.reporting.run_report import RunReport, comparison_report, model_report
from trialbook.selection.chosen import finish_chosen
from trialbook.selection.comparison import Comparison, compare_on_folds, evaluate_rows
from trialbook.selection.leaderboard import Leaderboard
from trialbook.tracking.invocation import Invocation
from trialbook.tracking.location import studies_folder
from trialbook.tracking.study_runs import StudyRuns
from trialbook.tuning.contenders import spaces_to_compare
from trialbook.tuning.sentences import why_unscored
from trialbook.tuning.study_store import StoredStudy, stored_study
from trialbook.workflows.study import tracked_study


def compare(call: Invocation, source: Any) -> CompareResult:
    stored = stored_study(call.settings, studies_folder())
    dataset = prepare_dataset(source, stored.settings(call.settings))
    return compare_dataset(call, dataset, stored)


def compare_dataset(
    call: Invocation,
    dataset: Dataset,
    stored: StoredStudy,
    label: str = "compare",
    head_start: Mapping[str, Sequence[Params]] | None = None,
    complete: Callable[[EvaluatedModel], EvaluatedModel] = lambda evaluated: evaluated,
) -> CompareResult:
    """`head_start` has the settings that did well on an earlier table, by family. `complete` is
    applied to each model before it is logged."""
    settings = dataset.settings
    context = dataset.job_context()
    families = settings.families or [name for name in stored.families if name in FAMILIES]
    spaces = [
        replace(stored.space(space), head_start=tuple((head_start or {}).get(space.name, ())))
        for space in spaces_to_compare(families, dataset.task, context.shape, settings)
    ]
    unbindable = [
        space.name for space in spaces if context.bounds and not space.family.can_be_bound
    ]
    spaces = [space for space in spaces if space.name not in unbindable]
    if not spaces:
        raise InputError("None of these families can obey --monotone. Add lightgbm or xgboost.")
    with tracked_study(call, dataset, context, spaces, True, label) as (session, runs):
        session.run_trials(runs)
        comparison = compare_on_folds(session)
        left_out = _give_up_unscored(runs)

        # Only now is anything fitted on all training rows and scored on the test rows.
        fitted = map(complete, evaluate_rows(session, comparison))
        board, reports = _report_families(fitted, comparison, runs)
        models = {name: report.evaluated for name, report in reports.items()}
        chosen = models[comparison.chosen] = replace(models[comparison.chosen])
        finish_chosen(chosen, session.run, session.deadlines.for_fits)
        if unbindable:
            chosen.findings.append(
                f"Left out, as they cannot obey --monotone: {', '.join(unbindable)}."
            )
        parent = runs.submit(comparison_report(board, models, comparison.chosen, left_out))

        runs.submit(reports[comparison.chosen], shares_model=not settings.refit)

        deadlines = session.deadlines
        finish = runs.publisher.finish
        publication = finish(runs.key(), parent, deadlines.for_pictures, register=True)
        rows = []
        for row in board.standings:
            report = reports[row.family]
            own = finish(runs.key(row.family), report, deadlines.for_family_pictures)
            rows.append(_row(report, own))
    return CompareResult.of(
        parent,
        publication,
        leaderboard=rows,
        conclusion=parent.conclusion,
        recommended=board.recommended,
        study=session.name,
    )


def _give_up_unscored(runs: StudyRuns) -> list[Notice]:
    """End the runs of the families that have no complete trial, and say why."""
    notices = []
    for search in runs.session.searches:
        if not search.best:
            notices.append(why_unscored(runs.session.name, search))
            runs.publisher.give_up(runs.key(search.name), notices[-1].message)
    return notices


def _report_families(
    fitted: Iterable[EvaluatedModel], comparison: Comparison, runs: StudyRuns
) -> tuple[Leaderboard, dict[str, RunReport]]:
    """Submit the run of each family but the chosen one, as soon as its verdict is known."""
    board = comparison.leaderboard
    fitted = (replace(model, skilled_on_folds=model.family in board.skilled) for model in fitted)
    if not board.beats_baseline:
        fitted = list(fitted)
        board = _judged_on_test_rows(board, fitted, comparison.chosen)
    reports = {}
    for model in fitted:
        search = comparison.searches.get(model.family)
        study = search.summary() if search else None
        reports[model.family] = model_report(model, study, board.verdicts[model.family])
        if model.family != comparison.chosen:
            runs.submit(reports[model.family])
    return board, reports


def _judged_on_test_rows(
    board: Leaderboard, models: Sequence[EvaluatedModel], chosen: str
) -> Leaderboard:
    """Only the chosen model may show there what the folds did not. Of many, one would by chance."""
    if any(model.skill.is_shown for model in models if model.family == chosen):
        return board.with_baseline_beaten()
    for model in models:
        model.skill = replace(model.skill, is_shown=False)
    return board


def _row(report: RunReport, publication: Publication) -> dict[str, Any]:
    return {
        "family": report.evaluated.family,
        "verdict": report.standing,
        "run_id": publication.run_id,
        "model_uri": publication.model_uri,
        "metrics": report.evaluated.metrics,
    }
