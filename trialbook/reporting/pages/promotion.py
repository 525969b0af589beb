"""The opening of a promotion's page, whose question is whether the challenger went live."""

from trialbook.evaluation.promotion import Promotion
from trialbook.reporting.page import Answer, Bar, Bars, Opening, Tone
from trialbook.reporting.wording.phrases import measure, score_text

_TONES: dict[str, Tone] = {"promoted": "good", "forced": "caution", "refused": "caution"}


def promotion_opening(promotion: Promotion) -> Opening:
    evidence = promotion.evidence
    assert evidence
    metric = evidence.metric
    scores = {"No model": evidence.baseline, "Holder": evidence.holder, "New": evidence.challenger}
    bars = [
        Bar(label, score, score_text(metric, score), stressed=label == "New")
        for label, score in scores.items()
        if score is not None
    ]
    why = Answer("quality", "Why?", [promotion.reason], [Bars(measure(metric), bars)])
    return Opening(promotion.outcome, _TONES[promotion.verdict], [why])
