"""How a regressor's answer moves with its leading columns."""

from collections.abc import Sequence

from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.inspection.partial_dependence import partial_dependence
from trialbook.reporting.plots.chart import Chart, fitted, room_below
from trialbook.reporting.plots.regression import in_units
from trialbook.reporting.plots.style import MAIN, dots

_PANELS = 4


def dependence_picture(evaluated: EvaluatedModel, leading: Sequence[str]) -> Chart | None:
    table = evaluated.table
    usable = {c.name for c in table.features if c.kind != "text" and c.missing < len(table) / 2}
    found = [
        partial_dependence(evaluated, name)
        for name in [each for each in leading if each in usable][:_PANELS]
    ]
    if not found:
        return None
    panel = (2.8, 2.0)
    levels = [
        fitted(each.values, 1.1, 8) if isinstance(each.values, list) else [] for each in found
    ]
    bottom = max(room_below(names, panel[0], 8) if names else 0.25 for names in levels) + 0.2
    caption = (
        f"The mean predicted {table.target} when one column is set to each value and the others "
        "stay as they are. It shows what the model does, not what causes what."
    )
    chart = Chart(
        f"How the answer moves: {evaluated.title}",
        caption,
        panel,
        panels=len(found),
        columns=2,
        left=0.8,
        bottom=bottom,
        gap=(1.0, bottom + 0.3),
    )
    low, high = (extreme(extreme(each.means) for each in found) for extreme in (min, max))
    margin = 0.08 * (high - low) or 0.05 * abs(low) or 1
    for axes, each, names in zip(chart.axes, found, levels, strict=True):
        if names:
            axes.plot(each.means, **dots(MAIN, size=6))
            axes.set_xlim(-0.5, len(names) - 0.5)
            chart.name_columns(axes, names, 8)
        else:
            axes.plot(each.values, each.means, color=MAIN, marker="o", markersize=3)
            if each.values.dtype.kind == "M":
                axes.xaxis.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=5))
                axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
        axes.set_ylim(low - margin, high + margin)
        in_units(axes, "y")
        chart.label(axes, each.column, table.target)
    return chart
