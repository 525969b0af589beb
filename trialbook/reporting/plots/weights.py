"""A linear model's signed weights, by class."""

import numpy as np

from trialbook.inspection.sub_models import LinearParts
from trialbook.reporting.plots.bars import MOST_BARS, bars, only_first
from trialbook.reporting.plots.chart import Chart
from trialbook.reporting.plots.heatmap import MOST_COLUMNS, heatmap
from trialbook.reporting.plots.lettering import versus
from trialbook.reporting.plots.style import SECOND, WIDTH, class_colour

_MOST_PANELS = 4
_FOR_CLASSES = "A positive weight speaks for the class named first, a negative one against it."
_FOR_NUMBERS = (
    "A positive weight raises the prediction, by that many of the target's standard deviations."
)


def weights_picture(parts: LinearParts, name: str) -> Chart | None:
    """Draw the largest weights, unless the model has nothing but n-grams."""
    if not len(parts.named):
        return None
    weights = parts.predictor.weights[:, parts.named]
    order = np.argsort(-np.abs(weights).max(axis=0), kind="stable")[:MOST_BARS]
    weights = weights[:, order]
    features = parts.member.preparation.features
    names = [features[at].name for at in parts.named[order]]
    title = f"Weights: {name}"
    caption = _FOR_NUMBERS if parts.predictor.n_classes == 1 else _FOR_CLASSES
    caption += (
        " A number's weight is for one standard deviation; a category's is for having that value."
    )
    caption += only_first(len(parts.named), "features")
    if len(weights) > _MOST_PANELS:
        caption += only_first(len(weights), "sub-models", MOST_COLUMNS)
        columns = [
            sub_model.sides[0] if sub_model.opponent is None else versus(sub_model.sides, 1.1)
            for sub_model in parts.sub_models[:MOST_COLUMNS]
        ]
        return heatmap(title, caption, weights[:MOST_COLUMNS].T, names, columns, "weight")
    limits = (min(weights.min(), 0), max(weights.max(), 0) or 1)
    panels = []
    for sub_model, own in zip(parts.sub_models, weights, strict=True):
        against = SECOND if sub_model.opponent is None else class_colour(sub_model.opponent)
        colours = np.where(own > 0, class_colour(sub_model.favours), against).tolist()
        figures = [f"{weight:+z.2f}" for weight in own]
        heading = versus(sub_model.sides, WIDTH - 0.2)
        panels.append(bars(names, own, figures, colours=colours, limits=limits, heading=heading))
    return Chart(title, caption, panels)
