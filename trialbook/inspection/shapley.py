"""How far each of the user's columns moves a row's outputs from those of a typical row.

Linear models and boosted trees give exact Shapley values of their margins. Those are carried
through the link, and later the calibration, by its mean slope on the way from the typical row.
For any other model they are estimated: from each of a few made-up rows, the row's own values are
put in one column at a time, in a random order, and each column is credited with the change.
Either way the contributions and the base add up to the outputs.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from trialbook.data.rows import Categories, TypedRows
from trialbook.families.family import AdditivePredictor
from trialbook.features.preparation import Preparation
from trialbook.models.model import Member, Model, mixed_outputs
from trialbook.models.profile import made_up_rows

_EVALUATIONS = 192  # of the model, for a row
_EXACT_LEAVES = 30_000  # in a blend's boosters together; beyond that, estimating is quicker
_NODES = 12
_CELLS_AT_ONCE = 3_000_000


def contributions(
    model: Model, rows: TypedRows, draws: int | None = None
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For some rows at a time: values (rows, outputs, columns) and bases (rows, outputs).

    `draws` is the number of made-up rows. It does not depend on the rows, so neither do the values.
    """
    width = len(model.columns)
    outputs = model.task.n_outputs
    draws = draws or int(np.clip(_EVALUATIONS // width // 2, 1, 32)) * 2
    background = made_up_rows(model.columns, model.profile, draws)
    exact: list[Member] = []
    leaves = 0.0
    alone = len({member.family for member in model.members}) == 1
    for member in sorted(model.members, key=lambda each: -each.weight):
        if isinstance(member.predictor, AdditivePredictor):
            cost = member.predictor.leaves
            if leaves + cost <= _EXACT_LEAVES or (alone and cost < math.inf):
                exact.append(member)
                leaves += cost
    others = [member for member in model.members if member not in exact]
    step = max(_CELLS_AT_ONCE // (max(width, outputs) * max(outputs, draws)), 1)
    for start in range(0, len(rows), step):
        some = rows.take(np.arange(start, min(start + step, len(rows))))
        parts = [_exact(member, some, model) for member in exact]
        parts += [sampled(partial(mixed_outputs, others), some, background)] if others else []
        values, base = (np.sum(each, axis=0) for each in zip(*parts, strict=True))
        yield _through(model.decision.calibrate, values, base)


def sampled(
    outputs: Callable[[TypedRows], np.ndarray], rows: TypedRows, background: TypedRows
) -> tuple[np.ndarray, np.ndarray]:
    names = list(rows.columns)
    count = len(rows)
    draws = len(background)
    both = rows.followed_by(background)
    orders = _orders(len(names), draws)
    own = np.tile(np.arange(count), draws)
    drawn = np.arange(draws).repeat(count)
    start = outputs(background)
    current = start[drawn]
    values = np.zeros((count, start.shape[1], len(names)))
    differs = np.array(
        [_identity(both[name])[own] != _identity(both[name])[count + drawn] for name in names]
    )
    places = orders.argsort(axis=1)
    for step in range(len(names)):
        column = orders[drawn, step]
        if not len(moved := np.flatnonzero(differs[column, np.arange(len(own))])):
            continue
        mixed = {
            name: both[name][
                np.where(places[drawn[moved], at] <= step, own[moved], count + drawn[moved])
            ]
            for at, name in enumerate(names)
        }
        now = outputs(TypedRows(mixed, len(moved)))
        np.add.at(
            values.swapaxes(1, 2), (own[moved], column[moved]), (now - current[moved]) / draws
        )
        current[moved] = now
    return values, np.tile(start.mean(axis=0), (count, 1))


def _orders(columns: int, draws: int) -> np.ndarray:
    """Each random order is followed by its reverse, which cancels much of its luck."""
    random = np.random.default_rng(0)
    if columns <= 4 and draws >= math.factorial(columns):
        return np.resize(random.permutation(list(permutations(range(columns)))), (draws, columns))
    forward = [random.permutation(columns) for _ in range(-(-draws // 2))]
    return np.array([order for each in forward for order in (each, each[::-1])][:draws])


def _identity(values: Any) -> np.ndarray:
    """Numbers that are equal where the values are."""
    if isinstance(values, Categories):
        return np.append(pd.factorize(np.array(values.names, object))[0], -1)[values.codes]
    return values.view(np.int64)


def _exact(member: Member, rows: TypedRows, model: Model) -> tuple[np.ndarray, np.ndarray]:
    predictor = member.predictor
    preparation = member.preparation
    assert isinstance(predictor, AdditivePredictor)
    groups = column_shares(preparation, [column.name for column in model.columns])
    values, base = predictor.contributions(preparation.transform(rows), groups)
    if not predictor.is_centred:
        typical = preparation.transform(made_up_rows(model.columns, model.profile, 100))
        centre = predictor.contributions(typical, groups)[0].mean(axis=0)
        values = values - centre
        base = base + centre.sum(axis=1)
    values, base = _through(
        lambda margins: member.target.decode(predictor.link(margins)), values, base
    )
    return member.weight * values, member.weight * base


def column_shares(preparation: Preparation, names: Sequence[str]) -> sparse.csr_matrix:
    """(features, columns). A feature that is made of several columns is shared among them."""
    places = {name: at for at, name in enumerate(names)}
    cells = [
        (at, places[name], 1 / len(each.columns))
        for at, each in enumerate(preparation.features)
        for name in each.columns
    ]
    features, columns, shares = zip(*cells, strict=True)
    return sparse.csr_matrix((shares, (features, columns)), (len(preparation.features), len(names)))


def _through(
    function: Callable[[np.ndarray], np.ndarray], values: np.ndarray, base: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Contributions to a function's input → contributions to its output."""
    change = values.sum(axis=2)
    start = function(base)
    if start is base:
        return values, base
    slopes = np.zeros((*start.shape, base.shape[1]))
    for node, weight in zip(*np.polynomial.legendre.leggauss(_NODES), strict=True):
        point = base + (node + 1) / 2 * change
        here = function(point)
        for at, nudge in enumerate(1e-6 * np.eye(base.shape[1])):
            slopes[..., at] += weight / 2 * (function(point + nudge) - here) / 1e-6
    carried = slopes @ values
    sizes = np.abs(carried) + 1e-12 * np.abs(values).sum(axis=1, keepdims=True) + 1e-300
    left = function(base + change) - start - carried.sum(axis=2)  # what the quadrature missed
    return carried + left[..., None] * sizes / sizes.sum(axis=2, keepdims=True), start
