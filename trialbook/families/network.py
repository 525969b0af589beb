"""A small neural net: its outputs, and the gradient of its loss.

With h_0 = x of shape (rows, features), and W_l, b_l of shapes (in, out) and (out,):

    h_l = mask_l · f(h_(l-1) W_l + b_l)        z = h_L W_out + b_out
    relu       f(a) = max(a, 0)                 silu       f(a) = a · sigmoid(a)
    classes    loss = Σ_i v_i (log Σ_k exp z_ik - z_i,y_i)        p = softmax(z)
    a number   loss = Σ_i v_i (z_i - y_i)² / 2                    p = z
    ∂loss/∂z = v (p - y),    with row weights v that sum to 1
    a quantile q of a number: twice the pinball loss, so ∂loss/∂z = 2 v ([z > y] - q)

A mask is 0 for a dropped unit and 1 / (1 - dropout) for the others. All weights lie in one flat
vector, so that an optimiser's step is a few operations on it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from trialbook.families.family import Predictor
from trialbook.features.encoder import Matrix
from trialbook.tasks.classification.probabilities import softmax

Layers = list[tuple[np.ndarray, np.ndarray]]

_BLOCK_ROWS = 2048
# exp(-this) keeps clear of denormal numbers, which slow every later product many times over.
SMALLEST_EXPONENT = 30


def layers_of(flat: np.ndarray, sizes: Sequence[int]) -> Layers:
    """Give each layer's weights and biases, as views of the flat vector."""
    layers = []
    start = 0
    for inputs, outputs in pairwise(sizes):
        end = start + inputs * outputs
        layers.append((flat[start:end].reshape(inputs, outputs), flat[end : end + outputs]))
        start = end + outputs
    return layers


def first_weights(sizes: Sequence[int], random: np.random.Generator) -> np.ndarray:
    flat = np.zeros(sum((inputs + 1) * outputs for inputs, outputs in pairwise(sizes)), np.float32)
    *hidden, _ = layers_of(flat, sizes)
    for weights, biases in hidden:
        reach = len(weights) ** -0.5
        weights[:] = random.uniform(-reach, reach, weights.shape)
        biases[:] = random.uniform(-reach, reach, len(biases))
    return flat


def backpropagate(
    layers: Layers,
    gradients: Layers,
    x: Matrix,
    targets: np.ndarray,
    shares: np.ndarray,
    masks: Sequence[np.ndarray] = (),
    quantile: float | None = None,
    activation: str = "relu",
) -> None:
    """Fill in `gradients`. `targets` is (rows, outputs), and `shares` is v as a column."""
    inputs = [x]
    gates = []
    for level, (weights, biases) in enumerate(layers[:-1]):
        hidden = inputs[-1] @ weights
        hidden += biases
        gate = _activate(hidden, activation)
        if masks:
            hidden *= masks[level]
            gate *= masks[level]
        gates.append(gate)
        inputs.append(hidden)
    slope = _link(inputs[-1] @ layers[-1][0] + layers[-1][1])
    slope -= targets
    if quantile:
        slope = 2 * ((slope > 0) - np.float32(quantile))
    slope *= shares
    for level in reversed(range(len(layers))):
        gradients[level][0][:] = inputs[level].T @ slope
        gradients[level][1][:] = np.ones(len(slope), slope.dtype) @ slope
        if level:
            slope = np.dot(slope, layers[level][0].T)
            slope *= gates[level - 1]


def _activate(values: np.ndarray, activation: str) -> np.ndarray:
    """Apply the activation in place, and give its derivative."""
    if activation == "relu":
        is_on = (values > 0).astype(values.dtype)
        values *= is_on
        return is_on
    sigmoid = 1 / (1 + np.exp(-values.clip(-SMALLEST_EXPONENT, SMALLEST_EXPONENT)))
    values *= sigmoid
    return sigmoid + values * (1 - sigmoid)


def _link(scores: np.ndarray) -> np.ndarray:
    if scores.shape[1] == 1:
        return scores
    return softmax(np.maximum(scores, scores.max(axis=1, keepdims=True) - SMALLEST_EXPONENT))


@dataclass
class NetworkPredictor(Predictor):
    sizes: list[int]  # of the inputs, each hidden layer and the outputs
    weights: np.ndarray  # flat
    activation: str = "relu"

    @property
    def native(self) -> Layers:
        """Each layer's weights and biases."""
        return layers_of(self.weights, self.sizes)

    def outputs(self, x: Matrix) -> np.ndarray:
        """In double precision, so that a row's answer does not depend on the rows beside it."""
        return self.outputs_in(x, np.float64)

    def outputs_in(self, x: Matrix, dtype: type) -> np.ndarray:
        (*hidden, last) = layers_of(self.weights.astype(dtype, copy=False), self.sizes)
        parts = []
        for start in range(0, x.shape[0], _BLOCK_ROWS):
            values = x[start : start + _BLOCK_ROWS]
            for weights, biases in hidden:
                values = values @ weights
                values += biases
                if self.activation == "relu":
                    np.maximum(values, 0, out=values)
                else:
                    _activate(values, self.activation)
            parts.append(values @ last[0] + last[1])
        return _link(np.vstack(parts).astype(float))
