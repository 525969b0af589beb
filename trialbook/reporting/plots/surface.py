"""A regressor's prediction over two features: of one model, or of several side by side."""

from collections.abc import Mapping

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize

from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.inspection.plane import Plane, surface
from trialbook.reporting.plots import plane_panel
from trialbook.reporting.plots.chart import Chart
from trialbook.reporting.plots.regression import AMOUNTS
from trialbook.reporting.plots.style import SEQUENTIAL
from trialbook.rounding import shown

_POINTS = 400
_POINTS_IN_SMALL = 100


def prediction_surfaces(models: Mapping[str, EvaluatedModel], plane: Plane) -> Chart | None:
    """None for a single feature, which the partial dependence shows."""
    if len(plane.features) < 2:
        return None
    (name, first) = next(iter(models.items()))
    alone = len(models) == 1
    table = first.table
    test = first.split.test
    columns = 1 if alone else 3
    rows = test[plane_panel.shown_positions(plane, test, _POINTS if alone else _POINTS_IN_SMALL)]
    caption = (
        f"The tint is the predicted {table.target}, and a point's colour its true one, so a point "
        f"that stands out is mispredicted. {plane_panel.describe_others(plane, table)} "
        f"{plane_panel.describe_rows(plane, test, len(rows), 'test row')}"
    )
    title = f"Prediction surface: {name}" if alone else "The families' predictions"
    chart = plane_panel.grid_chart(
        title,
        caption,
        plane,
        (4.2, 3.4) if alone else (2.4, 2.1),
        len(models),
        columns,
        [],
        right=1.15,
    )
    colours = colour_scale(table.labels)
    for axes, (name, evaluated) in zip(chart.axes, models.items(), strict=True):
        extent = (plane.x.low, plane.x.high, plane.y.low, plane.y.high)
        smooth = "nearest" if plane.x.discrete or plane.y.discrete else "bilinear"
        pixels = colours.to_rgba(surface(evaluated, plane)[..., 0], bytes=True)
        axes.imshow(pixels, origin="lower", extent=extent, aspect="auto", interpolation=smooth)
        plane_panel.draw_amounts(axes, plane, rows, colours.to_rgba(table.labels[rows]))
        chart.head(
            axes,
            "" if alone else f"{name}: typically off by {shown(evaluated.metrics['test_mae'], 3)}",
        )
    plane_panel.frame_grid(chart, plane, columns)
    chart.scale(colours, table.target, format=AMOUNTS)
    return chart


def colour_scale(values: np.ndarray) -> ScalarMappable:
    low, high = np.percentile(values, [2, 98])
    return ScalarMappable(
        Normalize(*((low, high) if high > low else (values.min(), values.max()))), SEQUENTIAL
    )
