"""The pictures and tables of a table's model, from the most important to the least."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial

import pandas as pd

from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.families.boosting import BoostedPredictor
from trialbook.families.linear_model import LinearPredictor
from trialbook.inspection.boosted import Boosted
from trialbook.inspection.lift import cost_by_threshold, lift_table
from trialbook.inspection.mistakes import class_scores, misclassified
from trialbook.inspection.permutation import by_family
from trialbook.inspection.sub_models import LinearParts
from trialbook.reporting.artifact_plan import Item, shifts_plan
from trialbook.reporting.insights import Insights
from trialbook.reporting.plots import importance, study, table_facts
from trialbook.reporting.plots.boundary import boundaries
from trialbook.reporting.plots.class_scores import class_scores_picture
from trialbook.reporting.plots.confusion import confusion_matrix
from trialbook.reporting.plots.cost_curve import cost_curve
from trialbook.reporting.plots.dependence import dependence_picture
from trialbook.reporting.plots.feature_pairs import feature_pairs
from trialbook.reporting.plots.leaderboard import leaderboard_picture
from trialbook.reporting.plots.loss_curve import loss_curve
from trialbook.reporting.plots.probability_curves import probability_curves
from trialbook.reporting.plots.regression import predicted_vs_true, residuals
from trialbook.reporting.plots.shap import shap_picture, shap_table
from trialbook.reporting.plots.sub_models import sub_model_boundaries, sub_model_losses
from trialbook.reporting.plots.surface import surfaces
from trialbook.reporting.plots.tree import first_tree
from trialbook.reporting.plots.weights import weights_picture
from trialbook.reporting.run_report import RunReport
from trialbook.tuning.records import StudySummary

_MOST_SUSPECTS = 10_000  # in the file
_CHEAP_TABLES = ("weights.csv", "sub_models.csv", "gain_importance.csv")


def pictures_of(report: RunReport) -> Iterator[Item]:
    """List a run's files. A family's run within a comparison has only those that are quick."""
    evaluated = report.evaluated
    insights = report.insights
    of_task = _BY_TASK[evaluated.task.fitted_as](insights)
    if report.later:
        yield from shifts_plan(report.later.moves)
    yield from of_task.of_every_run()
    if report.within_comparison:
        yield from (item for item in _of_model(insights) if item[0] in _CHEAP_TABLES)
        return
    yield from _of_drivers(insights)
    if report.leaderboard:
        yield "leaderboard.png", partial(leaderboard_picture, report.leaderboard)
        yield of_task.of_rivals(list(report.contenders.values()))
    if report.study:
        yield from _of_study(report.study)
    yield "suspect_rows.csv", lambda: insights.suspects.head(_MOST_SUSPECTS)
    yield "segments.csv", lambda: _segments(report)
    yield from of_task.of_answers()
    if not report.later:  # later rows say nothing new of the fit, or of its training rows
        yield from _of_model(insights)
        yield from _of_table(insights)
    if len(report.contenders) > 1:
        yield from _of_rivals(report)


def pictures_of_any_task(report: RunReport) -> Iterator[Item]:
    """List those that need no label but through the task's metrics."""
    if report.later:
        yield from shifts_plan(report.later.moves)
    if report.within_comparison:
        return
    yield from _of_drivers(report.insights)
    if report.leaderboard:
        yield "leaderboard.png", partial(leaderboard_picture, report.leaderboard)
    if report.study:
        yield from _of_study(report.study)
    yield "segments.csv", lambda: _segments(report)
    yield "missing_values.png", lambda: table_facts.missing_values(report.evaluated.table)


@dataclass(frozen=True)
class _OfClasses:
    insights: Insights

    def of_every_run(self) -> Iterator[Item]:
        evaluated = self.insights.evaluated
        title = f"Decision boundary: {evaluated.title}"
        yield "confusion_matrix.png", lambda: confusion_matrix(evaluated)
        yield "decision_boundary.png", lambda: boundaries(title, [evaluated], self.insights.plane)
        yield "misclassified.csv", lambda: misclassified(evaluated)
        yield "class_scores.csv", lambda: class_scores(evaluated)

    def of_rivals(self, rivals: list[EvaluatedModel]) -> Item:
        title = "The families' boundaries"
        return "boundaries.png", lambda: boundaries(title, rivals, self.insights.plane)

    def of_answers(self) -> Iterator[Item]:
        evaluated = self.insights.evaluated
        costs = cache(lambda: cost_by_threshold(evaluated.test, evaluated.task.costs))
        yield "class_scores.png", lambda: class_scores_picture(class_scores(evaluated))
        yield "probability_curves.png", lambda: probability_curves(evaluated)
        yield "lift.csv", lambda: lift_table(evaluated.test)
        yield "cost_curve.png", lambda: cost_curve(evaluated, costs())
        yield "cost_curve.csv", costs
        yield "class_balance.png", lambda: table_facts.class_balance(evaluated.table)


