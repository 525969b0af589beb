"""`compare`: search every family on the same folds, blend the best trials, give a verdict."""

from dataclasses import replace
from typing import Any

from trialbook.evaluation.blend import BLEND
from trialbook.evaluation.leaderboard import rank
from trialbook.families.registry import BASELINE, FAMILIES
from trialbook.fitting.dataset import prepare_dataset
from trialbook.reporting.drawing_process import drawing_process
from trialbook.reporting.results import CompareResult
from trialbook.reporting.run_report import RunReport, comparison_report, model_report, study_report
from trialbook.reporting.wording import wording_for
from trialbook.tasks.out_of_fold import mean_score
from trialbook.tracking.invocation import Invocation
from trialbook.tracking.location import studies_folder
from trialbook.tracking.study_runs import run_study
from trialbook.tuning.sentences import why_unscored
from trialbook.tuning.space import spaces_to_compare
from trialbook.tuning.study_store import stored_study
from trialbook.tuning.winners import (
    baseline_predictions,
    best_predictions,
    choose_blend,
    evaluate_baseline,
    evaluate_blend,
    evaluate_winner,
)


def compare(call: Invocation, source: Any, families: Any) -> CompareResult:
    settings = call.settings
    stored = stored_study(call.settings, studies_folder())
    dataset = prepare_dataset(source, stored.settings(settings))
    fold_cache = dataset.fold_cache()
    task = dataset.task
    wanted = families or [name for name in stored.families if name in FAMILIES]
    spaces = [
        stored.space(space) for space in spaces_to_compare(wanted, task, fold_cache.shape, settings)
    ]
    with (
        drawing_process(
            fold_cache, bool(call.command and settings.plots and not settings.seconds)
        ) as drawing,
        run_study(call, dataset, fold_cache, spaces, comparing=True) as runs,
    ):
        session = runs.session
        publisher = runs.publisher
        searches = sorted(
            (each for each in session.searches if each.best),
            key=lambda each: each.space.family.complexity,
        )
        if not searches:
            raise session.clock.too_small("no trial finished")
        left_out = {
            each.name: why_unscored(session.name, each)
            for each in session.searches
            if not each.best
        }
        for name, notice in left_out.items():
            publisher.give_up(runs.key(name), notice.message)

        # Every choice is made here, on the folds.
        held: dict[str, Any] = {BASELINE: baseline_predictions(session)}
        held |= {search.name: best_predictions(session, search) for search in searches}
        if mix := len(searches) > 1 and choose_blend(session, searches):
            held[BLEND] = mix.held
        scores = {name: task.fold_scores(each)[task.metric.name] for name, each in held.items()}
        board = rank(
            scores,
            task.metric,
            fold_cache.folds.held_share,
            task.scores_by_chance(held[BASELINE]),
            wording_for(task).baseline_words,
        )
        chosen = board.recommended if settings.prefer == "simplest" else board.standings[0].family

        # Only now is anything fitted on all training rows and scored on the test rows.
        reports: dict[str, RunReport] = {}
        worst_first = sorted(
            searches,
            key=lambda each: each.metric.sign * mean_score(scores[each.name]),
            reverse=True,
        )
        for place, search in enumerate(worst_first):
            evaluated = evaluate_winner(session, search, worst_first[place + 1 :])
            reports[search.name] = runs.submit(
                study_report(search.summary(), evaluated, within_comparison=True)
            )
        models = {name: report.evaluated for name, report in reports.items()}
        models[BASELINE] = evaluate_baseline(session, held[BASELINE])
        if mix:
            models[BLEND] = evaluate_blend(session, mix, models)
        for name in [each for each in models if each not in reports]:
            reports[name] = runs.submit(model_report(models[name], within_comparison=True))
        if settings.refit:
            models[chosen] = replace(models[chosen])
            models[chosen].refit(session.run)
        parent = runs.submit(comparison_report(board, models, chosen, list(left_out.values())))

        for row in reversed(board.standings):  # the other process works from the far end
            reports[row.family].verdict += f" In the comparison it is {row.verdict}."
            if drawing:
                publisher.draw_elsewhere(runs.key(row.family), reports[row.family], drawing)
        publisher.finish(runs.key(), parent, session.clock.overtime_left - 1.5, register=True)
        for row in board.standings:
            publisher.finish(runs.key(row.family), reports[row.family], session.clock.left + 1)
    rows = [
        {
            "family": row.family,
            "verdict": row.verdict,
            "run_id": own.run_id,
            "model_uri": own.model_uri,
            "metrics": own.evaluated.metrics,
        }
        for row in board.standings
        for own in [reports[row.family]]
    ]
    return CompareResult.of(
        parent,
        leaderboard=rows,
        conclusion=board.conclusion,
        recommended=board.recommended,
        study=session.name,
    )
