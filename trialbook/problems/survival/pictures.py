"""Predicted beside observed curves."""

from matplotlib.axes import Axes

from trialbook.problems.survival.risk_groups import RiskGroup
from trialbook.reporting.plots.chart import Chart
from trialbook.reporting.plots.style import INK, Look, class_colour
from trialbook.reporting.plots.ticks import percentage
from trialbook.reporting.plots.tiles import Legend, Panel

_PREDICTED: Look = {"linestyle": "--", "linewidth": 1.2}


def survival_curves(groups: list[RiskGroup], target: str) -> Chart:
    caption = (
        "The test rows are sorted by their predicted duration into groups of one size. A solid "
        "line is the share of a group that really lasted, by Kaplan and Meier, and a dashed one is "
        "what the model predicted. Lines far apart mean that it tells the rows apart."
    )

    def draw(axes: Axes) -> None:
        for place, group in enumerate(groups):
            colour = class_colour(place)
            axes.plot(group.times, group.observed, color=colour, drawstyle="steps-post")
            axes.plot(group.times, group.predicted, color=colour, **_PREDICTED)
        axes.set_xlim(left=0)
        axes.yaxis.set_major_formatter(percentage)

    keys: dict[str, Look] = {
        group.name: {"color": class_colour(place)} for place, group in enumerate(groups)
    }
    keys["predicted"] = {"color": INK} | _PREDICTED
    panel = Panel(draw, 2.6, x_label=target, y_label="still there")
    return Chart("Predicted and observed curves", caption, [panel], Legend(keys))
