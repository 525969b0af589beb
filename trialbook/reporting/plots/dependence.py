"""How a model's prediction moves with each of its leading columns."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from trialbook.data.rows import as_floats
from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.inspection.partial_dependence import Dependence
from trialbook.reporting.plots.bars import ROW_HEIGHT
from trialbook.reporting.plots.chart import Chart
from trialbook.reporting.plots.lettering import class_name, fitted
from trialbook.reporting.plots.style import FAINT, MAIN, Look, class_colour, class_marker
from trialbook.reporting.plots.ticks import date_ticks, name_rows, percentage, room_beside
from trialbook.reporting.plots.tiles import Legend, Panel

_MOST_CLASSES = 5


def dependence_picture(evaluated: EvaluatedModel, found: Sequence[Dependence]) -> Chart | None:
    """Draw a panel for each column, all on one scale."""
    if not found:
        return None
    table = evaluated.table
    outputs = _drawn_outputs(evaluated, found)
    looks: dict[int, Look] = {0: {"color": MAIN, "marker": "o"}}
    if table.classes or len(outputs) > 1:
        looks = {k: {"color": class_colour(k), "marker": class_marker(k)} for k in outputs}
    if table.classes:
        names = [class_name(table, k) for k in outputs]
        unit = f"chance of {names[0] if len(names) == 1 else 'each class'}"
    else:
        names = [evaluated.task.output_names(table.target)[k] for k in outputs]
        unit = f"predicted {names[0] if len(names) == 1 else 'effect'}"
    legend = Legend(dict(zip(names, looks.values(), strict=True))) if len(names) > 1 else None
    caption = (
        f"The mean {unit} when one column is set to each value and the others stay as they are. "
        "It shows what the model does, not what causes what."
    )
    if len(table.classes) > _MOST_CLASSES:
        caption += f" These are the {_MOST_CLASSES} classes whose chances move most."
    means = np.vstack([dependence.means[:, outputs] for dependence in found])
    margin = 0.08 * np.ptp(means) or 0.01
    limits = (means.min() - margin, means.max() + margin)
    panels = []
    for dependence in found:
        make = _levels_panel if dependence.is_category else _curve_panel
        panels.append(make(dependence, looks, limits, unit, bool(table.classes)))
    return Chart("How the prediction moves with each column", caption, panels, legend)


def _drawn_outputs(evaluated: EvaluatedModel, found: Sequence[Dependence]) -> list[int]:
    if evaluated.task.main_output is not None:
        return [evaluated.task.main_output]
    movement = np.max([np.ptp(dependence.means, axis=0) for dependence in found], axis=0)
    return sorted(np.argsort(-movement, kind="stable")[:_MOST_CLASSES].tolist())


def _curve_panel(
    found: Dependence, looks: dict[int, Look], limits: tuple[float, float], unit: str, shares: bool
) -> Panel:
    places = as_floats(found.values)

    def draw(axes: Axes) -> None:
        for output, look in looks.items():
            axes.plot(places, found.means[:, output], markersize=3.5, **look)
        axes.set_ylim(limits)
        if found.values.dtype.kind == "M":
            date_ticks(axes.xaxis, *axes.get_xlim())
        elif not (places % 1).any():
            axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10], integer=True))
        if shares:
            axes.yaxis.set_major_formatter(percentage)

    return Panel(draw, 1.7, found.column, y_label=unit)


def _levels_panel(
    found: Dependence, looks: dict[int, Look], limits: tuple[float, float], unit: str, shares: bool
) -> Panel:
    names = fitted(found.values, 1.2)
    places = range(len(names))

    def draw(axes: Axes) -> None:
        axes.hlines(places, *limits, color=FAINT, linewidth=0.6, zorder=1)
        for output, look in looks.items():
            axes.plot(found.means[:, output], places, linestyle="none", markersize=6, **look)
        axes.set(xlim=limits, ylim=(len(names) - 0.5, -0.5))
        name_rows(axes, names)
        if shares:
            axes.xaxis.set_major_formatter(percentage)

    height = max(len(names) * ROW_HEIGHT, 0.9)
    return Panel(draw, height, found.column, x_label=unit, left=room_beside(names))
