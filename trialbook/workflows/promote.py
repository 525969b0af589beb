"""`promote`: register a model, and give it an alias if it has earned that on new rows."""

import uuid
from contextlib import ExitStack
from typing import Any

from trialbook.errors import InputError
from trialbook.evaluation.evaluated_model import scores_with_intervals
from trialbook.evaluation.held_out_pair import own_test, pair_on_test_rows
from trialbook.evaluation.model_pair import ModelPair, pair_models
from trialbook.evaluation.promotion import Evidence, Promotion
from trialbook.evaluation.two_models import check_same_question
from trialbook.reporting.pages.promotion import PromotionReport
from trialbook.reporting.publication import Publication
from trialbook.reporting.results import PromoteResult
from trialbook.settings import REGISTERED_NAME, Settings
from trialbook.tracking.aliases import contest_alias, show_on_versions
from trialbook.tracking.fetching import FetchedModel, fetch_model
from trialbook.tracking.invocation import Invocation
from trialbook.tracking.messages import Register, RunData, Version
from trialbook.tracking.publishing import Publisher, publishing
from trialbook.workflows.diff import changes_of_models, difference_fields

_OF_LATER_ROWS = ("labels", "weight", "group")  # options that a stored test cannot follow


def promote(call: Invocation, model_uri: str, given_alias: str, source: Any) -> PromoteResult:
    settings = call.settings
    name, alias = _name_and_alias(given_alias)
    if source is None and not settings.force:
        raise InputError(
            "promote needs new rows with labels. Give a table, or --force to do without."
        )
    challenger = fetch_model(model_uri)

    def weigh(holder: Version | None) -> Evidence | str:
        if source is None:
            return "Nothing was compared, since no rows were given."
        try:
            rivals = [fetch_model(holder.uri)] if holder else []
            return Evidence.of(_paired([*rivals, challenger], source, settings))
        except InputError as error:
            if not settings.force:
                raise
            return f"Nothing was compared: {error}"

    with ExitStack() as stack:
        run = _EvidenceRun(call, challenger, alias, stack)

        def register(evidence: Evidence | None) -> Version:
            version = _registered(call, challenger, name)
            if evidence:
                run.open(evidence, version)
            return version

        promotion = contest_alias(call.tracker, name, alias, weigh, register, settings.force)
        evidence = promotion.evidence
        report = PromotionReport(promotion, evidence) if evidence else None
        publication = run.finish(promotion, report)
    return _result(call, promotion, challenger, report, publication)


class _EvidenceRun:
    """It is opened before the alias moves, so that no alias moves on evidence that is not kept."""

    def __init__(
        self, call: Invocation, challenger: FetchedModel, alias: str, stack: ExitStack
    ) -> None:
        self._call = call
        self._challenger = challenger
        self._alias = alias
        self._stack = stack
        self._key = uuid.uuid4().hex
        self._publisher: Publisher | None = None

    def open(self, evidence: Evidence, version: Version) -> None:
        if self._publisher:  # the models were compared again, since the alias moved meanwhile
            return
        self._publisher = self._stack.enter_context(publishing(self._call, evidence.pair.dataset))
        alias = f"{version.name}@{self._alias}"
        opening = self._publisher.open(
            self._key,
            "promote",
            f"promote version {version.number} to {alias}",
            evaluates=self._challenger.record.model_id,
            model=self._challenger.uri,
            alias=alias,
            version=version.number,
        )
        self._call.tracker.result(opening)

    def finish(self, promotion: Promotion, report: PromotionReport | None) -> Publication | None:
        if not self._publisher:
            return None
        if not report:
            self._publisher.give_up(self._key, promotion.conclusion)
            return None
        tags = {"trialbook.holder": promotion.holder or "", "trialbook.verdict": promotion.verdict}
        outcome = RunData(metrics=_scores(report), tags=tags)
        return self._publisher.finish_promotion(self._key, report, outcome)


def _paired(models: list[FetchedModel], source: Any, settings: Settings) -> ModelPair:
    """A challenger that has learned from this very table is judged by its own run's test."""
    check_same_question(models[0].model, models[-1].model, settings.metric)
    try:
        return pair_models(models, source, settings)
    except InputError:
        tested = own_test(models[-1], source, settings)
        if not tested or any(settings[name] is not None for name in _OF_LATER_ROWS):
            raise
    try:
        return pair_on_test_rows(models, tested, settings.metric)
    except InputError as error:
        raise InputError(f"{error} Give rows that came after the training of both.") from None


def _result(
    call: Invocation,
    promotion: Promotion,
    challenger: FetchedModel,
    report: PromotionReport | None,
    publication: Publication | None,
) -> PromoteResult:
    evidence = promotion.evidence
    version = Version(promotion.name, promotion.version)
    if promotion.holder != promotion.version:
        show_on_versions(
            call.tracker, [version], "promotion", promotion.verdict, promotion.reason, publication
        )
    holder = Version(promotion.name, promotion.holder).uri if promotion.holder else "(none in use)"
    return PromoteResult(
        **difference_fields(evidence.difference if evidence else None),
        changes=changes_of_models(evidence.pair.models[0], challenger) if evidence else [],
        same_test_rows=evidence is not None,
        conclusion=promotion.conclusion,
        warnings=publication.warnings if publication else [],
        promoted=promotion.promoted,
        version=int(version.number),
        run_id=publication.run_id if publication else None,
        _names=(holder, version.uri),
        _publication=publication,
        _opening=report.opening() if report else None,
    )


def _name_and_alias(given: str) -> tuple[str, str]:
    name, _, alias = REGISTERED_NAME.parse("NAME@ALIAS", given).partition("@")
    if not alias:
        raise InputError(f"{given!r} names no alias. Give NAME@ALIAS, such as {name}@live.")
    return name, alias


def _registered(call: Invocation, model: FetchedModel, name: str) -> Version:
    record = model.record
    for version in record.versions:
        if version.name == name:
            return version
    source = f"models:/{record.model_id}" if record.model_id else model.found.location
    return call.tracker.call(Register(name, source, model.run_id, None))


def _scores(report: PromotionReport) -> dict[str, Any]:
    pair = report.pair
    evidence = report.evidence
    dataset = pair.dataset
    metric = evidence.metric.name
    scores = scores_with_intervals(dataset.task, pair.b, *dataset.split.related(dataset.split.test))
    scores |= {"rows": len(pair.b), "rows_left_out": pair.left_out + pair.within_gap}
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
    return scores