@dataclass(frozen=True)
class _OfNumbers:
    insights: Insights

    def of_every_run(self) -> Iterator[Item]:
        evaluated = self.insights.evaluated
        title = f"Prediction surface: {evaluated.title}"
        yield "predicted_vs_true.png", lambda: predicted_vs_true(evaluated)
        yield "prediction_surface.png", lambda: surfaces(title, [evaluated], self.insights.plane)

    def of_rivals(self, rivals: list[EvaluatedModel]) -> Item:
        title = "The families' predictions"
        return "surfaces.png", lambda: surfaces(title, rivals, self.insights.plane)

    def of_answers(self) -> Iterator[Item]:
        evaluated = self.insights.evaluated
        yield "residuals.png", lambda: residuals(evaluated)
        yield "target_distribution.png", lambda: table_facts.target_distribution(evaluated.table)


_BY_TASK: dict[str, type[_OfClasses | _OfNumbers]] = {
    "classification": _OfClasses,
    "regression": _OfNumbers,
}


def _of_drivers(insights: Insights) -> Iterator[Item]:
    evaluated = insights.evaluated
    yield (
        "permutation_importance.png",
        lambda: importance.permutation_picture(evaluated, insights.importance),
    )
    yield "permutation_importance.csv", lambda: insights.importance.table
    yield "partial_dependence.png", lambda: dependence_picture(evaluated, insights.dependence)
    yield "top_words.png", lambda: importance.top_words_picture(evaluated, insights.words)
    yield "top_words.csv", lambda: insights.words


def _of_rivals(report: RunReport) -> Iterator[Item]:
    loss = report.evaluated.task.loss
    rises = cache(lambda: by_family(report.contenders, report.insights.leading_columns))
    yield "permutation_by_family.png", lambda: importance.by_family_picture(rises(), loss)
    yield "permutation_by_family.csv", rises


def _of_study(summary: StudySummary) -> Iterator[Item]:
    yield "optimization_history.png", lambda: study.optimization_history(summary)
    yield "parameter_importance.png", lambda: study.importance_picture(summary)
    yield "parameter_scores.png", lambda: study.parameter_scores(summary)
    yield "parameter_losses.png", lambda: study.parameter_losses(summary)
    yield "parameter_landscape.png", lambda: study.parameter_landscape(summary)


def _of_table(insights: Insights) -> Iterator[Item]:
    table = insights.evaluated.table
    split = insights.evaluated.split
    yield "missing_values.png", lambda: table_facts.missing_values(table)
    yield "feature_pairs.png", lambda: feature_pairs(table, split, insights.leading_columns)


def _of_model(insights: Insights) -> Iterator[Item]:
    """Look inside one family's model; of a mean of the folds' models, inside the first."""
    evaluated = insights.evaluated
    if len(evaluated.fits) != 1:
        return
    member = evaluated.model.members[0]
    predictor = member.predictor
    if not isinstance(predictor, BoostedPredictor):
        yield "loss_curve.png", lambda: loss_curve(evaluated, "epoch")
        if isinstance(predictor, LinearPredictor):
            yield from _of_linear(insights, LinearParts.of(evaluated, predictor))
        return
    yield "loss_curve.png", lambda: loss_curve(evaluated, "round")
    linear = predictor.as_linear(len(member.preparation.features))
    if linear:
        yield from _of_linear(insights, LinearParts.of(evaluated, linear))
    else:
        yield from _of_booster(evaluated, Boosted(member, predictor))


def _of_linear(insights: Insights, parts: LinearParts) -> Iterator[Item]:
    evaluated = insights.evaluated
    yield "weights.png", lambda: weights_picture(parts, evaluated.title)
    yield "weights.csv", parts.weights
    if not parts.separate:
        return
    errors = cache(lambda: parts.errors(evaluated))
    yield "sub_models.csv", errors
    yield (
        "sub_model_boundaries.png",
        lambda: sub_model_boundaries(evaluated, parts, errors(), insights.plane),
    )
    losses = evaluated.fit.sub_model_losses if evaluated.fit else None
    if losses is not None:
        yield "sub_model_losses.png", lambda: sub_model_losses(parts, errors(), losses)
        yield "sub_model_losses.csv", lambda: parts.losses(losses)


def _of_booster(evaluated: EvaluatedModel, boosted: Boosted) -> Iterator[Item]:
    table = evaluated.table
    gains = cache(boosted.gains)
    moved = cache(lambda: boosted.contributions(evaluated))
    first_class = next(iter(boosted.classes), None)
    yield "gain_importance.png", lambda: importance.gain_picture(gains())
    yield "gain_importance.csv", gains
    yield "first_tree.png", lambda: first_tree(boosted.first_tree(), table, first_class)
    if not evaluated.model.members[0].preparation.encoding.ratio_to:  # else they are of a ratio
        yield "shap.png", lambda: shap_picture(moved(), table)
        yield "shap.csv", lambda: shap_table(moved(), table)


def _segments(report: RunReport) -> pd.DataFrame | None:
    if not report.segments:
        return None
    flat = pd.json_normalize(report.segments)
    return flat.rename(columns=lambda name: name.removeprefix("metrics."))
