"""The loss of a model that is fitted in steps."""

import numpy as np

from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.reporting.plots.chart import Chart
from trialbook.reporting.plots.style import MAIN, SECOND, Look, key

_LOOKS: dict[str, tuple[str, Look]] = {
    "train_loss": ("training rows", {"color": SECOND, "linestyle": "--", "zorder": 3}),
    "eval_loss": ("test rows", {"color": MAIN}),
}


def loss_curve(evaluated: EvaluatedModel, step: str) -> Chart | None:
    """None for a model that was fitted in one step."""
    if len(evaluated.curves["train_loss"]) < 2:
        return None
    chart = Chart(
        f"Loss by {step}: {evaluated.title}",
        "The test rows are only watched: they steer nothing. A test loss that climbs while the "
        "training loss falls is overfitting.",
        keys=[key(label, **look) for label, look in _LOOKS.values()],
    )
    (axes,) = chart.axes
    for name, (_, look) in _LOOKS.items():
        curve = evaluated.curves[name]
        axes.plot(np.array(list(curve)) + 1, list(curve.values()), **look)
    axes.set_ylim(bottom=0)
    axes.locator_params(axis="x", integer=True)
    losses = evaluated.fit.sub_model_losses if evaluated.fit else None
    title = evaluated.task.loss.title
    if evaluated.model.members[0].target.loss_unit is None:
        title += " of the z-scored logarithm"
    several = losses is not None and losses.shape[1] > 1
    chart.label(axes, step, "mean of the sub-models' log losses" if several else title)
    return chart
