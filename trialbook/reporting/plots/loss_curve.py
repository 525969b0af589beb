"""The loss of a model that is fitted in steps."""

import numpy as np
from matplotlib.axes import Axes

from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.reporting.plots.chart import Chart
from trialbook.reporting.plots.style import MAIN, SECOND, Look
from trialbook.reporting.plots.tiles import Legend, Panel

_TRAINING: Look = {"color": SECOND, "linestyle": "--", "zorder": 3}
_TEST: Look = {"color": MAIN}


def loss_curve(evaluated: EvaluatedModel, step: str) -> Chart | None:
    """Draw the loss by `step`, unless the model was fitted in one."""
    kind = "objective" if "eval_objective" in evaluated.curves else "loss"
    if len(evaluated.curves[f"train_{kind}"]) < 2:
        return None

    def draw(axes: Axes) -> None:
        for name, look in ((f"train_{kind}", _TRAINING), (f"eval_{kind}", _TEST)):
            curve = evaluated.curves[name]
            axes.plot(np.array(list(curve)) + 1, list(curve.values()), **look)
        axes.set_ylim(bottom=0)
        axes.locator_params(axis="x", integer=True)

    caption = (
        "The test rows are only watched: they steer nothing. A test loss that climbs while the "
        "training loss falls is overfitting."
    )
    unit = evaluated.task.loss.title if kind == "loss" else "the loss that it is fitted to"
    panel = Panel(draw, x_label=step, y_label=unit)
    legend = Legend({"training rows": _TRAINING, "test rows": _TEST})
    return Chart(f"Loss by {step}: {evaluated.title}", caption, [panel], legend)
