"""`compare`: search every family on the same folds, blend the winners, and say what to conclude."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import replace
from typing import Any

from trialbook.errors import InputError, Notice
from trialbook.evaluation.blend import blend
from trialbook.evaluation.leaderboard import rank
from trialbook.evaluation.recipe import Finalist
from trialbook.families.registry import FAMILIES, family_name, get_family
from trialbook.fitting.dataset import prepare_dataset
from trialbook.fitting.final_fit import FinalFitJob
from trialbook.fitting.fold_cache import FoldCache
from trialbook.models.model import Decision
from trialbook.reporting.drawing_process import DrawingProcess
from trialbook.reporting.results import CompareResult
from trialbook.reporting.run_report import RunReport
from trialbook.settings import COMPARE_TRIALS
from trialbook.tasks.classification.calibration import choose_decision
from trialbook.tasks.classification.metrics import METRICS
from trialbook.tasks.out_of_fold import OutOfFold, mean_score
from trialbook.tracking.invocation import Invocation
from trialbook.tracking.publishing import Published
from trialbook.tuning.search import Search
from trialbook.tuning.session import StudySession, studying, too_small
from trialbook.tuning.space import Space
from trialbook.tuning.trial import OUT_OF_TIME, TrialJob
from trialbook.workflows.search import study_report

# Of one family's warnings, these bear on the whole comparison.
_SHARED_WARNINGS = ("too_little_time", "trials_failed")
_EASEL_CELLS = 20_000


def compare(call: Invocation, source: Any, names: Sequence[str]) -> CompareResult:
    wanted = {family_name(name) for name in names} or set(FAMILIES)
    families = [get_family(name) for name in FAMILIES if name in wanted]
    _check_device(call, families)
    dataset = prepare_dataset(source, call.settings)
    fold_cache, metric = dataset.fold_cache(), METRICS[dataset.settings.metric]
    spaces = [Space.of_family(family, fold_cache.shape, {}, ()) for family in families]
    with (
        _easel(call, fold_cache) as drawing_process,
        studying(call, dataset, fold_cache, spaces, "compare", COMPARE_TRIALS) as study,
    ):
        searches = [search for search in study.searches if search.best]
        if not searches:
            raise too_small(study.clock, "no trial finished")
        left_out = [_leave_out(study, search) for search in study.searches if not search.best]

        # Every choice is made here, on the folds.
        searches.sort(key=lambda search: search.space.family.complexity)
        held = {"baseline": study.run(TrialJob("baseline", {}, metric.name, dataset.positive))[1]}
        held |= {search.name: study.held(search) for search in searches}
        weights = {}
        if len(searches) > 1:
            shares, held["blend"] = blend([held[search.name] for search in searches])
            weights = {s.name: float(w) for s, w in zip(searches, shares, strict=True) if w}
        scores = {name: each.scores(metric, dataset.positive) for name, each in held.items()}
        board = rank(
            {name: each[metric.name] for name, each in scores.items()},
            metric,
            fold_cache.folds.held_share,
            held["baseline"].scores_by_chance(metric, dataset.positive),
        )

        # Only now is anything fitted on all training rows and scored on the test rows.
        runs = _publish_families(study, searches, held)
        baseline = study.run(FinalFitJob("baseline", {}))
        extras = {"baseline": Finalist.of(dataset, baseline, Decision(positive=dataset.positive))}
        if weights:
            refits = [runs[name].finalist.refits[0] for name in weights]
            decision = choose_decision(held["blend"], metric, dataset.positive)
            extras["blend"] = Finalist.mixed(
                dataset, "blend", refits, list(weights.values()), decision
            )
        runs |= {name: _publish_extra(study, each, scores[name]) for name, each in extras.items()}

        winner = runs[board.standings[0].family].finalist
        shared = [
            w
            for run in runs.values()
            for w in run.finalist.evaluated.warnings
            if w.code in _SHARED_WARNINGS
        ]
        warnings = [
            *board.warnings,
            *dataset.warnings,
            *winner.evaluated.warnings,
            *shared,
            *left_out,
        ]
        report = RunReport(
            "",
            winner.evaluated,
            f"{board.conclusion} {winner.in_words()}",
            list(dict.fromkeys(warnings)),
            leaderboard=board,
            rivals={name: run.finalist.evaluated for name, run in runs.items()},
        )
        parent = study.publisher.submit(
            study.study_store.key, winner, report, not study.study_store.named
        )
        if drawing_process:  # it works from the far end of the order in which the runs are finished
            for run in reversed([runs[standing.family] for standing in board.standings]):
                pair = dataset.settings.plot_features or None
                run.drawn_elsewhere = drawing_process.offer(run.report, run.folder, pair)
        study.publisher.finish(parent, study.clock.overtime_left - 1.5, register=True)
        for standing in board.standings:
            run = runs[standing.family]
            run.report.verdict += f" In the comparison it is {standing.verdict}."
            study.publisher.finish(run, study.clock.left + 1)
    rows = [
        {"family": each.family, "verdict": each.verdict}
        | {
            name: runs[each.family].result_fields()[name]
            for name in ("run_id", "model_uri", "metrics")
        }
        for each in board.standings
    ]
    return CompareResult(
        **parent.result_fields(), leaderboard=rows, conclusion=board.conclusion, study=study.name
    )


def _easel(
    call: Invocation, fold_cache: FoldCache
) -> AbstractContextManager[DrawingProcess | None]:
    """Worth its imports for a command whose trials leave a core idle."""
    settings, small = call.settings, fold_cache.table.frame.size < _EASEL_CELLS
    wanted = call.command and settings.plots and not settings.seconds and fold_cache.cores > 1
    return closing(DrawingProcess()) if wanted and small else nullcontext()


def _check_device(call: Invocation, families: Sequence[Any]) -> None:
    device = call.settings.device
    able = [family for family in families if family.runs_on_gpu]
    if device != "cpu" and not able:
        raise InputError(
            f"None of these families runs on {device}. Add xgboost, or leave out --device."
        )
    for family in [] if call.settings.scheduler else able:
        family.check_device(device)


def _leave_out(study: StudySession, search: Search) -> Notice:
    failed = [record for record in search.records if record.reason != OUT_OF_TIME]
    notice = study.too_little_time(search, "no trial finished, so it is not on the leaderboard")
    if failed:
        message = (
            f"No {search.name} trial succeeded, so it is not on the leaderboard. "
            f"The first: {failed[0].reason}"
        )
        notice = Notice("trials_failed", None, message)
    study.publisher.give_up(study.keys[search.name], notice.message)
    return notice


def _publish_families(
    study: StudySession, searches: Sequence[Search], held: dict[str, OutOfFold]
) -> dict[str, Published]:
    worst_first = sorted(searches, key=lambda s: s.loss(s.best) if s.best else (0, 0), reverse=True)
    runs = {}
    for place, search in enumerate(worst_first):
        finalist = study.finalist(search, held[search.name], worst_first[place + 1 :])
        report = replace(study_report(search, finalist), within_comparison=True)
        key = study.keys[search.name]
        runs[search.name] = study.publisher.submit(
            key, finalist, report, not study.study_store.named
        )
    return runs


def _publish_extra(
    study: StudySession, finalist: Finalist, scores: dict[str, list[float]]
) -> Published:
    """The blend and the baseline have no trials, so each is a training run."""
    evaluated, study_store = finalist.evaluated, study.study_store
    evaluated.metrics |= {f"cv_{name}": mean_score(each) for name, each in scores.items()}
    evaluated.curves["fold_log_loss"] = dict(enumerate(scores["log_loss"]))
    key, name = (
        f"{study_store.key}/{evaluated.family}",
        f"{evaluated.family} on {evaluated.table.name}",
    )
    study.publisher.open(
        key, "train", name, study_store.key, study_store.resumed or study_store.named
    )
    warnings = [*study.dataset.warnings, *evaluated.warnings]
    report = RunReport("", evaluated, finalist.in_words(), warnings, within_comparison=True)
    return study.publisher.submit(key, finalist, report, not study_store.named)
