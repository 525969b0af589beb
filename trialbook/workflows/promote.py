"""`promote`: register a model, and give it an alias if it has earned that on new rows."""

import uuid
from typing import Any

from trialbook.errors import InputError
from trialbook.evaluation.evaluated_model import scores_with_intervals
from trialbook.evaluation.model_pair import ModelPair, pair_models
from trialbook.evaluation.promotion import Evidence, Promotion
from trialbook.reporting.pages.promotion import PromotionReport
from trialbook.reporting.publication import Publication
from trialbook.reporting.results import PromoteResult
from trialbook.settings import REGISTERED_NAME, Settings
from trialbook.tracking.aliases import show_on_versions
from trialbook.tracking.fetching import FetchedModel, fetch_holder, fetch_model
from trialbook.tracking.invocation import Invocation
from trialbook.tracking.messages import MoveAlias, Register, RunData, Version
from trialbook.tracking.publishing import publishing
from trialbook.workflows.diff import changes_of_models, difference_fields


def promote(call: Invocation, model_uri: str, given_alias: str, source: Any) -> PromoteResult:
    settings = call.settings
    name, alias = _name_and_alias(given_alias)
    if source is None and not settings.force:
        raise InputError(
            "promote needs new rows with labels. Give a table, or --force to do without."
        )
    challenger = fetch_model(model_uri)
    while True:  # until no other process has moved the alias meanwhile
        holder = fetch_holder(name, alias)
        models, pair, reason = _compared(holder, challenger, source, settings)
        skill_at_test = challenger.metadata.get("skill_at_test")
        evidence = Evidence.of(pair, skill_at_test) if pair else None
        is_earned = bool(evidence and evidence.is_earned)
        version = _registered(call, challenger, name)
        promoted = is_earned or settings.force
        if not promoted or call.tracker.call(MoveAlias(alias, version, holder)):
            break
    promotion = Promotion(
        name=name,
        alias=alias,
        version=version.number,
        holder=holder.number if holder else None,
        promoted=promoted,
        forced=promoted and not is_earned,
        reason=evidence.reason if evidence else reason,
        evidence=evidence,
    )
    report = PromotionReport(promotion, pair) if pair else None
    publication = _log_evidence(call, report, challenger) if report else None
    run_id = publication.run_id if publication else None
    show_on_versions(
        call.tracker, [version], "promotion", promotion.verdict, promotion.reason, publication
    )
    return PromoteResult(
        **difference_fields(evidence.difference if evidence else None),
        changes=changes_of_models(models[0], challenger),
        same_test_rows=pair is not None,
        conclusion=promotion.conclusion,
        warnings=publication.warnings if publication else [],
        promoted=promoted,
        version=int(version.number),
        run_id=run_id,
        _names=(holder.uri if holder else "(none in use)", version.uri),
        _publication=publication,
        _opening=report.opening() if report else None,
    )


def _name_and_alias(given: str) -> tuple[str, str]:
    name, _, alias = REGISTERED_NAME.parse("NAME@ALIAS", given).partition("@")
    if not alias:
        raise InputError(f"{given!r} names no alias. Give NAME@ALIAS, such as {name}@live.")
    return name, alias


def _compared(
    holder: Version | None, challenger: FetchedModel, source: Any, settings: Settings
) -> tuple[list[FetchedModel], ModelPair | None, str]:
    """Give the models, and their scores on the rows. With --force, a reason may replace those."""
    models = [challenger]
    if source is None:
        return models, None, "Nothing was compared, since no rows were given."
    try:
        if holder:
            models.insert(0, fetch_model(holder.uri))
        return models, pair_models(models, source, settings), ""
    except InputError as error:
        if not settings.force:
            raise
        return models, None, f"Nothing was compared: {error}"


def _registered(call: Invocation, model: FetchedModel, name: str) -> Version:
    record = model.record
    for version in record.versions:
        if version.name == name:
            return version
    source = f"models:/{record.model_id}" if record.model_id else model.found.location
    return call.tracker.call(Register(name, source, model.run_id, None))


def _log_evidence(
    call: Invocation, report: PromotionReport, challenger: FetchedModel
) -> Publication:
    promotion = report.promotion
    pair = report.pair
    evidence = promotion.evidence
    assert evidence
    dataset = pair.dataset
    metric = evidence.metric.name
    scores = scores_with_intervals(dataset.task, pair.b, *dataset.split.related(dataset.split.test))
    scores |= {"rows": evidence.rows, "rows_left_out": evidence.left_out}
    scores[f"baseline_{metric}"] = evidence.baseline
    if evidence.holder is not None:
        scores[f"holder_{metric}"] = evidence.holder
    difference = evidence.difference
    if difference:
        key = f"difference_{metric}"
        scores |= {
            key: difference.value,
            f"{key}_low": difference.low,
            f"{key}_high": difference.high,
        }
    alias = f"{promotion.name}@{promotion.alias}"
    tags: dict[str, Any] = {
        "model": challenger.uri,
        "alias": alias,
        "version": promotion.version,
        "holder": promotion.holder or "",
        "verdict": promotion.verdict,
    }
    key = uuid.uuid4().hex
    with publishing(call, dataset) as publisher:
        title = f"promote version {promotion.version} to {alias}"
        publisher.open(key, "promote", title, evaluates=challenger.record.model_id, **tags)
        return publisher.finish_promotion(key, report, RunData(metrics=scores))
