"""The binary models inside a one-vs-rest or one-vs-one model: their boundaries and losses."""

import numpy as np
import pandas as pd
from scipy.special import expit

from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.inspection.plane import Plane
from trialbook.inspection.sub_models import LinearParts, SubModel
from trialbook.reporting.plots import plane_panel
from trialbook.reporting.plots.chart import Chart
from trialbook.reporting.plots.lettering import versus
from trialbook.reporting.plots.style import SECOND, class_colour, class_line, key

_MOST_DRAWN = 30
_GRID_ROWS = 1600
_POINTS = 60


def sub_model_boundaries(
    evaluated: EvaluatedModel, parts: LinearParts, errors: pd.DataFrame, plane: Plane
) -> Chart:
    table = evaluated.table
    drawn, which = _drawn(errors)
    columns, panel = (3, (2.5, 2.1)) if len(drawn) <= 9 else (5, (1.75, 1.3))
    keys = plane_panel.class_keys(table, "its error")
    grey = "; grey stands for the rest" * (parts.sub_models[0].opponent is None)
    chart = plane_panel.grid_chart(
        f"Sub-models' boundaries: {evaluated.title}",
        f"Each binary model on its own task, with up to {_POINTS} test rows of each side{grey}. "
        "Where there is no line, it gives one answer all over this plane. "
        f"{plane_panel.describe_others(plane, table)}{which}",
        plane,
        panel,
        panels=len(drawn),
        columns=columns,
        keys=keys if len(drawn) <= 9 else keys[:1],
    )
    favoured = expit(
        plane.surface(parts.scores, evaluated.model.columns, table, evaluated.split, _GRID_ROWS)
    )
    for axes, number in zip(chart.axes, drawn, strict=True):
        each = parts.sub_models[number]
        chance = favoured[..., number]
        against = SECOND if each.opponent is None else class_colour(each.opponent)
        both = np.dstack([1 - chance, chance])
        colours = [against, class_colour(each.favours)]
        plane_panel.draw_regions(axes, plane, both, lambda p: p.argmax(axis=1), colours)
        if len(rows := _shown_rows(each, evaluated, plane)):
            labels = table.labels[rows]
            wrong = each.errs(labels, parts.scores(table.rows.take(rows))[:, number])
            if each.opponent is None:
                labels = np.where(labels == each.favours, labels, -1)
            plane_panel.draw_rows(axes, plane, rows, labels, wrong, rest=SECOND)
        tally = "{:,}/{:,} wrong".format(*errors.loc[number, ["test_errors", "test_rows"]])
        chart.head(axes, versus(each.sides, panel[0]))
        box = {"facecolor": "white", "linewidth": 0, "pad": 1.5, "alpha": 0.85}
        axes.text(0.03, 0.97, tally, size=8, va="top", bbox=box, transform=axes.transAxes)
    plane_panel.frame_grid(chart, plane, columns)
    return chart


def sub_model_losses(parts: LinearParts, errors: pd.DataFrame, losses: np.ndarray) -> Chart:
    drawn, which = _drawn(errors)
    looks = {
        n: class_line(parts.sub_models[n].favours, parts.sub_models[n].opponent) for n in drawn
    }
    chart = Chart(
        f"Sub-models' losses: {parts.member.family}",
        f"Each binary model's loss on its own training rows.{which}",
        keys=[key(versus(parts.sub_models[n].sides, 1.9), **look) for n, look in looks.items()],
    )
    (axes,) = chart.axes
    for number, look in looks.items():
        axes.plot(np.arange(1, len(losses) + 1), losses[:, number], **look)
    axes.set_ylim(bottom=0)
    chart.label(axes, "epoch", "log loss")
    return chart


def _shown_rows(sub_model: SubModel, evaluated: EvaluatedModel, plane: Plane) -> np.ndarray:
    """Each side is sampled by itself, or one class of 26 would be lost among the rest."""
    test = evaluated.split.test
    labels = evaluated.test.labels
    own = labels == sub_model.favours
    sides = (test[own], test[sub_model.concerns(labels) & ~own])
    return np.hstack([rows[plane_panel.shown_positions(plane, rows, _POINTS)] for rows in sides])


def _drawn(errors: pd.DataFrame) -> tuple[list[int], str]:
    """The sub-models to draw, and a sentence if they are not all."""
    if len(errors) <= _MOST_DRAWN:
        return list(errors.index), ""
    which = f" These are the {_MOST_DRAWN} of {len(errors):,} with the most test errors."
    return list(errors.nlargest(_MOST_DRAWN, "test_errors").index), which
