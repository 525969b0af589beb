"""SHAP contributions: how far each feature moved each row's score."""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap

from trialbook.data.table import Table
from trialbook.inspection.boosted import Contributions
from trialbook.reporting.plots.bars import MOST_BARS, only_first
from trialbook.reporting.plots.chart import Chart
from trialbook.reporting.plots.heatmap import MOST_COLUMNS, heatmap
from trialbook.reporting.plots.lettering import class_name, fitted, shorten
from trialbook.reporting.plots.style import MUTED, SECOND, SMALL, dots
from trialbook.reporting.plots.ticks import name_rows, room_beside
from trialbook.reporting.plots.tiles import Legend, Panel
from trialbook.reporting.wording.phrases import counted

_TITLE = "SHAP contributions"
_MOST_PANELS = 4
_ROW_HEIGHT = 0.28
_LEVEL_WIDTH = 0.75
# The palest end of plasma is left off, since small points in it vanish on white.
_SHADES = ListedColormap(colormaps["plasma"](np.linspace(0, 0.8, 64)), bad=SECOND)
_KEYS = {"high value": 1.0, "low value": 0.0, "category or missing": np.nan}


def shap_picture(found: Contributions, table: Table) -> Chart:
    sizes = np.abs(found.values).mean(axis=0)
    order = np.argsort(-sizes.sum(axis=0), kind="stable")[:MOST_BARS]
    names = [found.names[at] for at in order]
    scope = f"The values are the library's own, for {counted(len(found.rows), 'test row')}."
    scope += only_first(len(found.names), "features")
    if len(found.classes) > _MOST_PANELS:
        caption = f"How far a feature moves a class's score, up or down, on average. {scope}"
        caption += only_first(len(found.classes), "classes", MOST_COLUMNS)
        classes = [table.classes[position] for position in found.classes[:MOST_COLUMNS]]
        return heatmap(
            _TITLE, caption, sizes[:MOST_COLUMNS, order].T, names, classes, "mean |SHAP|"
        )
    caption = f"A point is one row; to the right, the feature raised its score. {scope}"
    if found.levels.keys() & names:
        caption += " A category is marked with its values that lower and raise the score most."
    panels = [_panel(found, table, order, output) for output in range(len(sizes))]
    legend = Legend({label: dots(_SHADES(rank)) for label, rank in _KEYS.items()})
    return Chart(_TITLE, caption, panels, legend)


def shap_table(found: Contributions, table: Table) -> pd.DataFrame:
    """List each row and class. A line's base and contributions sum to the class's score."""
    rows, outputs, _ = found.values.shape
    scored = [table.classes[position] for position in found.classes] or [table.target]
    which = {
        "row": table.row_numbers[found.rows].repeat(outputs),
        "towards_class": np.tile(np.array(scored, object), rows),
        "base": found.base.ravel(),
    }
    values = pd.DataFrame(found.values.reshape(rows * outputs, -1), columns=found.names)
    return pd.concat([pd.DataFrame(which), values], axis=1)


def _panel(found: Contributions, table: Table, order: np.ndarray, output: int) -> Panel:
    names = [found.names[at] for at in order]
    labels = fitted(names)
    places = pd.DataFrame(found.numbers[:, order]).rank(method="dense") - 1
    ranks = (places / places.max().clip(lower=1)).to_numpy()
    heights = np.arange(len(order)) + np.random.default_rng(0).uniform(-0.3, 0.3, ranks.shape)
    reach = 1.05 * np.abs(found.values).max() or 1

    def draw(axes: Axes) -> None:
        axes.axvline(0, color=MUTED, linewidth=0.8, zorder=0)
        values = found.values[:, output, order]
        axes.scatter(values, heights, 7, _SHADES(ranks.ravel()), linewidths=0, alpha=0.85)
        axes.set(xlim=(-reach, reach), ylim=(len(order) - 0.5, -0.5))
        axes.spines["left"].set_visible(False)
        name_rows(axes, labels)
        for place, name in enumerate(names):
            if name in found.levels:
                lowering, raising = found.extremes(name, output)
                for x, level, side in ((-reach, lowering, "left"), (reach, raising, "right")):
                    text = shorten(level, _LEVEL_WIDTH, SMALL)
                    axes.text(x, place, text, size=SMALL, color=MUTED, ha=side, va="center")

    scored = found.classes[output] if found.classes else None
    heading = f"Towards {class_name(table, scored)}"
    label = "change in score" if found.classes else "change, in standard deviations"
    return Panel(draw, len(names) * _ROW_HEIGHT, heading, label, left=room_beside(labels))
