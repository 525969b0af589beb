"""The decision boundary over two features: of one model, or of several side by side."""

from collections.abc import Mapping

from matplotlib.axes import Axes

from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.inspection.plane import Plane, surface
from trialbook.reporting.plots import plane_panel
from trialbook.reporting.plots.chart import Chart
from trialbook.reporting.plots.style import DISTINCT_COLOURS, class_colour

_POINTS = 600
_POINTS_IN_SMALL = 200
_REGIONS = "Regions show the predicted class, deeper where the model is surer."


def decision_boundary(evaluated: EvaluatedModel, plane: Plane) -> Chart:
    many = len(evaluated.table.classes) > DISTINCT_COLOURS
    panel = (6.0, 5.0) if many else (4.7, 3.6)
    left, bottom = plane_panel.margins(plane, panel[0])
    chart = Chart(
        f"Decision boundary: {evaluated.title}",
        _caption(evaluated, plane, _POINTS),
        panel,
        left=left,
        bottom=bottom,
        keys=plane_panel.class_keys(evaluated.table, "misclassified"),
    )
    _draw(chart.axes[0], evaluated, plane, _POINTS, named=many)
    plane_panel.frame(chart, chart.axes[0], plane)
    return chart


def boundaries(rivals: Mapping[str, EvaluatedModel], plane: Plane) -> Chart:
    first = next(iter(rivals.values()))
    columns = 2 if len(rivals) == 4 else 3
    panel = (2.6, 2.2)
    chart = plane_panel.grid_chart(
        "The families' boundaries",
        _caption(first, plane, _POINTS_IN_SMALL),
        plane,
        panel,
        panels=len(rivals),
        columns=columns,
        keys=plane_panel.class_keys(first.table, "misclassified"),
    )
    for axes, (name, evaluated) in zip(chart.axes, rivals.items(), strict=True):
        _draw(axes, evaluated, plane, _POINTS_IN_SMALL)
        chart.head(axes, f"{name}: {evaluated.metrics['test_accuracy']:.1%} of test rows right")
    plane_panel.frame_grid(chart, plane, columns)
    return chart


def _caption(evaluated: EvaluatedModel, plane: Plane, most: int) -> str:
    test = evaluated.split.test
    shown = len(plane_panel.shown_positions(plane, test, most))
    others = plane_panel.describe_others(plane, evaluated.table)
    return f"{_REGIONS} {others} {plane_panel.describe_rows(plane, test, shown, 'test row')}"


def _draw(
    axes: Axes, evaluated: EvaluatedModel, plane: Plane, most: int, named: bool = False
) -> None:
    classes = evaluated.table.classes
    answers = evaluated.test
    test = evaluated.split.test
    colours = [class_colour(k) for k in range(len(classes))]
    decide = evaluated.model.decision.labels
    plane_panel.draw_regions(
        axes, plane, surface(evaluated, plane), decide, colours, classes * named
    )
    shown = plane_panel.shown_positions(plane, test, most)
    labels = answers.labels[shown]
    plane_panel.draw_rows(axes, plane, test[shown], labels, answers.predicted[shown] != labels)
