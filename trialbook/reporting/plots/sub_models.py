"""The binary models inside a one-vs-rest or one-vs-one model: their boundaries and losses."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy.special import expit

from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.inspection.plane import Plane
from trialbook.inspection.sub_models import LinearParts, SubModel
from trialbook.reporting.plots import plane_panel
from trialbook.reporting.plots.chart import Chart
from trialbook.reporting.plots.lettering import versus
from trialbook.reporting.plots.style import SECOND, class_colour, class_line
from trialbook.reporting.plots.tiles import Legend, Panel

_MOST_DRAWN = 12
_GRID_ROWS = 1600
_POINTS = 60  # of each side
_NAME_WIDTH = 2.0


def sub_model_boundaries(
    evaluated: EvaluatedModel, parts: LinearParts, errors: pd.DataFrame, plane: Plane | None
) -> Chart | None:
    if plane is None:
        return None
    table = evaluated.table
    drawn, which = _drawn(errors)
    grey = "; grey stands for the rest" if parts.sub_models[0].opponent is None else ""
    caption = (
        f"Each binary model on its own task, with up to {_POINTS} test rows of each side{grey}. "
        "Where there is no line, it gives one answer all over this plane. "
        f"{plane_panel.describe_others(plane, table)}{which}"
    )
    scores = plane.surface(
        parts.scores, evaluated.model.columns, table, evaluated.split, _GRID_ROWS
    )

    def panel(number: int) -> Panel:
        sub_model = parts.sub_models[number]
        chance = expit(scores[..., number])
        against = SECOND if sub_model.opponent is None else class_colour(sub_model.opponent)
        colours = [against, class_colour(sub_model.favours)]
        rows = _shown_rows(sub_model, evaluated, plane)

        def draw(axes: Axes) -> None:
            both = np.dstack([1 - chance, chance])
            plane_panel.draw_regions(axes, plane, both, lambda sides: sides.argmax(axis=1), colours)
            if not len(rows):
                return
            labels = table.labels[rows]
            wrong = sub_model.errs(labels, parts.scores(table.rows.take(rows))[:, number])
            if sub_model.opponent is None:
                labels = np.where(labels == sub_model.favours, labels, -1)
            plane_panel.draw_rows(axes, plane, rows, labels, wrong)

        tally = f"{errors['test_errors'][number]:,} of {errors['test_rows'][number]:,} wrong"
        return plane_panel.plane_panel(
            plane, draw, f"{versus(sub_model.sides, _NAME_WIDTH)}: {tally}"
        )

    legend = plane_panel.class_legend(table, "its error")
    return Chart("The sub-models' boundaries", caption, list(map(panel, drawn)), legend)


def sub_model_losses(parts: LinearParts, errors: pd.DataFrame, losses: np.ndarray) -> Chart:
    drawn, which = _drawn(errors)
    sub_models = [parts.sub_models[number] for number in drawn]
    looks = [class_line(sub_model.favours, sub_model.opponent) for sub_model in sub_models]
    names = [sub_model.name for sub_model in sub_models]

    def draw(axes: Axes) -> None:
        for number, look in zip(drawn, looks, strict=True):
            axes.plot(np.arange(1, len(losses) + 1), losses[:, number], **look)
        axes.set_ylim(bottom=0)

    caption = f"Each binary model's loss on its own training rows.{which}"
    panel = Panel(draw, x_label="epoch", y_label="log loss")
    legend = Legend(dict(zip(names, looks, strict=True)))
    return Chart("The sub-models' losses", caption, [panel], legend)


def _shown_rows(sub_model: SubModel, evaluated: EvaluatedModel, plane: Plane) -> np.ndarray:
    """Each side is sampled by itself, or one class of 26 would be lost among the rest."""
    test = evaluated.split.test
    labels = evaluated.test.labels
    own = labels == sub_model.favours
    sides = (test[own], test[sub_model.concerns(labels) & ~own])
    return np.hstack([rows[plane_panel.shown_positions(plane, rows, _POINTS)] for rows in sides])


def _drawn(errors: pd.DataFrame) -> tuple[list[int], str]:
    """Pick the sub-models to draw, with a sentence if they are not all."""
    if len(errors) <= _MOST_DRAWN:
        return list(errors.index), ""
    which = f" These are the {_MOST_DRAWN} of {len(errors):,} with the most test errors."
    return list(errors.nlargest(_MOST_DRAWN, "test_errors").index), which
