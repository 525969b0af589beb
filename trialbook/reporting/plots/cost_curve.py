"""The cost per row at each threshold."""

import pandas as pd

from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.reporting.plots.chart import Chart
from trialbook.reporting.plots.lettering import class_name
from trialbook.reporting.plots.style import INK, MAIN, dots, key
from trialbook.tasks.classification.decision import ClassDecision


def cost_curve(evaluated: EvaluatedModel, costs: pd.DataFrame) -> Chart:
    decision = evaluated.model.decision
    assert isinstance(decision, ClassDecision)
    caption = (
        "What the test rows would cost if the class were predicted from each probability. The two "
        "ends are always giving one answer. The model's own threshold was set without these rows, "
        "so it need not be at the very bottom."
    )
    chosen = dots(INK, "D", 7)
    chart = Chart(
        f"Cost by threshold: {evaluated.title}",
        caption,
        (4.0, 2.6),
        keys=[key("its own", **chosen)],
    )
    (axes,) = chart.axes
    axes.plot(costs["threshold"], costs["cost"], color=MAIN)
    axes.plot(decision.threshold or 0, evaluated.metrics["test_cost"], **chosen)
    axes.set_ylim(bottom=min(costs["cost"].min(), 0))
    chart.label(
        axes, f"threshold for {class_name(evaluated.table, decision.positive or 0)}", "cost per row"
    )
    return chart
