"""Which pictures and tables a run gets, from the most important to the least."""

import sys
from collections.abc import Callable, Iterator
from functools import cache

import pandas as pd

from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.families.linear_model import LinearPredictor
from trialbook.inspection.mistakes import class_scores, misclassified
from trialbook.inspection.permutation import by_family, permutation_importance
from trialbook.inspection.plane import Plane
from trialbook.inspection.sub_models import LinearParts
from trialbook.reporting.plots.boundary import boundaries, decision_boundary
from trialbook.reporting.plots.chart import Chart
from trialbook.reporting.plots.class_balance import class_balance
from trialbook.reporting.plots.class_scores import class_scores_picture
from trialbook.reporting.plots.confusion import confusion_matrix
from trialbook.reporting.plots.feature_pairs import feature_pairs
from trialbook.reporting.plots.gain import gain_importance
from trialbook.reporting.plots.leaderboard import leaderboard_picture
from trialbook.reporting.plots.loss_curve import loss_curve
from trialbook.reporting.plots.missing_values import missing_values
from trialbook.reporting.plots.permutation import by_family_picture, permutation_picture
from trialbook.reporting.plots.probability_curves import probability_curves
from trialbook.reporting.plots.sub_models import sub_model_boundaries, sub_model_losses
from trialbook.reporting.plots.weights import weights_picture
from trialbook.reporting.run_report import RunReport
from trialbook.tuning.records import StudySummary

# A file's name, and the work that makes it: which gives None if there is nothing to show.
Item = tuple[str, Callable[[], Chart | pd.DataFrame | None]]


def artifact_plan(report: RunReport, plot_features: tuple[str, str] | None) -> Iterator[Item]:
    evaluated, lean = report.evaluated, report.within_comparison
    table, split = evaluated.table, evaluated.split
    plane = cache(lambda: Plane.of(table, split, plot_features))
    yield "confusion_matrix.png", lambda: confusion_matrix(evaluated)
    yield "decision_boundary.png", lambda: decision_boundary(evaluated, plane())
    rivals = {}
    if board := report.leaderboard:
        # The baseline's place on the leaderboard is all that there is to show of it.
        ranked = [each.family for each in board.standings if each.family != "baseline"]
        rivals = {name: report.rivals[name] for name in ranked}
        yield "leaderboard.png", lambda: leaderboard_picture(board)
        yield "boundaries.png", lambda: boundaries(rivals, plane())
    if study := report.study:
        yield from _of_study(study)
    if lean and not study:
        return
    yield "misclassified.csv", lambda: misclassified(evaluated)
    yield "class_scores.csv", lambda: class_scores(evaluated)
    if not lean:
        shuffled = cache(lambda: permutation_importance(evaluated))
        yield "permutation_importance.png", lambda: permutation_picture(evaluated, shuffled())
        yield "permutation_importance.csv", lambda: shuffled().table
        yield "class_scores.png", lambda: class_scores_picture(class_scores(evaluated))
        yield "probability_curves.png", lambda: probability_curves(evaluated)
    yield from _of_model(evaluated, plane)
    if not lean:
        yield "class_balance.png", lambda: class_balance(table, split)
        yield "missing_values.png", lambda: missing_values(table)
        yield "feature_pairs.png", lambda: feature_pairs(table, split)
    if len(rivals) > 1:
        rises = cache(lambda: by_family(rivals))
        yield "permutation_by_family.png", lambda: by_family_picture(rises())
        yield "permutation_by_family.csv", rises


def _of_study(study: StudySummary) -> Iterator[Item]:
    # Imported here, like XGBoost below, so that a run pays only for the libraries that it used.
    from trialbook.reporting.plots.history import optimization_history
    from trialbook.reporting.plots.landscape import parameter_landscape
    from trialbook.reporting.plots.parameter_importance import importance_picture
    from trialbook.reporting.plots.parameter_scores import parameter_losses, parameter_scores

    yield "optimization_history.png", lambda: optimization_history(study)
    yield "parameter_importance.png", lambda: importance_picture(study)
    yield "parameter_scores.png", lambda: parameter_scores(study)
    yield "parameter_losses.png", lambda: parameter_losses(study)
    yield "parameter_landscape.png", lambda: parameter_landscape(study)


def _of_model(evaluated: EvaluatedModel, plane: Callable[[], Plane]) -> Iterator[Item]:
    if len(evaluated.model.members) > 1:
        return
    predictor = evaluated.model.members[0].predictor
    if isinstance(predictor, LinearPredictor):
        yield from _of_linear(evaluated, LinearParts.of(evaluated, predictor), plane)
        yield "loss_curve.png", lambda: loss_curve(evaluated, "epoch")
    elif "trialbook.families.xgboost_booster" in sys.modules:  # or else there can be no booster
        yield from _of_booster(evaluated, plane)


def _of_linear(
    evaluated: EvaluatedModel, parts: LinearParts, plane: Callable[[], Plane]
) -> Iterator[Item]:
    yield "weights.png", lambda: weights_picture(parts)
    yield "weights.csv", parts.weights
    if not parts.separate:
        return
    errors = cache(lambda: parts.errors(evaluated))
    yield "sub_models.csv", errors
    yield (
        "sub_model_boundaries.png",
        lambda: sub_model_boundaries(evaluated, parts, errors(), plane()),
    )
    if (losses := evaluated.sub_model_losses) is not None:
        yield "sub_model_losses.png", lambda: sub_model_losses(parts, errors(), losses)
        yield "sub_model_losses.csv", lambda: parts.losses(losses)


def _of_booster(evaluated: EvaluatedModel, plane: Callable[[], Plane]) -> Iterator[Item]:
    from trialbook.families.xgboost_booster import BoosterPredictor
    from trialbook.inspection.boosted import Boosted
    from trialbook.reporting.plots.shap import shap_picture, shap_table
    from trialbook.reporting.plots.tree import first_tree

    (member,), table = evaluated.model.members, evaluated.table
    if not isinstance(member.predictor, BoosterPredictor):
        return
    boosted = Boosted(member, member.predictor)
    yield "loss_curve.png", lambda: loss_curve(evaluated, "round")
    if not boosted.has_trees:
        yield from _of_linear(evaluated, LinearParts.of(evaluated, boosted.as_linear()), plane)
        return
    gains, contributions = cache(boosted.gains), cache(lambda: boosted.contributions(evaluated))
    yield "gain_importance.png", lambda: gain_importance(gains())
    yield "gain_importance.csv", gains
    yield "first_tree.png", lambda: first_tree(boosted.first_tree(), table, boosted.classes[0])
    yield "shap.png", lambda: shap_picture(contributions(), table)
    yield "shap.csv", lambda: shap_table(contributions(), table)
