"""AdamW, with a running average of the weights that leans to the latest updates."""

import math

import numpy as np

_MOMENTUM = 0.9
_SQUARES_DECAY = 0.99  # β₂. With the average in place of a falling rate, 0.95 did 4% worse
_WARM_UP = 10  # updates, over which the rate rises from 0
_AVERAGED = 6  # the average spans about the last 1 / this of the updates


class AdamW:
    """It changes `weights` in place. Every array is flat, and in single precision."""

    def __init__(self, weights: np.ndarray, lr: float, weight_decay: float) -> None:
        self.weights = weights
        self.average = weights.copy()
        self.gradient = np.zeros_like(weights)  # to be filled in before each update
        self.updates = 0
        self._lr = lr
        self._weight_decay = weight_decay
        self._momentum = np.zeros_like(weights)
        self._squares = np.zeros_like(weights)

    def update(self) -> None:
        """The gradient's array is used as scratch space, since making arrays shows in the time."""
        self.updates += 1
        t = self.updates
        lr = self._lr * min(t / _WARM_UP, 1)
        scratch = self.gradient
        scratch += 1e-12  # a dead unit's moments would shrink to denormal numbers, which are slow
        self._momentum *= _MOMENTUM
        self._momentum += scratch
        self._squares *= _SQUARES_DECAY
        self._squares += np.square(scratch, out=scratch)

        np.sqrt(self._squares, out=scratch)
        scratch += 1e-7
        np.divide(self._momentum, scratch, out=scratch)
        scratch *= lr * math.sqrt(1 - _SQUARES_DECAY**t) / (1 - _MOMENTUM**t)
        self.weights *= 1 - lr * self._weight_decay
        self.weights -= scratch

        np.subtract(self.weights, self.average, out=scratch)
        scratch *= _AVERAGED / (t + _AVERAGED - 1)
        self.average += scratch
