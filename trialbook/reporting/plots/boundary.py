"""The decision boundary over two features: of one model, or of several side by side."""

from collections.abc import Sequence

from matplotlib.axes import Axes

from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.inspection.plane import Plane, surface
from trialbook.reporting.plots import plane_panel
from trialbook.reporting.plots.chart import Chart
from trialbook.reporting.plots.style import DISTINCT_COLOURS, class_colour
from trialbook.reporting.plots.tiles import Panel

_POINTS = 300


def boundaries(title: str, models: Sequence[EvaluatedModel], plane: Plane | None) -> Chart | None:
    """Draw a panel for each model. A table of nothing but text has no plane."""
    if plane is None:
        return None
    table = models[0].table
    panels = [_panel(evaluated, plane) for evaluated in models]
    caption = (
        "Regions show the predicted class, deeper where the model is surer. "
        f"{plane_panel.describe_others(plane, table)} "
        f"{plane_panel.describe_rows(plane, models[0].split.test, _POINTS)}"
    )
    return Chart(title, caption, panels, plane_panel.class_legend(table, "misclassified"))


def _panel(evaluated: EvaluatedModel, plane: Plane) -> Panel:
    classes = evaluated.table.classes
    colours = [class_colour(position) for position in range(len(classes))]
    names = classes if len(classes) > DISTINCT_COLOURS else ()
    probabilities = surface(evaluated, plane)
    decide = evaluated.model.decision.labels
    drawn = plane_panel.shown_positions(plane, evaluated.split.test, _POINTS)
    rows = evaluated.split.test[drawn]
    test = evaluated.test.take(drawn)

    def draw(axes: Axes) -> None:
        plane_panel.draw_regions(axes, plane, probabilities, decide, colours, names)
        plane_panel.draw_rows(axes, plane, rows, test.labels, test.predicted != test.labels)

    heading = plane_panel.family_and_score(evaluated)
    return plane_panel.plane_panel(plane, draw, heading)
