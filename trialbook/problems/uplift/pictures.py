"""The Qini curve, and the observed effect by tenth of the prediction."""

import pandas as pd
from matplotlib.axes import Axes

from trialbook.reporting.plots.chart import Chart
from trialbook.reporting.plots.style import FAINT, MAIN, SECOND, Look, class_colour, dots
from trialbook.reporting.plots.ticks import percentage
from trialbook.reporting.plots.tiles import Legend, Panel

_BY_MODEL: Look = {"color": MAIN}
_BAND: Look = {"color": FAINT, "linewidth": 6}
_AT_RANDOM: Look = {"color": SECOND, "linestyle": "--"}
_OBSERVED = dots(MAIN)
_PREDICTED = dots(class_colour(1), "D", 5)


def qini_picture(curve: pd.DataFrame, target: str, has_prices: bool) -> Chart:
    after_prices = ", after the price" if has_prices else ""
    caption = (
        f"How far {target} improves on average over all test rows{after_prices}, as more of them "
        "get their best treatment, in the model's order. A curve above the straight line means "
        "that it knows who responds most. A fall means that treating further rows does not pay."
    )

    def draw(axes: Axes) -> None:
        axes.fill_between(curve["share"], curve["low"], curve["high"], color=FAINT, linewidth=0)
        axes.plot([0, 1], [0, curve["benefit"].iloc[-1]], **_AT_RANDOM)
        axes.plot(curve["share"], curve["benefit"], **_BY_MODEL)
        axes.xaxis.set_major_formatter(percentage)

    panel = Panel(draw, 2.4, x_label="share treated", y_label="gain for each row")
    keys = {"by the model": _BY_MODEL, "95% band": _BAND, "at random": _AT_RANDOM}
    return Chart("The Qini curve", caption, [panel], Legend(keys))


def tenths_picture(tenths: pd.DataFrame, target: str) -> Chart:
    caption = (
        "The test rows in tenths, from those that it pays most to treat. A bar is the 95% interval "
        "of the effect that a tenth really showed."
    )

    def draw(axes: Axes) -> None:
        axes.axhline(0, color=SECOND, linewidth=1)
        axes.vlines(tenths["tenth"], tenths["low"], tenths["high"], color=MAIN)
        axes.plot(tenths["tenth"], tenths["observed"], **_OBSERVED)
        axes.plot(tenths["tenth"] + 0.25, tenths["predicted"], **_PREDICTED)
        axes.set_xticks(range(1, 11))

    panel = Panel(draw, 2.4, x_label="tenth", y_label=f"effect on {target}")
    keys = {"observed": _OBSERVED, "predicted": _PREDICTED}
    return Chart("The effect by tenth of the prediction", caption, [panel], Legend(keys))
