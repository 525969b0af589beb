"""`compare`: search every family on the same folds, blend the winners, and say what to conclude."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import replace
from typing import Any

from trialbook.evaluation.blend import blend
from trialbook.evaluation.calibration import choose_decision
from trialbook.evaluation.findings import Findings
from trialbook.evaluation.leaderboard import rank
from trialbook.evaluation.metrics import METRICS
from trialbook.evaluation.out_of_fold import OutOfFold, mean_score
from trialbook.models.model import Decision
from trialbook.models.registry import FAMILIES, family_name, get_family
from trialbook.problems import InputError, Notice
from trialbook.tuning.bench import Bench
from trialbook.tuning.refit import RefitJob
from trialbook.tuning.search import Search
from trialbook.tuning.space import Space
from trialbook.tuning.trial import OUT_OF_TIME, TrialJob
from trialbook.workflows.call import Call
from trialbook.workflows.easel import Easel
from trialbook.workflows.finalist import Finalist
from trialbook.workflows.problem import pose
from trialbook.workflows.publishing import Published
from trialbook.workflows.results import CompareResult
from trialbook.workflows.search import study_findings
from trialbook.workflows.settings import COMPARE_TRIALS
from trialbook.workflows.studying import Studying, studying, too_small

# Of one family's warnings, these bear on the whole comparison.
_SHARED_WARNINGS = ("too_little_time", "trials_failed")
_EASEL_CELLS = 20_000


def compare(call: Call, source: Any, names: Sequence[str]) -> CompareResult:
    wanted = {family_name(name) for name in names} or set(FAMILIES)
    families = [get_family(name) for name in FAMILIES if name in wanted]
    _check_device(call, families)
    problem = pose(source, call.settings)
    bench, metric = problem.bench(), METRICS[problem.settings.metric]
    spaces = [Space.of_family(family, bench.shape, {}, ()) for family in families]
    with (
        _easel(call, bench) as easel,
        studying(call, problem, bench, spaces, "compare", COMPARE_TRIALS) as study,
    ):
        searches = [search for search in study.searches if search.best]
        if not searches:
            raise too_small(study.clock, "no trial finished")
        left_out = [_leave_out(study, search) for search in study.searches if not search.best]

        # Every choice is made here, on the folds.
        searches.sort(key=lambda search: search.space.family.complexity)
        held = {"baseline": study.run(TrialJob("baseline", {}, metric.name, problem.positive))[1]}
        held |= {search.name: study.held(search) for search in searches}
        weights = {}
        if len(searches) > 1:
            shares, held["blend"] = blend([held[search.name] for search in searches])
            weights = {s.name: float(w) for s, w in zip(searches, shares, strict=True) if w}
        scores = {name: each.scores(metric, problem.positive) for name, each in held.items()}
        board = rank(
            {name: each[metric.name] for name, each in scores.items()},
            metric,
            bench.folds.held_share,
            held["baseline"].scores_by_chance(metric, problem.positive),
        )

        # Only now is anything fitted on all training rows and scored on the test rows.
        runs = _publish_families(study, searches, held)
        baseline = study.run(RefitJob("baseline", {}))
        extras = {"baseline": Finalist.of(problem, baseline, Decision(positive=problem.positive))}
        if weights:
            refits = [runs[name].finalist.refits[0] for name in weights]
            decision = choose_decision(held["blend"], metric, problem.positive)
            extras["blend"] = Finalist.mixed(
                problem, "blend", refits, list(weights.values()), decision
            )
        runs |= {name: _publish_extra(study, each, scores[name]) for name, each in extras.items()}

        winner = runs[board.standings[0].family].finalist
        shared = [
            w
            for run in runs.values()
            for w in run.finalist.outcome.warnings
            if w.code in _SHARED_WARNINGS
        ]
        warnings = [
            *board.warnings,
            *problem.warnings,
            *winner.outcome.warnings,
            *shared,
            *left_out,
        ]
        findings = Findings(
            "",
            winner.outcome,
            f"{board.conclusion} {winner.in_words()}",
            list(dict.fromkeys(warnings)),
            leaderboard=board,
            rivals={name: run.finalist.outcome for name, run in runs.items()},
        )
        parent = study.publisher.submit(study.ledger.key, winner, findings, not study.ledger.named)
        if easel:  # it works from the far end of the order in which the runs are finished
            for run in reversed([runs[standing.family] for standing in board.standings]):
                pair = problem.settings.plot_features or None
                run.drawn_elsewhere = easel.offer(run.findings, run.folder, pair)
        study.publisher.finish(parent, study.clock.overtime_left - 1.5, register=True)
        for standing in board.standings:
            run = runs[standing.family]
            run.findings.verdict += f" In the comparison it is {standing.verdict}."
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


def _easel(call: Call, bench: Bench) -> AbstractContextManager[Easel | None]:
    """Worth its imports for a command whose trials leave a core idle."""
    settings, small = call.settings, bench.table.frame.size < _EASEL_CELLS
    wanted = call.command and settings.plots and not settings.seconds and bench.cores > 1
    return closing(Easel()) if wanted and small else nullcontext()


def _check_device(call: Call, families: Sequence[Any]) -> None:
    device = call.settings.device
    able = [family for family in families if family.runs_on_gpu]
    if device != "cpu" and not able:
        raise InputError(
            f"None of these families runs on {device}. Add xgboost, or leave out --device."
        )
    for family in [] if call.settings.scheduler else able:
        family.check_device(device)


def _leave_out(study: Studying, search: Search) -> Notice:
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
    study: Studying, searches: Sequence[Search], held: dict[str, OutOfFold]
) -> dict[str, Published]:
    worst_first = sorted(searches, key=lambda s: s.loss(s.best) if s.best else (0, 0), reverse=True)
    runs = {}
    for place, search in enumerate(worst_first):
        finalist = study.finalist(search, held[search.name], worst_first[place + 1 :])
        findings = replace(study_findings(search, finalist), within_comparison=True)
        key = study.keys[search.name]
        runs[search.name] = study.publisher.submit(key, finalist, findings, not study.ledger.named)
    return runs


def _publish_extra(
    study: Studying, finalist: Finalist, scores: dict[str, list[float]]
) -> Published:
    """The blend and the baseline have no trials, so each is a training run."""
    outcome, ledger = finalist.outcome, study.ledger
    outcome.metrics |= {f"cv_{name}": mean_score(each) for name, each in scores.items()}
    outcome.curves["fold_log_loss"] = dict(enumerate(scores["log_loss"]))
    key, name = f"{ledger.key}/{outcome.family}", f"{outcome.family} on {outcome.table.name}"
    study.publisher.open(key, "train", name, ledger.key, ledger.resumed or ledger.named)
    warnings = [*study.problem.warnings, *outcome.warnings]
    findings = Findings("", outcome, finalist.in_words(), warnings, within_comparison=True)
    return study.publisher.submit(key, finalist, findings, not ledger.named)
