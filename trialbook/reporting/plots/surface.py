"""A regressor's prediction over two features: of one model, or of several side by side."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize

from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.inspection.plane import Plane, surface
from trialbook.reporting.plots import plane_panel
from trialbook.reporting.plots.chart import Chart
from trialbook.reporting.plots.style import SEQUENTIAL
from trialbook.reporting.plots.tiles import ColourScale, Panel

_POINTS = 200


def surfaces(title: str, models: Sequence[EvaluatedModel], plane: Plane | None) -> Chart | None:
    """Draw a panel for each model. One feature makes no surface: partial dependence shows it."""
    if plane is None or len(plane.features) < 2:
        return None
    table = models[0].table
    caption = (
        f"The tint is the predicted {table.target}, and a point's colour its true one, so a point "
        f"that stands out is mispredicted. {plane_panel.describe_others(plane, table)} "
        f"{plane_panel.describe_rows(plane, models[0].split.test, _POINTS)}"
    )
    colours = colour_scale(table.labels)
    panels = [_panel(evaluated, plane, colours) for evaluated in models]
    return Chart(title, caption, panels, ColourScale(colours, table.target))


def colour_scale(values: np.ndarray) -> ScalarMappable:
    """Span all but the most extreme values, which would leave the rest one colour."""
    low, high = np.percentile(values, [2, 98])
    if high == low:
        return ScalarMappable(Normalize(values.min(), values.max()), SEQUENTIAL)
    return ScalarMappable(Normalize(low, high), SEQUENTIAL)


def _panel(evaluated: EvaluatedModel, plane: Plane, colours: ScalarMappable) -> Panel:
    test = evaluated.split.test
    rows = test[plane_panel.shown_positions(plane, test, _POINTS)]

    def draw(axes: Axes) -> None:
        pixels = colours.to_rgba(surface(evaluated, plane)[..., 0], bytes=True)
        has_cells = plane.x.discrete or plane.y.discrete
        plane_panel.fill(axes, plane, pixels, "nearest" if has_cells else "bilinear")
        plane_panel.draw_amounts(axes, plane, rows, colours.to_rgba(evaluated.table.labels[rows]))

    heading = plane_panel.family_and_score(evaluated)
    return plane_panel.plane_panel(plane, draw, heading)
