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
    if len(evaluated.curves["train_loss"]) < 2:
        return None

    def draw(axes: Axes) -> None:
        for name, look in (("train_loss", _TRAINING), ("eval_loss", _TEST)):
            curve = evaluated.curves[name]
            axes.plot(np.array(list(curve)) + 1, list(curve.values()), **look)
        axes.set_ylim(bottom=0)
        axes.locator_params(axis="x", integer=True)

    caption = (
        "The test rows are only watched: they steer nothing. A test loss that climbs while the "
        "training loss falls is overfitting."
    )
    panel = Panel(draw, x_label=step, y_label=_loss_name(evaluated))
    legend = Legend({"training rows": _TRAINING, "test rows": _TEST})
    return Chart(f"Loss by {step}: {evaluated.title}", caption, [panel], legend)


def _loss_name(evaluated: EvaluatedModel) -> str:
    losses = evaluated.fit.sub_model_losses if evaluated.fit else None
    if losses is not None and losses.shape[1] > 1:
        return "sub-models' mean log loss"
    if evaluated.model.members[0].target.loss_unit is None:
        return f"{evaluated.task.loss.title} of the scaled logarithm"
    return evaluated.task.loss.title
