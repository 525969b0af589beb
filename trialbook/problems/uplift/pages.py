"""The page of a trial. It opens with the average effects, and then with whether targeting pays."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.problems.table.pages import UnobservedPages
from trialbook.problems.uplift.findings import Findings
from trialbook.problems.uplift.wording import EffectWording
from trialbook.reporting.artifact_plan import Item
from trialbook.reporting.page import Answer, Block, Drawn, Grid, Opening, Section, Tone
from trialbook.reporting.pages.opening import model_to_use, scope
from trialbook.reporting.pages.sections import Sections
from trialbook.reporting.run_report import RunReport
from trialbook.reporting.wording.drivers import drivers
from trialbook.reporting.wording.wording import Wording
from trialbook.tasks.task import Task

_KEEP_A_CONTROL = "Keep a random share of each choice, so that `evaluate` can score it later."


class UpliftPages(UnobservedPages):
    def wording(self, task: Task) -> type[Wording]:
        return EffectWording

    def opening(self, report: RunReport, drawn: Drawn) -> Opening:
        evaluated = report.evaluated
        wording = EffectWording(evaluated)
        if report.later:
            later = super().opening(report, drawn)
            worked = [*wording.average_effects(), *wording.assignment()]
            answers = [Answer("what", "Did the treatment work?", worked), *later.answers]
            return Opening(later.headline, later.tone, answers)

        _, tone, advice = _judgement(report, wording)
        if tone == "good" and not wording.is_random:
            tone = "caution"
        responding = wording.responding_groups()
        if evaluated.skill.is_shown:
            responding += drivers(report.insights)
        quality = [*wording.quality(), *evaluated.findings]
        answers = [
            Answer("what", "What does it predict?", wording.prediction()),
            Answer("quality", "Does targeting pay?", quality, [drawn.pictures.get("qini_curve")]),
            Answer("scope", "For which rows does that hold?", scope(evaluated)),
            Answer("drivers", "Who responds most?", responding),
            Answer("next", "What next?", advice),
        ]
        return Opening(" ".join(self.main_findings(report)), tone, answers)

    def main_findings(self, report: RunReport) -> list[str]:
        wording = EffectWording(report.evaluated)
        verdict, _, _ = _judgement(report, wording)
        return [*wording.average_effects(), *wording.caveats(), verdict]

    def own_pictures(self, report: RunReport) -> Iterator[Item]:
        from trialbook.problems.uplift.pictures import qini_picture, tenths_picture

        findings = Findings(report.evaluated)
        target = report.evaluated.table.target
        curve = cache(findings.qini_curve)
        tenths = cache(findings.by_tenth)
        yield "qini_curve.png", lambda: qini_picture(curve(), target, any(findings.task.prices))
        yield "qini_curve.csv", curve
        if not report.within_comparison:
            yield "effect_by_tenth.png", lambda: tenths_picture(tenths(), target)
            yield "effect_by_tenth.csv", tenths
            yield "responding_groups.csv", findings.responding_groups

    def own_sections(self, shared: Sections) -> list[Section]:
        pictures = shared.drawn.pictures
        blocks: list[Block] = [pictures.get("qini_curve")] if shared.report.later else []
        blocks.append(pictures.get("effect_by_tenth"))
        wording = EffectWording(shared.report.evaluated)
        groups = wording.findings.responding_groups()
        if groups is not None:
            rows = [
                [
                    row["treatment"],
                    f"{row['column']} = {row['value']}",
                    wording.estimate(row["effect"], row["low"], row["high"]),
                    wording.output_text(row["elsewhere"]),
                ]
                for row in groups.to_dict("records")
            ]
            blocks.append("These groups responded most in training. Here are their test rows:")
            blocks.append(Grid(["treatment", "group", "effect", "elsewhere"], rows))
        return [Section("effects", "Do its effects come true?", blocks)]

    def files(self, evaluated: EvaluatedModel) -> dict[str, Any]:
        return {"average_effects.csv": Findings(evaluated).average_effects()}

    def result_fields(self, evaluated: EvaluatedModel) -> dict[str, Any]:
        return {"average_effects": Findings(evaluated).average_effects().to_dict("records")}


def _judgement(report: RunReport, wording: EffectWording) -> tuple[str, Tone, list[str]]:
    skill = report.evaluated.skill
    rival = wording.rival_in_full
    if not skill.is_shown:
        advice = "Make one choice for all, by the average effect and the price."
        return f"Targeting by the model is not shown to beat {rival}.", "bad", [advice]
    if not skill.is_confirmed:
        verdict = f"Targeting beat {rival} while the model was chosen, but not on the test rows."
        return verdict, "caution", ["Try it in another trial before relying on it."]
    advice_in_full = [*model_to_use(report), _KEEP_A_CONTROL]
    return f"Targeting by the model beats {rival}.", "good", advice_in_full


PAGES = UpliftPages()
