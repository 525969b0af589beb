"""The decision boundary over two features: of one model, or of several side by side."""

from collections.abc import Mapping

from matplotlib.axes import Axes

from trialbook.evaluation.outcome import Outcome
from trialbook.evaluation.plane import Plane, surface
from trialbook.plots import plane_panel
from trialbook.plots.sheet import Sheet
from trialbook.plots.style import DISTINCT_COLOURS, class_colour

_POINTS, _POINTS_IN_SMALL = 600, 200
_REGIONS = "Regions show the predicted class, deeper where the model is surer."


def decision_boundary(outcome: Outcome, plane: Plane) -> Sheet:
    many = len(outcome.table.classes) > DISTINCT_COLOURS
    panel = (6.0, 5.0) if many else (4.7, 3.6)
    left, bottom = plane_panel.margins(plane, panel[0])
    sheet = Sheet(
        f"Decision boundary: {outcome.family}",
        _caption(outcome, plane, _POINTS),
        panel,
        left=left,
        bottom=bottom,
        keys=plane_panel.class_keys(outcome.table, "misclassified"),
    )
    _draw(sheet.axes[0], outcome, plane, _POINTS, named=many)
    plane_panel.frame(sheet, sheet.axes[0], plane)
    return sheet


def boundaries(rivals: Mapping[str, Outcome], plane: Plane) -> Sheet:
    first = next(iter(rivals.values()))
    columns, panel = 2 if len(rivals) == 4 else 3, (2.6, 2.2)
    sheet = plane_panel.grid_sheet(
        "The families' boundaries",
        _caption(first, plane, _POINTS_IN_SMALL),
        plane,
        panel,
        panels=len(rivals),
        columns=columns,
        keys=plane_panel.class_keys(first.table, "misclassified"),
    )
    for axes, (name, outcome) in zip(sheet.axes, rivals.items(), strict=True):
        _draw(axes, outcome, plane, _POINTS_IN_SMALL)
        sheet.head(axes, f"{name}: {outcome.metrics['test_accuracy']:.1%} of test rows right")
    plane_panel.frame_grid(sheet, plane, columns)
    return sheet


def _caption(outcome: Outcome, plane: Plane, most: int) -> str:
    test = outcome.split.test
    shown = len(plane_panel.shown_positions(plane, test, most))
    others = plane_panel.describe_others(plane, outcome.table)
    return f"{_REGIONS} {others} {plane_panel.describe_rows(plane, test, shown, 'test row')}"


def _draw(axes: Axes, outcome: Outcome, plane: Plane, most: int, named: bool = False) -> None:
    classes, answers, test = outcome.table.classes, outcome.answers, outcome.split.test
    colours = [class_colour(k) for k in range(len(classes))]
    decide = outcome.model.decision.labels
    plane_panel.draw_regions(axes, plane, surface(outcome, plane), decide, colours, classes * named)
    shown = plane_panel.shown_positions(plane, test, most)
    labels = answers.labels[shown]
    plane_panel.draw_rows(axes, plane, test[shown], labels, answers.predicted[shown] != labels)
