"""Which pictures and tables a run gets, from the most important to the least."""

from collections.abc import Callable, Iterator
from functools import cache

import pandas as pd

from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.families.boosting import BoostedPredictor
from trialbook.families.linear_model import LinearPredictor
from trialbook.inspection.boosted import Boosted
from trialbook.inspection.lift import cost_by_threshold, lift_table
from trialbook.inspection.mistakes import class_scores, largest_errors, misclassified
from trialbook.inspection.permutation import Permutations, by_family, permutation_importance
from trialbook.inspection.sub_models import LinearParts
from trialbook.inspection.top_words import top_words
from trialbook.reporting.plots.boundary import boundaries, decision_boundary
from trialbook.reporting.plots.chart import Chart
from trialbook.reporting.plots.class_balance import class_balance
from trialbook.reporting.plots.class_scores import class_scores_picture
from trialbook.reporting.plots.confusion import confusion_matrix
from trialbook.reporting.plots.cost_curve import cost_curve
from trialbook.reporting.plots.dependence import dependence_picture
from trialbook.reporting.plots.feature_pairs import feature_pairs
from trialbook.reporting.plots.gain import gain_importance
from trialbook.reporting.plots.history import optimization_history
from trialbook.reporting.plots.landscape import parameter_landscape
from trialbook.reporting.plots.leaderboard import leaderboard_picture
from trialbook.reporting.plots.loss_curve import loss_curve
from trialbook.reporting.plots.missing_values import missing_values
from trialbook.reporting.plots.parameter_importance import importance_picture
from trialbook.reporting.plots.parameter_scores import parameter_losses, parameter_scores
from trialbook.reporting.plots.permutation import by_family_picture, permutation_picture
from trialbook.reporting.plots.probability_curves import probability_curves
from trialbook.reporting.plots.regression import predicted_vs_true, residuals, target_distribution
from trialbook.reporting.plots.shap import shap_picture, shap_table
from trialbook.reporting.plots.sub_models import sub_model_boundaries, sub_model_losses
from trialbook.reporting.plots.surface import prediction_surfaces
from trialbook.reporting.plots.top_words import top_words_picture
from trialbook.reporting.plots.tree import first_tree
from trialbook.reporting.plots.weights import weights_picture
from trialbook.reporting.run_report import RunReport
from trialbook.tuning.records import StudySummary

# A file's name, and the work that makes it: which gives None if there is nothing to show.
Item = tuple[str, Callable[[], Chart | pd.DataFrame | None]]


_OF_CLASSES = {
    "confusion_matrix",
    "decision_boundary",
    "boundaries",
    "misclassified",
    "class_scores",
    "probability_curves",
    "class_balance",
    "lift",
    "cost_curve",
}
_OF_NUMBERS = {
    "predicted_vs_true",
    "residuals",
    "prediction_surface",
    "surfaces",
    "partial_dependence",
    "largest_errors",
    "target_distribution",
}


def artifact_plan(report: RunReport) -> Iterator[Item]:
    """Without those that belong to another task."""
    for name, make in _of_any_task(report):
        stem = name.partition(".")[0]
        if stem not in (_OF_NUMBERS if report.evaluated.task.classes else _OF_CLASSES):
            yield name, make


