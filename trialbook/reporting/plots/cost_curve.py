"""The cost per row at each threshold."""

import pandas as pd
from matplotlib.axes import Axes

from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.reporting.plots.chart import Chart
from trialbook.reporting.plots.lettering import class_name
from trialbook.reporting.plots.style import INK, MAIN, dots
from trialbook.reporting.plots.tiles import Legend, Panel

_CHOSEN = dots(INK, "D", 7)


def cost_curve(evaluated: EvaluatedModel, costs: pd.DataFrame | None) -> Chart | None:
    if costs is None:
        return None
    positive = class_name(evaluated.table, evaluated.test.positive)
    caption = (
        f"What the test rows would cost if {positive} were predicted from each probability. The "
        "two ends are always giving one answer. The model's own threshold was set without these "
        "rows, so it need not be at the very bottom."
    )

    def draw(axes: Axes) -> None:
        threshold = evaluated.model.decision.metrics.get("threshold", 0)
        axes.plot(costs["threshold"], costs["cost"], color=MAIN)
        axes.plot(threshold, evaluated.metrics["test_cost"], **_CHOSEN)
        axes.set_ylim(bottom=min(costs["cost"].min(), 0))

    panel = Panel(draw, x_label=f"threshold for {positive}", y_label="cost per row")
    return Chart("Cost by threshold", caption, [panel], Legend({"its own threshold": _CHOSEN}))
