"""The training rows by class, on the most telling pairs of features."""

from trialbook.evaluation.plane import Plane
from trialbook.evaluation.telling import telling_features
from trialbook.plots import plane_panel
from trialbook.plots.sheet import Sheet
from trialbook.tables.split import Split
from trialbook.tables.table import Table

_PAIRS, _POINTS = 4, 1500


def feature_pairs(table: Table, split: Split) -> Sheet:
    telling = telling_features(table, split)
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
    sheet = Sheet(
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
    for axes, plane in zip(sheet.axes, planes, strict=True):
        rows = split.train[plane_panel.shown_positions(plane, split.train, _POINTS)]
        plane_panel.draw_rows(axes, plane, rows, table.labels[rows])
        plane_panel.frame(sheet, axes, plane)
    return sheet
