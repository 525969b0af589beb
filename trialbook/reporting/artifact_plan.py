"""Which pictures and tables a run gets, from the most important to the least."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache

import pandas as pd

from trialbook.evaluation.evaluated_forecast import EvaluatedForecast
from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.families.boosting import BoostedPredictor
from trialbook.families.linear_model import LinearPredictor
from trialbook.inspection.boosted import Boosted
from trialbook.inspection.column_tally import ColumnMove
from trialbook.inspection.lift import cost_by_threshold, lift_table
from trialbook.inspection.mistakes import class_scores, misclassified
from trialbook.inspection.permutation import by_family
from trialbook.inspection.sub_models import LinearParts
from trialbook.reporting.insights import Insights
from trialbook.reporting.plots import importance, study, table_facts
from trialbook.reporting.plots.boundary import boundaries
from trialbook.reporting.plots.chart import Chart
from trialbook.reporting.plots.class_scores import class_scores_picture
from trialbook.reporting.plots.confusion import confusion_matrix
from trialbook.reporting.plots.cost_curve import cost_curve
from trialbook.reporting.plots.dependence import dependence_picture
from trialbook.reporting.plots.feature_pairs import feature_pairs
from trialbook.reporting.plots.forecast import backtests_picture, error_by_step, forecast_picture
from trialbook.reporting.plots.leaderboard import leaderboard_picture
from trialbook.reporting.plots.loss_curve import loss_curve
from trialbook.reporting.plots.probability_curves import probability_curves
from trialbook.reporting.plots.regression import predicted_vs_true, residuals
from trialbook.reporting.plots.shap import shap_picture, shap_table
from trialbook.reporting.plots.shifts import column_shifts
from trialbook.reporting.plots.sub_models import sub_model_boundaries, sub_model_losses
from trialbook.reporting.plots.surface import surfaces
from trialbook.reporting.plots.tree import first_tree
from trialbook.reporting.plots.weights import weights_picture
from trialbook.reporting.run_report import RunReport
from trialbook.tuning.records import StudySummary

# A file's name, and the work that makes it, which gives None if there is nothing to show.
Item = tuple[str, Callable[[], Chart | pd.DataFrame | None]]

_MOST_SUSPECTS = 10_000  # in the file
_CHEAP_TABLES = ("weights.csv", "sub_models.csv", "gain_importance.csv")


def artifact_plan(report: RunReport) -> Iterator[Item]:
    """List a run's files. A family's run within a comparison has two pictures and its tables."""
    evaluated = report.evaluated
    if isinstance(evaluated, EvaluatedForecast):
        yield from _of_forecast(report, evaluated)
        return
    insights = report.insights
    if report.later:
        yield from shifts_plan(report.later.moves)
    yield from _of_every_run(insights)
    if report.within_comparison:
        yield from (item for item in _of_model(insights) if item[0] in _CHEAP_TABLES)
        return
    yield from _of_drivers(insights)
    if report.leaderboard:
        yield from _of_comparison(report)
    if report.study:
        yield from _of_study(report.study)
    yield "suspect_rows.csv", lambda: insights.suspects.head(_MOST_SUSPECTS)
    yield "segments.csv", lambda: _segments(report)
    yield from _of_classes(evaluated) if evaluated.task.classes else _of_numbers(evaluated)
    if not report.later:  # later rows say nothing new of the fit, or of its training rows
        yield from _of_model(insights)
        yield from _of_table(insights)
    if len(report.contenders) > 1:
        yield from _of_rivals(report)


def shifts_plan(moves: Sequence[ColumnMove]) -> Iterator[Item]:
    """List the one picture that later rows have with labels or without."""
    yield "column_shifts.png", lambda: column_shifts(moves)


def _of_forecast(report: RunReport, evaluated: EvaluatedForecast) -> Iterator[Item]:
    backtest = evaluated.backtest
    board = report.leaderboard
    if not report.within_comparison:
        yield "forecast.png", lambda: forecast_picture(evaluated)
        yield "backtests.png", lambda: backtests_picture(backtest)
    yield (
        "error_by_step.png",
        lambda: error_by_step(backtest, evaluated.dataset.design.baseline_words),
    )
    if board:
        yield "leaderboard.png", lambda: leaderboard_picture(board)
    yield "errors_by_step.csv", lambda: backtest.by_step
    yield "errors_by_series.csv", lambda: backtest.by_series


def _of_every_run(insights: Insights) -> Iterator[Item]:
    evaluated = insights.evaluated
    if evaluated.task.classes:
        title = f"Decision boundary: {evaluated.title}"
        yield "confusion_matrix.png", lambda: confusion_matrix(evaluated)
        yield "decision_boundary.png", lambda: boundaries(title, [evaluated], insights.plane)
        yield "misclassified.csv", lambda: misclassified(evaluated)
        yield "class_scores.csv", lambda: class_scores(evaluated)
    else:
        title = f"Prediction surface: {evaluated.title}"
        yield "predicted_vs_true.png", lambda: predicted_vs_true(evaluated)
        yield "prediction_surface.png", lambda: surfaces(title, [evaluated], insights.plane)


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


def _of_comparison(report: RunReport) -> Iterator[Item]:
    board = report.leaderboard
    assert board
    rivals = list(report.contenders.values())
    insights = report.insights
    yield "leaderboard.png", lambda: leaderboard_picture(board)
    if report.evaluated.task.classes:
        yield (
            "boundaries.png",
            lambda: boundaries("The families' boundaries", rivals, insights.plane),
        )
    else:
        yield "surfaces.png", lambda: surfaces("The families' predictions", rivals, insights.plane)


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


def _of_classes(evaluated: EvaluatedModel) -> Iterator[Item]:
    costs = cache(lambda: cost_by_threshold(evaluated.test, evaluated.task.costs))
    yield "class_scores.png", lambda: class_scores_picture(class_scores(evaluated))
    yield "probability_curves.png", lambda: probability_curves(evaluated)
    yield "lift.csv", lambda: lift_table(evaluated.test)
    yield "cost_curve.png", lambda: cost_curve(evaluated, costs())
    yield "cost_curve.csv", costs
    yield "class_balance.png", lambda: table_facts.class_balance(evaluated.table)


def _of_numbers(evaluated: EvaluatedModel) -> Iterator[Item]:
    yield "residuals.png", lambda: residuals(evaluated)
    yield "target_distribution.png", lambda: table_facts.target_distribution(evaluated.table)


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
    yield "shap.png", lambda: shap_picture(moved(), table)
    yield "shap.csv", lambda: shap_table(moved(), table)


def _segments(report: RunReport) -> pd.DataFrame | None:
    if not report.segments:
        return None
    flat = pd.json_normalize(report.segments)
    return flat.rename(columns=lambda name: name.removeprefix("metrics."))