def _of_any_task(report: RunReport) -> Iterator[Item]:
    evaluated = report.evaluated
    lean = report.within_comparison
    rivals = report.contenders
    table = evaluated.table
    split = evaluated.split
    test = evaluated.test
    costs = evaluated.task.to_dict().get("costs")
    yield "confusion_matrix.png", lambda: confusion_matrix(evaluated)
    yield "predicted_vs_true.png", lambda: predicted_vs_true(evaluated)
    yield (
        "decision_boundary.png",
        lambda: report.plane and decision_boundary(evaluated, report.plane),
    )
    yield (
        "prediction_surface.png",
        lambda: report.plane and prediction_surfaces({evaluated.title: evaluated}, report.plane),
    )
    if not lean:
        yield (
            "permutation_importance.png",
            lambda: permutation_picture(evaluated, report.importance),
        )
        yield "permutation_importance.csv", lambda: report.importance.table
    if board := report.leaderboard:
        yield "leaderboard.png", lambda: leaderboard_picture(board)
        yield "boundaries.png", lambda: report.plane and boundaries(rivals, report.plane)
        yield "surfaces.png", lambda: report.plane and prediction_surfaces(rivals, report.plane)
    if study := report.study:
        yield from _of_study(study)
    if lean and not study:
        return
    yield "misclassified.csv", lambda: misclassified(evaluated)
    yield "largest_errors.csv", lambda: largest_errors(evaluated)
    yield "class_scores.csv", lambda: class_scores(evaluated)
    if not lean:
        words = cache(lambda: top_words(evaluated))
        by_threshold = cache(lambda: cost_by_threshold(test, costs))
        yield "class_scores.png", lambda: class_scores_picture(class_scores(evaluated))
        yield "probability_curves.png", lambda: probability_curves(evaluated)
        yield "lift.csv", lambda: lift_table(test)
        yield (
            "cost_curve.png",
            lambda: None if (found := by_threshold()) is None else cost_curve(evaluated, found),
        )
        yield "cost_curve.csv", by_threshold
        yield "residuals.png", lambda: residuals(evaluated)
        yield (
            "partial_dependence.png",
            lambda: dependence_picture(evaluated, report.leading_columns),
        )
        yield (
            "segments.csv",
            lambda: (
                pd.json_normalize(report.segments).rename(
                    columns=lambda name: name.removeprefix("metrics.")
                )
                if report.segments
                else None
            ),
        )
        yield (
            "top_words.png",
            lambda: None if (found := words()) is None else top_words_picture(found, evaluated),
        )
        yield "top_words.csv", words
    if report.drift is None:  # later rows say nothing new of the fit
        yield from _of_model(report)
    if not lean:
        yield "class_balance.png", lambda: class_balance(table, split)
        yield "target_distribution.png", lambda: target_distribution(table, split)
        yield "missing_values.png", lambda: missing_values(table)
        yield "feature_pairs.png", lambda: feature_pairs(table, split, report.leading_columns)
    if len(rivals) > 1:

        def importance(rival: EvaluatedModel) -> Permutations:
            return (
                report.importance
                if rival is evaluated
                else permutation_importance(rival, report.shuffled_rows)
            )

        rises = cache(lambda: by_family({name: importance(each) for name, each in rivals.items()}))
        yield "permutation_by_family.png", lambda: by_family_picture(rises(), evaluated.task.loss)
        yield "permutation_by_family.csv", rises


def _of_study(study: StudySummary) -> Iterator[Item]:
    yield "optimization_history.png", lambda: optimization_history(study)
    yield "parameter_importance.png", lambda: importance_picture(study)
    yield "parameter_scores.png", lambda: parameter_scores(study)
    yield "parameter_losses.png", lambda: parameter_losses(study)
    yield "parameter_landscape.png", lambda: parameter_landscape(study)


def _of_model(report: RunReport) -> Iterator[Item]:
    evaluated = report.evaluated
    if len(evaluated.fits) > 1:
        return
    member = evaluated.model.members[0]  # of a mean of the folds' models, the first
    predictor = member.predictor
    yield (
        "loss_curve.png",
        lambda: loss_curve(
            evaluated, "round" if isinstance(predictor, BoostedPredictor) else "epoch"
        ),
    )
    linear = (
        predictor.as_linear(len(member.preparation.features))
        if isinstance(predictor, BoostedPredictor)
        else predictor
    )
    if isinstance(linear, LinearPredictor):
        yield from _of_linear(report, LinearParts.of(evaluated, linear))
    elif isinstance(predictor, BoostedPredictor):
        yield from _of_booster(evaluated, Boosted(member, predictor))


def _of_linear(report: RunReport, parts: LinearParts) -> Iterator[Item]:
    evaluated = report.evaluated
    yield "weights.png", lambda: weights_picture(parts, evaluated.title)
    yield "weights.csv", parts.weights
    if not parts.separate:
        return
    errors = cache(lambda: parts.errors(evaluated))
    yield "sub_models.csv", errors
    yield (
        "sub_model_boundaries.png",
        lambda: report.plane and sub_model_boundaries(evaluated, parts, errors(), report.plane),
    )
    if evaluated.fit and (losses := evaluated.fit.sub_model_losses) is not None:
        yield "sub_model_losses.png", lambda: sub_model_losses(parts, errors(), losses)
        yield "sub_model_losses.csv", lambda: parts.losses(losses)


def _of_booster(evaluated: EvaluatedModel, boosted: Boosted) -> Iterator[Item]:
    table = evaluated.table
    gains = cache(boosted.gains)
    moved = cache(lambda: boosted.contributions(evaluated))
    yield "gain_importance.png", lambda: gain_importance(gains())
    yield "gain_importance.csv", gains
    yield (
        "first_tree.png",
        lambda: (
            (root := boosted.first_tree())
            and first_tree(root, table, next(iter(boosted.classes), None))
        ),
    )
    yield "shap.png", lambda: shap_picture(moved(), table)
    yield "shap.csv", lambda: shap_table(moved(), table)
