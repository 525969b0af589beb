"""The training rows by class, on the most telling pairs of features."""

from trialbook.data.split import Split
from trialbook.data.table import Table
from trialbook.inspection.feature_ranking import rank_features
from trialbook.inspection.plane import Plane
from trialbook.reporting.plots import plane_panel
from trialbook.reporting.plots.chart import Chart

_PAIRS, _POINTS = 4, 1500


def feature_pairs(table: Table, split: Split) -> Chart:
    telling = rank_features(table, split)
    chosen: list[tuple[str, ...]] = [*telling.pairs[:_PAIRS]] or [tuple(telling.features)]
    planes = [Plane.of(table, split, features) for features in chosen]
    panel = (3.0, 2.4) if len(planes) > 1 else (4.7, 3.2)
    left, bottom = map(max, zip(*(plane_panel.margins(p, panel[0]) for p in planes), strict=True))
    caption = (
        f"{'A sample of the training' if len(split.train) > _POINTS else 'Training'} rows, the "
        "most telling pair first. Rows are scattered within a category or a whole number, outliers "
        "are drawn at the edge, and a row with a missing number or a rare category is left "
        "out."
    )
    chart = Chart(
        f"The features that tell most about {table.target}",
        caption,
        panel,
        panels=len(planes),
        columns=2,
        left=left,
        bottom=bottom,
        gap=(left + 0.25, bottom + 0.25),
        keys=plane_panel.class_keys(table),
    )
    for axes, plane in zip(chart.axes, planes, strict=True):
        rows = split.train[plane_panel.shown_positions(plane, split.train, _POINTS)]
        plane_panel.draw_rows(axes, plane, rows, table.labels[rows])
        plane_panel.frame(chart, axes, plane)
    return chart
