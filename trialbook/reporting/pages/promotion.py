"""A promotion's page, whose question is whether the new model should replace the one in use."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial

from trialbook.evaluation.evaluated_model import EvaluatedModel, scores_with_intervals
from trialbook.evaluation.model_pair import ModelPair
from trialbook.evaluation.promotion import Evidence, Promotion
from trialbook.inspection.column_tally import ColumnMove
from trialbook.inspection.drift import monitor_of, reliance_of
from trialbook.reporting.page import (
    Answer,
    Bar,
    Bars,
    Block,
    Drawn,
    Grid,
    Opening,
    Page,
    Picture,
    Section,
    Tone,
)
from trialbook.reporting.pages.later import moves_in_words
from trialbook.reporting.pages.tables import meanings_of_scores
from trialbook.reporting.publication import Publication
from trialbook.reporting.wording import wording_of
from trialbook.reporting.wording.phrases import (
    counted,
    interval_text,
    judged,
    measure,
    more_rows,
    predicate,
    score_text,
)
from trialbook.rounding import shown
from trialbook.tasks.predictions import Predictions

_FINDINGS = {
    "a_better": "the difference is more than luck",
    "b_better": "the difference is more than luck",
    "tied": "the two are as good as each other",
    "unclear": "luck could explain the difference",
}


@dataclass(frozen=True, eq=False)
class PromotionReport:
    promotion: Promotion
    evidence: Evidence

    @property
    def pair(self) -> ModelPair:
        return self.evidence.pair

    def page(self, publication: Publication, drawn: Drawn) -> Page:
        opening = self.opening(drawn.pictures.get("column_shifts"))
        blocks: list[Block] = [
            self.promotion.reason,
            self._scores(),
            meanings_of_scores(self._new),
        ]
        sections = [Section("scores", "How do they compare by every measure?", blocks)]
        note = self.pair.dataset.settings.note
        title = f"Whether to put version {self.promotion.version} of {self.promotion.name} in use"
        return Page(title, opening, publication.warnings, sections, note)

    def opening(self, shifts: Picture | None = None) -> Opening:
        headline, tone, advice = self._judgement()
        caveats = wording_of(self._new).caveats()
        if tone == "good" and caveats:
            headline, tone = f"{headline[:-1]}, but {caveats[0]}.", "caution"
        question = "Is it better than the one in use?" if self._has_holder else "How good is it?"
        answers = [
            Answer("quality", question, self._comparison(), [self._bars()]),
            Answer("failures", "Where does it fail?", wording_of(self._new).mistakes()),
            Answer("next", "What next?", [advice]),
        ]
        if self._tells_moves:
            changes = moves_in_words(self.moves) or ["No column has clearly changed."]
            answers.append(Answer("moves", "What has changed in the rows?", changes, [shifts]))
        return Opening(headline, tone, answers)

    @cached_property
    def moves(self) -> list[ColumnMove]:
        """The columns that have moved since the model in use was trained. If it reads others than
        the new model does, they are those that have moved since the new one was."""
        if not self._tells_moves:
            return []
        holder = self.pair.models[0].model
        model = self.pair.models[-1].model
        kinds = {(column.name, column.kind) for column in model.columns}
        if kinds.issuperset((column.name, column.kind) for column in holder.columns):
            model = holder
        monitor = monitor_of(model)
        dataset = self.pair.dataset
        monitor.add(dataset.table.rows.take(dataset.split.test))
        return monitor.moves(monitor.warnings(partial(reliance_of, model)))

    @property
    def _tells_moves(self) -> bool:
        return self.pair.dataset.problem.pages.tells_moves

    @property
    def _has_holder(self) -> bool:
        return self.evidence.holder is not None

    @cached_property
    def _new(self) -> EvaluatedModel:
        new = replace(self.pair.challenger)
        new.skill = self.evidence.skill
        return new

    def _scores_of(self, predictions: Predictions) -> dict[str, float]:
        dataset = self.pair.dataset
        related = dataset.split.related(dataset.split.test)
        return scores_with_intervals(dataset.task, predictions, *related)

    def _judgement(self) -> tuple[str, Tone, str]:
        """Give the headline, its tone and the advice."""
        evidence = self.evidence
        rival = wording_of(self._new).rival
        watch = "Score it again on the next rows."
        if self.promotion.forced:
            return "The new model was put in use without having earned it.", "caution", watch
        if self.promotion.promoted and self._has_holder:
            return "The new model is really better, and is now in use.", "good", watch
        if self.promotion.promoted:
            return f"The new model beats {rival}, and is now in use.", "good", watch
        if not evidence.beats_baseline:
            lead = "barely beats" if evidence.skill.is_shown else "is not shown to beat"
            headline = f"The new model {lead} {rival}, so it is not put in use."
            return headline, "bad", "Check the labels that it learned from."
        difference = evidence.difference
        if difference and difference.verdict == "a_better":
            headline = "The new model is really worse, so the one in use stays."
            return headline, "bad", "Keep the one in use, and find out how the new one was made."
        if difference and difference.verdict == "tied":
            headline = "The new model is no better than the one in use, so that one stays."
            return headline, "caution", "Nothing needs to be done."
        headline = "The new model is not clearly better, so the one in use stays."
        rows = more_rows(difference.growth_needed if difference else math.inf)
        return headline, "caution", f"Compare them again later: {rows} would settle it."

    def _comparison(self) -> list[str]:
        evidence = self.evidence
        metric = wording_of(self._new).told_metric
        sentences = wording_of(self._new).quality("that it never saw")
        if self._has_holder:
            words = f"On the same rows, the model in use {predicate(metric, metric(self.pair.a))}."
            if evidence.difference:
                finding = _FINDINGS[evidence.difference.verdict]
                words += f" {judged(finding, evidence.metric, metric)}"
            sentences.insert(1, words)
        if self.pair.are_test_rows:
            sentences.append(
                "No later rows were given, so these are test rows of the new model's own run. It "
                "answered them before it learned from them."
            )
        if self.pair.left_out:
            sentences.append(
                f"Left out: {counted(self.pair.left_out, 'row')} that a model learned from."
            )
        if self.pair.within_gap:
            sentences.append(
                f"Left out: {counted(self.pair.within_gap, 'row')} within the gap after training, "
                "whose labels overlap those that a model learned from."
            )
        return sentences

    def _bars(self) -> Bars:
        metric = wording_of(self._new).told_metric
        scores = {"New": metric(self.pair.b)}
        if self._has_holder:
            scores["In use"] = metric(self.pair.a)
        scores[wording_of(self._new).baseline_label] = metric(self._new.baseline)
        bars = [
            Bar(label, score, score_text(metric, score), stressed=label == "New")
            for label, score in scores.items()
            if math.isfinite(score)
        ]
        return Bars(measure(metric), bars)

    def _scores(self) -> Grid:
        sides = {"new model (95% interval)": self._new.metrics}
        if self._has_holder:
            sides["model in use (95% interval)"] = self._scores_of(self.pair.a)
        rows = []
        for name, metric in self._new.task.metrics.items():
            key = f"test_{name}"
            if all(key in scores for scores in sides.values()):
                cells = [
                    f"{shown(own[key], 3)} ({interval_text(own, key)})" for own in sides.values()
                ]
                rows.append([metric.title, *cells])
        return Grid(["measure", *sides], rows)
