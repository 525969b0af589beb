"""`--register`: the version is always added, and an alias is not taken from a better model."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from trialbook.errors import InputError, Notice
from trialbook.evaluation.evaluated_forecast import EvaluatedForecast
from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.evaluation.model_pair import pair_models
from trialbook.evaluation.promotion import in_words
from trialbook.evaluation.unseen_rows import FEWEST_ROWS
from trialbook.models.model import Model
from trialbook.reporting.publication import Publication
from trialbook.reporting.run_report import RunReport
from trialbook.settings import Settings
from trialbook.tracking.fetching import fetch_holder, fetch_model
from trialbook.tracking.messages import MoveAlias, ReviewVersions, Version
from trialbook.tracking.model_files import scored_by, with_fitted_rows
from trialbook.tracking.run_data import as_markdown
from trialbook.tracking.tracker import Tracker


@dataclass(frozen=True)
class _Challenger:
    """This is the model as it was tested, which a refit on all rows cannot be."""

    model: Model
    uri: str
    scored_by: Mapping[str, Any]
    run: None = None


def offer_alias(
    tracker: Tracker, alias: str, version: Version, report: RunReport, publication: Publication
) -> list[Notice]:
    """Move the alias to a new version unless its holder should keep it. Warnings tell of both."""
    is_forced = report.evaluated.dataset.settings.force
    while True:  # until no other process has moved it meanwhile
        holder = fetch_holder(version.name, alias)
        may_move = True
        warnings: list[Notice] = []
        if holder and holder != version and not is_forced:
            may_move, warnings = _judged(f"{version.name}@{alias}", holder, version, report)
        if not may_move:
            reason = warnings[0].message
            show_on_versions(tracker, [version], "promotion", "refused", reason, publication)
            return warnings
        if tracker.call(MoveAlias(alias, version, holder)):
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
    tracker: Tracker,
    versions: list[Version],
    event: str,
    verdict: str,
    reason: str,
    publication: Publication | None,
) -> None:
    """Put an evaluation or a promotion first in the versions' descriptions, and in their tags: a
    line for each, and the latest in parts."""
    now = datetime.now().astimezone()
    run_id = publication.run_id if publication else ""
    prefix = f"trialbook.{event}"
    line = f"{verdict}, on {now:%Y-%m-%d}" + (f", in run {run_id}" if run_id else "")
    tags = {
        f"{prefix}.verdict": verdict,
        f"{prefix}.reason": reason,
        f"{prefix}.date": now.isoformat(timespec="seconds"),
        f"{prefix}.run": run_id,
        f"{prefix}s.{now:%Y-%m-%d.%H%M%S}.{(run_id or verdict)[:8]}": line,
    }
    review = f"**{event.capitalize()} on {now:%Y-%m-%d}: {verdict}.** {as_markdown(reason)}"
    if publication:
        review += f" [See the run.](#{publication.link.partition('#')[2]})"
    if versions:
        tracker.call(ReviewVersions(versions, tags, review))


def _objection(holder: Version, version: Version, report: RunReport) -> str | None:
    """Say why the holder keeps the alias, or raise if the two cannot be compared."""
    evaluated = report.evaluated
    if not evaluated.skill.is_confirmed:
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
    difference = pair.difference()
    if not difference or difference.size < FEWEST_ROWS:
        raise InputError("Too few test rows are new to both. `trialbook promote` takes later rows.")
    if not difference.a_is_better():
        return None
    return (
        f"is really worse on the {difference.size:,} test rows that neither was fitted on: its "
        f"{difference.metric.title} differs by {in_words(difference)}"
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
