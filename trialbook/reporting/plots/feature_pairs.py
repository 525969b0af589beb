"""The training rows by their label, on pairs of the leading features."""

from collections.abc import Sequence
from itertools import combinations

from matplotlib.axes import Axes

from trialbook.data.split import Split
from trialbook.data.table import Table
from trialbook.inspection.plane import Plane
from trialbook.reporting.plots import plane_panel
from trialbook.reporting.plots.chart import Chart
from trialbook.reporting.plots.surface import colour_scale
from trialbook.reporting.plots.tiles import ColourScale, Panel, Tile

_COLUMNS = 3
_POINTS = 1000


def feature_pairs(table: Table, split: Split, leading: Sequence[str]) -> Chart | None:
    plotted = {column.name for column in table.features if column.kind != "text"}
    names = [name for name in leading if name in plotted][:_COLUMNS]
    if not names:
        return None
    pairs = combinations(names, min(len(names), 2))
    panels = [_panel(table, split, Plane.of(table, split, pair)) for pair in pairs]
    which = "A sample of the training rows" if len(split.train) > _POINTS else "The training rows"
    caption = (
        f"{which}, on pairs of the columns that matter most. Rows are scattered within a category "
        "or a whole number, outliers are drawn at the edge, and a row with a missing number or a "
        "rare category is left out."
    )
    key: Tile = plane_panel.class_legend(table)
    if not table.classes:
        key = ColourScale(colour_scale(table.labels), table.target)
    return Chart(f"{table.target}, by the leading columns", caption, panels, key)


def _panel(table: Table, split: Split, plane: Plane) -> Panel:
    rows = split.train[plane_panel.shown_positions(plane, split.train, _POINTS)]
    labels = table.labels[rows]

    def draw(axes: Axes) -> None:
        if table.classes:
            plane_panel.draw_rows(axes, plane, rows, labels)
        else:
            plane_panel.draw_amounts(axes, plane, rows, colour_scale(table.labels).to_rgba(labels))

    return plane_panel.plane_panel(plane, draw)
