"""`evaluate`: a saved model on later rows. Has it got worse, and have its rows changed?"""

import math
import uuid
from dataclasses import asdict, replace
from typing import Any

from trialbook.errors import InputError, Notice
from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.inspection.causes import cause_of
from trialbook.reporting.later_rows import LaterScores
from trialbook.reporting.results import EvaluateResult
from trialbook.reporting.run_report import RunReport
from trialbook.reporting.wording.change import change_in_words
from trialbook.tracking.aliases import show_on_versions
from trialbook.tracking.fetching import FetchedModel, fetch_model
from trialbook.tracking.invocation import Invocation
from trialbook.tracking.publishing import publish_alone, publishing
from trialbook.verdicts.change import judge_change


def evaluate(call: Invocation, model_uri: str, source: Any) -> EvaluateResult:
    if source is None:
        raise InputError("evaluate needs rows. Give a table's path, or a DataFrame.")
    fetched = fetch_model(model_uri)
    later = fetched.model.problem.judging.on_later_rows(fetched, source, call.settings)
    if later.evaluated:
        return _with_scores(call, fetched, later, later.evaluated)
    if call.settings.strict:
        raise InputError(
            f"--strict asks whether the model is worse, and the rows have no labels in "
            f"{fetched.model.target!r}. Add them or give --labels, or leave out --strict to look "
            "for drift alone."
        )
    return _without_scores(call, fetched, later)


def _with_scores(
    call: Invocation, fetched: FetchedModel, later: LaterScores, evaluated: EvaluatedModel
) -> EvaluateResult:
    change = judge_change(evaluated.task, later.then, evaluated.samples())
    findings = replace(later.findings, change=change)
    warnings = later.warnings
    comparison = change_in_words(change)
    evaluated.skill = evaluated.skill.given(bool(fetched.skill_at_test))
    if not evaluated.skill.is_shown:
        comparison += " It is not shown to beat the baseline."
    if findings.verdict == "worse":
        warnings = [Notice("worse_than_at_test", None, comparison), *warnings]
        score_then = findings.then.get(f"test_{evaluated.task.plain_metric.name}", math.nan)
        findings = replace(findings, cause=cause_of(evaluated, findings.moves, score_then))
    conclusion = " ".join([comparison, *findings.remarks, findings.drift_in_words])

    report = RunReport(evaluated, warnings, conclusion, later=findings)
    publication = publish_alone(call, report, "evaluate", **_tags(fetched))
    verdict = findings.verdict or "not compared"
    show_on_versions(
        call.tracker, fetched.record.versions, "evaluation", verdict, conclusion, publication
    )
    return EvaluateResult(
        run_id=publication.run_id,
        verdict=findings.verdict,
        metrics=evaluated.metrics,
        segments=report.segments,
        protected=[column.to_dict() for column in report.protected],
        drift=list(map(asdict, findings.drift)),
        conclusion=conclusion,
        warnings=publication.warnings,
        _later=findings,
        _publication=publication,
        _report=report,
        _strict=call.settings.strict,
    )


def _without_scores(call: Invocation, fetched: FetchedModel, later: LaterScores) -> EvaluateResult:
    findings = later.findings
    dataset = later.dataset
    conclusion = (
        f"The {findings.rows:,} rows have no labels in {findings.model.target!r}, so the model "
        f"cannot be scored; --labels gives them. {findings.drift_in_words}"
    )
    key = uuid.uuid4().hex
    with publishing(call, dataset) as publisher:
        name = f"evaluate {fetched.family} on {dataset.table.name}"
        publisher.open(key, "evaluate", name, **_tags(fetched))
        publication = publisher.finish_without_scores(key, findings, conclusion, later.warnings)
    verdict = "drift" if findings.drift else "no drift"
    show_on_versions(
        call.tracker, fetched.record.versions, "evaluation", verdict, conclusion, publication
    )
    return EvaluateResult(
        run_id=publication.run_id,
        verdict=None,
        metrics={},
        segments=[],
        protected=[column.to_dict() for column in findings.protected],
        drift=list(map(asdict, findings.drift)),
        conclusion=conclusion,
        warnings=publication.warnings,
        _later=findings,
        _publication=publication,
    )


def _tags(fetched: FetchedModel) -> dict[str, Any]:
    return {"evaluates": fetched.record.model_id, "model": fetched.uri}
