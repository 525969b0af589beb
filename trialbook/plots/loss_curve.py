"""The loss of a model that is fitted in steps."""

import numpy as np

from trialbook.evaluation.outcome import Outcome
from trialbook.plots.sheet import Sheet
from trialbook.plots.style import MAIN, SECOND, Look, key

_LOOKS: dict[str, tuple[str, Look]] = {
    "train_loss": ("training rows", {"color": SECOND, "linestyle": "--", "zorder": 3}),
    "eval_loss": ("test rows", {"color": MAIN}),
}


def loss_curve(outcome: Outcome, step: str) -> Sheet | None:
    """None for a model that was fitted in one step."""
    if len(outcome.curves["train_loss"]) < 2:
        return None
    sheet = Sheet(
        f"Loss by {step}: {outcome.family}",
        "The test rows are only watched: they steer nothing. A test loss that climbs while the "
        "training loss falls is overfitting.",
        keys=[key(label, **look) for label, look in _LOOKS.values()],
    )
    (axes,) = sheet.axes
    for name, (_, look) in _LOOKS.items():
        curve = outcome.curves[name]
        axes.plot(np.array(list(curve)) + 1, list(curve.values()), **look)
    axes.set_ylim(bottom=0)
    axes.locator_params(axis="x", integer=True)
    several = outcome.sub_model_losses is not None and outcome.sub_model_losses.shape[1] > 1
    sheet.label(axes, step, "mean of the sub-models' log losses" if several else "log loss")
    return sheet
