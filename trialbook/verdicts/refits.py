"""What would change if two models were merely fitted again, which no choice should rest on."""

import math

import numpy as np

from trialbook.tasks.intervals import Z
from trialbook.tasks.predictions import Predictions
from trialbook.tasks.task import Task
from trialbook.verdicts.difference import CLOSE, Difference
from trialbook.verdicts.rows import difference_on_rows


def with_other_training_rows(difference: Difference, training_rows: int) -> Difference:
    """Allow for two models having been fitted on different samples of about this size.

    By Nadeau and Bengio, a fitted row adds about as much variance as a scored one.
    """
    return difference.with_more_variance(difference.gap.variance * difference.size / training_rows)


def with_other_seeds(
    difference: Difference, task: Task, a: Predictions, b: Predictions, are_nets: bool
) -> Difference:
    """Allow for the random draws within a fit, such as a net's first weights.

    One fit of each model cannot show how far those move a loss. But two losses differ by no more
    than the outputs disagree (Krogh and Vedelsby), and a gap beyond a tie's margin is taken
    to be real, whatever its cause. So the lesser of the two is allowed for. Only two nets often
    differ by as much as that margin, so for them it is the standard error.
    """
    of_loss = difference_on_rows(task.loss, a, b)
    if not of_loss or not of_loss.gap.variance:
        return difference
    loss = (of_loss.a + of_loss.b) / 2
    outputs = (a.outputs + b.outputs) / 2
    # For a squared error, this is the mean square of the difference between the outputs.
    disagreement = 4 * (loss - task.loss_of(a.labels, outputs, a.weights))
    constant = np.average(outputs, axis=0, weights=a.weights)
    lead = task.loss_of(a.labels, np.tile(constant, (len(a), 1)), a.weights) - loss
    margin = CLOSE * min(loss, lead)  # weak models differ by much less than their loss
    error = max(min(disagreement, margin if are_nets else margin / Z), 0)
    # Another metric gets the same share of its own standard error, or of its gap if that is less.
    scale = math.sqrt(difference.gap.variance / of_loss.gap.variance)
    if of_loss.value:
        scale = min(scale, abs(difference.value / of_loss.value))
    return difference.with_more_variance((scale * error) ** 2)
