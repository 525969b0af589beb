"""The training rows by their label, on pairs of the leading features."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

from trialbook.data.split import Split
from trialbook.data.table import Table
from trialbook.inspection.plane import Plane
from trialbook.reporting.plots import plane_panel
from trialbook.reporting.plots.chart import Chart
from trialbook.reporting.plots.regression import AMOUNTS
from trialbook.reporting.plots.surface import colour_scale

_PAIRS = 4
_POINTS = 1500


def feature_pairs(table: Table, split: Split, leading: Sequence[str]) -> Chart | None:
    plotted = {column.name for column in table.features if column.kind != "text"}
    if not (names := [name for name in leading if name in plotted][:4]):
        return None
    chosen: list[Any] = sorted(combinations(names, 2), key=lambda pair: names.index(pair[1]))[
        :_PAIRS
    ] or [names]
    planes = [Plane.of(table, split, features) for features in chosen]
    panel = (3.0, 2.4) if len(planes) > 1 else (4.7, 3.2)
    left, bottom = map(max, zip(*(plane_panel.margins(p, panel[0]) for p in planes), strict=True))
    caption = (
        f"{'A sample of the training' if len(split.train) > _POINTS else 'Training'} rows, on "
        "pairs of the columns that matter most. Rows are scattered within a category or a whole "
        "number, outliers are drawn at the edge, and a row with a missing number or a rare "
        "category is left out."
    )
    chart = Chart(
        f"{table.target}, by the leading columns",
        caption,
        panel,
        panels=len(planes),
        columns=2,
        left=left,
        bottom=bottom,
        gap=(left + 0.25, bottom + 0.25),
        keys=plane_panel.class_keys(table),
        right=0.1 if table.classes else 1.15,
    )
    colours = None if table.classes else colour_scale(table.labels)
    for axes, plane in zip(chart.axes, planes, strict=True):
        rows = split.train[plane_panel.shown_positions(plane, split.train, _POINTS)]
        if colours:
            plane_panel.draw_amounts(axes, plane, rows, colours.to_rgba(table.labels[rows]))
        else:
            plane_panel.draw_rows(axes, plane, rows, table.labels[rows])
        plane_panel.frame(chart, axes, plane)
    if colours:
        chart.scale(colours, table.target, format=AMOUNTS)
    return chart
