"""SHAP contributions: how far each feature moved each row's score."""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap

from trialbook.data.table import Table
from trialbook.inspection.boosted import Contributions
from trialbook.reporting.plots.chart import Chart, fitted, room_beside
from trialbook.reporting.plots.heatmap import MOST_COLUMNS, heatmap
from trialbook.reporting.plots.lettering import class_name, counted, shorten
from trialbook.reporting.plots.style import MUTED, SECOND, dots, key

_TITLE = "SHAP contributions"
_MOST_FEATURES = 20
_MOST_PANELS = 4
# The palest end of plasma is left off, since small points in it vanish on white.
_SHADES = ListedColormap(colormaps["plasma"](np.linspace(0, 0.8, 64)), bad=SECOND)


def shap_picture(found: Contributions, table: Table) -> Chart:
    sizes = np.abs(found.values).mean(axis=0)
    order = np.argsort(-sizes.sum(axis=0), kind="stable")[:_MOST_FEATURES]
    names = fitted([found.names[i] for i in order])
    classes = [table.classes[k] for k in found.classes] or [table.target]
    scope = f"The library's own SHAP values, for {counted(len(found.rows), 'test row')}"
    if len(order) < len(found.names):
        scope += f" and the first {len(order)} of {len(found.names):,} features"
    if len(classes) > _MOST_PANELS:
        caption = f"How far a feature moves a class's score, up or down, on average: {scope}."
        if len(classes) > MOST_COLUMNS:
            caption += f" The first {MOST_COLUMNS} of {len(classes):,} classes are drawn."
        shown = sizes[:MOST_COLUMNS, order].T
        return heatmap(_TITLE, caption, shown, names, classes[:MOST_COLUMNS], "mean |SHAP|")
    keys = {"high value": 1.0, "low value": 0.0, "category or missing": np.nan}
    chart = Chart(
        _TITLE,
        f"A point is one row; to the right, the feature raised its score. {scope}."
        + " A category is marked with its values that lower and raise the score most."
        * any(found.names[i] in found.levels for i in order),
        (4.6 if len(classes) == 1 else 2.0, max(0.3 * len(names), 0.8)),
        panels=len(classes),
        columns=_MOST_PANELS,
        left=room_beside(names),
        headed=True,
        keys=[key(label, **dots(_SHADES(rank))) for label, rank in keys.items()],
    )
    places = pd.DataFrame(found.numbers[:, order]).rank(method="dense") - 1
    ranks = (places / places.max().clip(lower=1)).to_numpy()
    heights = np.arange(len(order)) + np.random.default_rng(0).uniform(-0.3, 0.3, ranks.shape)
    reach = 1.05 * np.abs(found.values).max() or 1
    for output, (axes, scored) in enumerate(
        zip(chart.axes, [*found.classes, None][: len(chart.axes)], strict=True)
    ):
        axes.axvline(0, color=MUTED, linewidth=0.8, zorder=0)
        values = found.values[:, output, order]
        axes.scatter(values, heights, 9, _SHADES(ranks.ravel()), linewidths=0, alpha=0.85)
        axes.set(xlim=(-reach, reach), ylim=(len(order) - 0.5, -0.5), yticks=[])
        axes.spines["left"].set_visible(False)
        for place, name in enumerate(found.names[i] for i in order):
            if name in found.levels:
                _name_extremes(axes, place, found.extremes(name, output), chart.panel[0] / 3)
        chart.head(axes, f"towards {class_name(table, scored)}")
        chart.label(axes, "change in score" if found.classes else "change, in standard deviations")
    chart.name_rows(chart.axes[0], names)
    return chart


def _name_extremes(axes: Axes, place: int, levels: tuple[str, str], inches: float) -> None:
    for level, x, side in zip(levels, axes.get_xlim(), ("left", "right"), strict=True):
        axes.text(x, place, shorten(level, inches, 7.5), size=7.5, ha=side, va="center")


def shap_table(found: Contributions, table: Table) -> pd.DataFrame:
    """A line for each row and class; its base and contributions sum to the class's score."""
    rows, outputs, _ = found.values.shape
    which = {
        "row": table.row_numbers[found.rows].repeat(outputs),
        "towards_class": ([table.classes[k] for k in found.classes] or [table.target]) * rows,
        "base": found.base.ravel(),
    }
    values = pd.DataFrame(found.values.reshape(rows * outputs, -1), columns=found.names)
    return pd.concat([pd.DataFrame(which), values], axis=1)
