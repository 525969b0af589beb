"""The first screen of a new model's report: six answers for a reader who knows no statistics."""

import math

from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.families.registry import BASELINE, BLEND
from trialbook.lists import joined
from trialbook.reporting.page import Answer, Bar, Bars, Opening, Tone
from trialbook.reporting.pages.protected import protected_in_brief
from trialbook.reporting.run_report import RunReport
from trialbook.reporting.wording import wording_of
from trialbook.reporting.wording.drivers import drivers
from trialbook.reporting.wording.phrases import counted, measure, quoted, score_text

_LEAST_LEAD = 0.1  # of the test rows' lead over guessing, that other rows must keep to count
# Warnings that cast no doubt on the model.
_ROUTINE = ("column_left_out", "knows_the_future", "pictures_skipped")


def opening_of(report: RunReport) -> Opening:
    evaluated = report.evaluated
    wording = wording_of(evaluated)
    headline, tone, advice = _judgement(report)
    if report.standing == "worse" and evaluated.family != BASELINE:
        advice = ["Use the model that won the comparison instead, which is better."]
    weakest = [segment.words for segment in report.weak_segments[:1]]
    quality = [*wording.quality(), *evaluated.findings]
    answers = [
        Answer("predicts", "What does it predict?", wording.prediction()),
        Answer("quality", "How good is it?", quality, [_beside_guessing(evaluated)]),
        Answer("scope", "For which rows does that hold?", scope(evaluated)),
        Answer("drivers", "What drives it?", [] if tone == "bad" else drivers(report.insights)),
        Answer("failures", "Where does it fail?", [*wording.mistakes(), *weakest]),
        Answer("groups", "Does it treat groups alike?", protected_in_brief(report.protected)),
        Answer("next", "What next?", [*model_to_use(report), *advice]),
    ]
    return Opening(headline, tone, answers)


def model_to_use(report: RunReport) -> list[str]:
    """Name a comparison's choice, if it has one to recommend."""
    evaluated = report.evaluated
    if not (report.leaderboard and evaluated.skill.is_shown):
        return []
    kinds = counted(len(report.contenders.keys() - {BLEND}), "kind")
    choice = f"Of {kinds} of model that were tried, use {quoted(evaluated.family)}"
    if len(report.contenders) == 1:
        choice = f"The model to use is {quoted(evaluated.family)}"
    if evaluated.family == BLEND:
        return [f"{choice}, which mixes the best of them."]
    return [f"{choice}."]


def at_random(evaluated: EvaluatedModel) -> list[str]:
    """Tell an analyst what a random split would have reported, where another was made."""
    return [found.words for found in evaluated.scenarios if found.kind == "random_rows"]


def _judgement(report: RunReport) -> tuple[str, Tone, list[str]]:
    """Give the headline, its tone and the advice, by the gravest thing that is known."""
    evaluated = report.evaluated
    wording = wording_of(evaluated)
    target = evaluated.table.target
    rival = wording.rival
    if evaluated.family == BASELINE:
        return _of_baseline(report)
    for notice in report.warnings:
        if notice.code == "unfinished_durations":
            headline = (
                f"The model likely predicts {target} too short: by {notice.column}, some rows have "
                "not ended yet, which only --event allows for."
            )
            return headline, "caution", [f"Train it again with --event {notice.column}."]
    if not evaluated.skill.is_shown:
        advice = f"Do not rely on it yet. Bring more rows, or columns that say more about {target}."
        return f"The model is not shown to predict {target} better than {rival}.", "bad", [advice]
    if not evaluated.skill.is_confirmed:
        headline = (
            f"The model predicted {target} better than {rival} while it was chosen, but not on "
            "the rows that were kept from it."
        )
        return headline, "caution", ["Score it on more rows before relying on it."]
    leaking = evaluated.dataset.suspected_leaks
    if leaking:
        advice = (
            f"Find out whether {joined(leaking)} will be known before {target} is. If not, leave "
            "that out and train again."
        )
        return f"The model predicts {target} suspiciously well.", "caution", [advice]
    if not evaluated.is_plainly_better:
        headline = (
            f"The model has learned something about {target}, but its answers are not clearly "
            f"better than {wording.rival_in_full}."
        )
        return headline, "caution", wording.remedy()
    advice_in_full = _advice(report)
    headline = f"The model predicts {target} clearly better than {rival}"
    useless_for = _where_guessing_does_as_well(evaluated)
    if useless_for:
        advice = f"Do not rely on it for {useless_for}."
        return f"{headline}, but not for {useless_for}.", "caution", [advice, *advice_in_full]
    if _does_worse_elsewhere(evaluated):
        return f"{headline}, but how well depends on the rows.", "caution", advice_in_full
    return f"{headline}.", "good", advice_in_full


def _of_baseline(report: RunReport) -> tuple[str, Tone, list[str]]:
    wording = wording_of(report.evaluated)
    rival = wording.rival
    target = report.evaluated.table.target
    if report.leaderboard:
        advice = f"Bring more rows, or columns that say more about {target}."
        return f"No model is shown to predict {target} better than {rival}.", "bad", [advice]
    headline = f"This is no model of {target}: it is {wording.rival_in_full}."
    return headline, "caution", ["It shows what a model must beat."]


def _does_worse_elsewhere(evaluated: EvaluatedModel) -> bool:
    """Tell whether new groups or later rows score worse than all of the test's likely range."""
    worst = wording_of(evaluated).worst_likely()
    sign = evaluated.task.plain_metric.sign
    others = [found for found in evaluated.scenarios if found.kind in ("new_groups", "later_rows")]
    return any(sign * found.value > sign * worst for found in others)


def _where_guessing_does_as_well(evaluated: EvaluatedModel) -> str | None:
    """Name the new groups or later rows for which the model loses its lead over guessing."""
    metric = evaluated.task.plain_metric
    guessed = evaluated.baseline
    lead = metric(evaluated.test) - metric(guessed)
    for found in evaluated.scenarios:
        if (found.value - metric(guessed)) / lead >= _LEAST_LEAD:
            continue
        if found.kind == "new_groups":
            return f"a new {joined(found.columns) or 'group'}"
        if found.kind == "later_rows":
            return "later rows"
    return None


def _advice(report: RunReport) -> list[str]:
    target = report.evaluated.table.target
    advice = [
        f"Try it beside today's way of deciding, and score it again when the true {target} of new "
        "rows is known."
    ]
    if any(notice.code not in _ROUTINE for notice in report.warnings):
        advice.append("First have an analyst read the warnings.")
    return advice


def scope(evaluated: EvaluatedModel) -> list[str]:
    split = evaluated.split
    since = f", since {split.plan.why}" if split.plan.why and not split.given else ""
    sentences = [" ".join([f"The score is for {split.question}{since}.", *split.precautions])]
    sentences += [found.words for found in evaluated.scenarios if found.kind != "random_rows"]
    if len(sentences) == 1:
        sentences.append(f"It says nothing of rows unlike those of {evaluated.table.name}.")
    if evaluated.refitted:
        sentences.append("The saved model was then refitted on all rows, those scored too.")
    return sentences


def _beside_guessing(evaluated: EvaluatedModel) -> Bars | None:
    metric = evaluated.task.plain_metric
    own = metric(evaluated.test)
    by_guessing = metric(evaluated.baseline)
    if not math.isfinite(own + by_guessing):
        return None
    bars = [
        Bar("The model", own, score_text(metric, own), stressed=True),
        Bar(wording_of(evaluated).baseline_label, by_guessing, score_text(metric, by_guessing)),
    ]
    return Bars(measure(metric), bars)
