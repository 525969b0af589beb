"""A linear model's signed weights, by class."""

import numpy as np

from trialbook.inspection.sub_models import LinearParts
from trialbook.reporting.plots.bars import MOST_BARS, ROW_HEIGHT, draw_bars
from trialbook.reporting.plots.chart import Chart, fitted, room_beside
from trialbook.reporting.plots.heatmap import MOST_COLUMNS, heatmap
from trialbook.reporting.plots.lettering import versus
from trialbook.reporting.plots.style import SECOND, class_colour

_MOST_PANELS = 4


def weights_picture(parts: LinearParts, name: str) -> Chart | None:
    """None for a model of nothing but n-grams."""
    if not len(parts.named):
        return None
    weights = parts.predictor.weights[:, parts.named]
    features = parts.member.preparation.features
    names = [features[at].name for at in parts.named]
    order = np.argsort(-np.abs(weights).max(axis=0), kind="stable")[:MOST_BARS]
    title = f"Weights: {name}"
    caption = "A positive weight speaks for the class named first, a negative one against it."
    if parts.predictor.n_classes == 1:
        caption = (
            "A positive weight raises the prediction, by that many of the target's standard "
            "deviations."
        )
    caption += (
        " A number's weight is for one standard deviation; a category's is for having that value."
    )
    if len(order) < len(names):
        caption += f" These are the largest {len(order)} of {len(names):,} features."
    weights = weights[:, order]
    names = fitted([names[i] for i in order])
    if len(weights) > _MOST_PANELS:
        if len(weights) > MOST_COLUMNS:
            caption += f" The first {MOST_COLUMNS} of {len(weights):,} sub-models are drawn."
        columns = [
            versus(each.sides[: 1 if each.opponent is None else 2], 1.5)
            for each in parts.sub_models
        ]
        shown = slice(MOST_COLUMNS)
        return heatmap(title, caption, weights[shown].T, names, columns[shown], "weight")
    panel = (3.8 if len(weights) == 1 else 1.9, max(len(names) * ROW_HEIGHT, 0.6))
    chart = Chart(
        title,
        caption,
        panel,
        panels=len(weights),
        columns=_MOST_PANELS,
        left=room_beside(names),
        bottom=0.2,
        headed=True,
    )
    reach = 1.05 * np.abs(weights).max() or 1
    for axes, each, own in zip(chart.axes, parts.sub_models, weights, strict=True):
        against = SECOND if each.opponent is None else class_colour(each.opponent)
        draw_bars(axes, own, [class_colour(each.favours) if w > 0 else against for w in own])
        axes.set(xlim=(-reach, reach), yticks=[])
        chart.head(axes, versus(each.sides, panel[0]))
    chart.name_rows(chart.axes[0], names)
    return chart
