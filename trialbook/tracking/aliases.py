"""`--register`: the version is always added, and an alias is not taken from a better model."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from trialbook.errors import InputError, Notice
from trialbook.evaluation.evaluated_forecast import EvaluatedForecast
from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.evaluation.model_pair import pair_models
from trialbook.evaluation.promotion import beats_baseline, in_words
from trialbook.evaluation.unseen_rows import FEWEST_ROWS
from trialbook.models.model import Model
from trialbook.reporting.run_report import RunReport
from trialbook.settings import Settings
from trialbook.tracking.fetching import fetch_holder, fetch_model
from trialbook.tracking.messages import MoveAlias, TagVersions, Version
from trialbook.tracking.model_files import scored_by, with_fitted_rows
from trialbook.tracking.tracker import Tracker


@dataclass(frozen=True)
class _Challenger:
    """This is the model as it was tested, which a refit on all rows cannot be."""

    model: Model
    uri: str
    scored_by: Mapping[str, Any]
    run: None = None


def offer_alias(tracker: Tracker, alias: str, version: Version, report: RunReport) -> list[Notice]:
    """Move the alias to a new version unless its holder should keep it. Warnings tell of both."""
    is_forced = report.evaluated.dataset.settings.force
    while True:  # until no other process has moved it meanwhile
        holder = fetch_holder(version.name, alias)
        may_move = True
        warnings: list[Notice] = []
        if holder and holder != version and not is_forced:
            may_move, warnings = _judged(f"{version.name}@{alias}", holder, version, report)
        if not may_move or tracker.call(MoveAlias(alias, version, holder)):
            return warnings


def _judged(
    alias: str, holder: Version, version: Version, report: RunReport
) -> tuple[bool, list[Notice]]:
    """Say whether the alias may move, and what the user must know of that."""
    try:
        objection = _objection(holder, version, report)
    except InputError as error:
        message = (
            f"{alias} has moved without a comparison with version {holder.number}, which is now "
            f"@previous. {error}"
        )
        return True, [Notice("holder_not_compared", None, message)]
    if not objection:
        return True, []
    message = (
        f"{alias} stays with version {holder.number}, since version {version.number} {objection}. "
        "--force moves it all the same."
    )
    return False, [Notice("alias_not_moved", None, message)]


def show_on_versions(
    tracker: Tracker, versions: list[Version], event: str, verdict: str, run_id: str | None
) -> None:
    """Tag versions with an evaluation or a promotion: a line for each, and the latest in parts."""
    now = datetime.now().astimezone()
    date = now.isoformat(timespec="seconds")
    prefix = f"trialbook.{event}"
    line = f"{verdict}, on {now:%Y-%m-%d}" + (f", in run {run_id}" if run_id else "")
    tags = {
        f"{prefix}.verdict": verdict,
        f"{prefix}.date": date,
        f"{prefix}.run": run_id or "",
        f"{prefix}s.{now:%Y-%m-%d.%H%M%S}.{(run_id or verdict)[:8]}": line,
    }
    if versions:
        tracker.call(TagVersions(versions, tags))


def _objection(holder: Version, version: Version, report: RunReport) -> str | None:
    """Say why the holder keeps the alias, or raise if the two cannot be compared."""
    evaluated = report.evaluated
    if report.leaderboard:  # whose folds are the stronger evidence
        has_skill = all(notice.code != "no_skill" for notice in report.leaderboard.warnings)
    else:
        has_skill = beats_baseline(evaluated)
    if not has_skill:
        return "does not beat the baseline"
    challenger = _Challenger(
        with_fitted_rows(replace(evaluated, refitted=None)), version.uri, scored_by(evaluated)
    )
    pair = pair_models(
        [fetch_model(holder.uri), challenger],
        _as_frame(evaluated),
        _how_to_read(evaluated),
        among=evaluated.split.test,
    )
    found = pair.on_rows()
    if not found or found.size < FEWEST_ROWS:
        raise InputError("Too few test rows are new to both. `trialbook promote` takes later rows.")
    if found.verdict != "a_better":
        return None
    return (
        f"is really worse on the {found.size:,} test rows that neither was fitted on: its "
        f"{found.metric.title} differs by {in_words(found)}"
    )


def _as_frame(evaluated: EvaluatedModel) -> Any:
    if isinstance(evaluated, EvaluatedForecast):
        return evaluated.dataset.source
    table = evaluated.table
    labels = evaluated.task.own_labels(table.labels)
    return table.frame.assign(**{table.target: labels})


def _how_to_read(evaluated: EvaluatedModel) -> Settings:
    settings = evaluated.dataset.settings
    if isinstance(evaluated, EvaluatedForecast):
        return Settings(reading=settings.reading)
    return Settings(weight=settings.weight, group=settings.group)
