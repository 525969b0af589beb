"""Scores become probabilities, as in `tasks/classification/probabilities.py`."""

import numpy as np

from trialbook.exporting.description.graph import Tensor
from trialbook.tasks.classification.probabilities import EPSILON, pairs


def safe_log(probabilities: Tensor) -> Tensor:
    return probabilities.maximum(EPSILON).log()


def from_margins(margins: Tensor, width: int) -> Tensor:
    """A model of two classes may give one column of log odds."""
    return (margins * [-0.5, 0.5] if width == 1 else margins).softmax()


def from_one_vs_rest(scores: Tensor, width: int) -> Tensor:
    return from_margins(scores if width == 1 else -_log_sum_with_one(-scores), width)


def from_one_vs_one(duels: Tensor, n_classes: int) -> Tensor:
    defeats = -by_class(duels, n_classes, first_wins=False)
    peak = defeats.reduced("Max", axis=2).maximum(0)
    odds = (defeats - peak).exp().reduced("Sum", axis=2) + (-peak).exp()
    result = (-(peak + odds.log())).reshaped(n_classes).softmax()

    is_first = np.eye(n_classes)[[first for first, _ in pairs(n_classes)]]
    is_second = np.eye(n_classes)[[second for _, second in pairs(n_classes)]]
    won = (duels > 0).astype(float) @ (is_second - is_first) + is_first.sum(axis=0)
    margins = duels @ (is_second - is_first)
    votes = won + margins / (3 * (margins.apply("Abs") + 1))
    is_elected = votes.argmax().equals(np.arange(n_classes))
    is_likeliest = result.argmax().equals(np.arange(n_classes))
    of_elected = (result * is_elected).reduced("Sum")
    return result.replaced(is_likeliest, of_elected).replaced(is_elected, result.reduced("Max"))


def by_class(duels: Tensor, n_classes: int, first_wins: bool) -> Tensor:
    """Give (rows, classes, opponents): each class's margin over each other. A positive duel is won
    by the first class of its pair if `first_wins`, and else by the second."""
    in_order = pairs(n_classes)
    places = [[at for at, pair in enumerate(in_order) if own in pair] for own in range(n_classes)]
    is_first = np.array(in_order)[places, 0] == np.arange(n_classes)[:, None]
    return duels.columns(places) * np.where(is_first == first_wins, 1, -1)


def _log_sum_with_one(scores: Tensor) -> Tensor:
    """Give log(1 + exp(scores)) without overflow."""
    return scores.maximum(0) + ((-scores.apply("Abs")).exp() + 1).log()
