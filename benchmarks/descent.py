"""Gradient descent beside the two matrix products that each of its epochs needs."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from sklearn.preprocessing import scale

import trialbook

EPOCHS = 1000


def measure(path: Path, repeats: int) -> list[tuple[float, float]]:
    """Seconds of a fit on all the table's rows, and of its products alone, for each repeat."""
    table = trialbook.load_table(path)
    x = scale(table.frame.to_numpy())
    labels = table.labels
    weights = np.random.default_rng(0).normal(size=(x.shape[1], len(table.classes)))

    def products() -> None:
        for _ in range(EPOCHS):
            x.T @ (x @ weights)

    def fit() -> None:
        trialbook.GradientDescentClassifier(epochs=EPOCHS).fit(x, labels)

    return [(_seconds(fit), _seconds(products)) for _ in range(repeats)]


def _seconds(work: Callable[[], None]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started
