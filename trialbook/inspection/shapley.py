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
_MOST_DRAWS = 64
_EXACT_LEAVES = 30_000  # in a blend's boosters together; beyond that, estimating is quicker
_TYPICAL_ROWS = 100
_MOST_PERMUTED = 4  # columns, for which every order is tried
_NODES = 12  # of the quadrature along the way from the typical row
_NUDGE = 1e-6  # for a slope by finite differences
_CELLS_AT_ONCE = 3_000_000
_MOVES_AT_ONCE = 1000  # so that a few rows take all their steps in one call of the model

# Values of (rows, outputs, columns), and bases of (rows, outputs).
Explained = tuple[np.ndarray, np.ndarray]


def contributions(model: Model, rows: TypedRows, draws: int | None = None) -> Iterator[Explained]:
    """Explain the rows, some at a time.

    `draws` is the number of made-up rows. It does not depend on the rows, so neither do the values.
    """
    width = len(model.columns)
    outputs = model.task.n_outputs
    pairs = int(np.clip(_EVALUATIONS // width, 2, _MOST_DRAWS)) // 2
    draws = draws or 2 * pairs
    background = made_up_rows(model.columns, model.profile, draws)
    exact = _explained_exactly(model)
    others = [member for member in model.members if member not in exact]
    step = max(_CELLS_AT_ONCE // (max(width, outputs) * max(outputs, draws)), 1)
    for start in range(0, len(rows), step):
        some = rows.take(np.arange(start, min(start + step, len(rows))))
        parts = [_exact(member, some, model) for member in exact]
        if others:
            parts.append(sampled(partial(mixed_outputs, others), some, background))
        values = np.sum([values for values, _ in parts], axis=0)
        base = np.sum([base for _, base in parts], axis=0)
        yield _through(model.decision.calibrate, values, base)


def sampled(
    outputs: Callable[[TypedRows], np.ndarray], rows: TypedRows, background: TypedRows
) -> Explained:
    """Walk from each made-up row to each row, a column at a time, and credit the changes.

    All walks go in step. Each is one entry of `own` and `drawn`, its two ends' positions in `both`.
    """
    names = list(rows.columns)
    draws = len(background)
    both = rows.followed_by(background)
    draw = np.arange(draws).repeat(len(rows))
    own = np.tile(np.arange(len(rows)), draws)
    drawn = len(rows) + draw
    orders = _orders(len(names), draws)
    turns = orders.argsort(axis=1)  # (draws, columns): the step at which a column is put in
    identities = [_identity(both[name]) for name in names]
    differs = np.array([identity[own] != identity[drawn] for identity in identities])
    start = outputs(background)
    current = start[draw]
    values = np.zeros((len(rows), len(names), start.shape[1]))
    steps_at_once = max(_MOVES_AT_ONCE // len(own), 1)
    for first in range(0, len(names), steps_at_once):
        columns = orders[draw, first : first + steps_at_once].T  # (steps, walks)
        steps, walks = np.nonzero(differs[columns, np.arange(len(own))])  # those that move
        if not len(walks):
            continue
        mixed = {}
        for position, name in enumerate(names):
            is_put_in = turns[draw[walks], position] <= first + steps
            mixed[name] = both[name][np.where(is_put_in, own[walks], drawn[walks])]
        reached = outputs(TypedRows(mixed, len(walks)))
        for step, column in enumerate(columns):
            is_of_step = steps == step
            moved = walks[is_of_step]
            now = reached[is_of_step]
            np.add.at(values, (own[moved], column[moved]), (now - current[moved]) / draws)
            current[moved] = now
    return values.swapaxes(1, 2), np.tile(start.mean(axis=0), (len(rows), 1))


def column_shares(preparation: Preparation, names: Sequence[str]) -> sparse.csr_matrix:
    """Give (features, columns) shares. A feature made of several columns is shared among them."""
    places = {name: position for position, name in enumerate(names)}
    cells = [
        (position, places[name], 1 / len(feature.columns))
        for position, feature in enumerate(preparation.features)
        for name in feature.columns
    ]
    features, columns, shares = np.reshape(cells, (-1, 3)).T  # a scorecard of words has none
    entries = (shares, (features.astype(int), columns.astype(int)))
    return sparse.csr_matrix(entries, (len(preparation.features), len(names)))


def _explained_exactly(model: Model) -> list[Member]:
    """Pick the members that can be, heaviest first; in a blend, only while that is quick."""
    is_blend = len({member.family for member in model.members}) > 1
    leaves_left = _EXACT_LEAVES if is_blend else math.inf
    chosen = []
    for member in sorted(model.members, key=lambda member: -member.weight):
        predictor = member.predictor
        encoding = member.preparation.encoding
        if encoding.ratio_to or encoding.layers > 1:  # its margins are not those of the answer
            continue
        if isinstance(predictor, AdditivePredictor) and predictor.leaves < leaves_left:
            chosen.append(member)
            leaves_left -= predictor.leaves
    return chosen


def _orders(columns: int, draws: int) -> np.ndarray:
    """Each random order is followed by its reverse, which cancels much of its variance."""
    random = np.random.default_rng(0)
    if columns <= _MOST_PERMUTED and draws >= math.factorial(columns):
        return np.resize(random.permutation(list(permutations(range(columns)))), (draws, columns))
    orders: list[np.ndarray] = []
    while len(orders) < draws:
        forward = random.permutation(columns)
        orders += [forward, forward[::-1]]
    return np.array(orders[:draws])


def _identity(values: Any) -> np.ndarray:
    """Give numbers that are equal where the values are."""
    if isinstance(values, Categories):
        return np.append(pd.factorize(np.array(values.names, object))[0], -1)[values.codes]
    return values.view(np.int64)


def _exact(member: Member, rows: TypedRows, model: Model) -> Explained:
    predictor = member.predictor
    preparation = member.preparation
    assert isinstance(predictor, AdditivePredictor)
    groups = column_shares(preparation, [column.name for column in model.columns])
    values, base = predictor.contributions(preparation.transform(rows), groups)
    if not predictor.is_centred:
        typical = preparation.transform(made_up_rows(model.columns, model.profile, _TYPICAL_ROWS))
        centre = predictor.contributions(typical, groups)[0].mean(axis=0)
        values = values - centre
        base = base + centre.sum(axis=1)

    def outputs(margins: np.ndarray) -> np.ndarray:
        return member.target.decode(predictor.link(margins))

    values, base = _through(outputs, values, base)
    return member.weight * values, member.weight * base


def _through(
    function: Callable[[np.ndarray], np.ndarray], values: np.ndarray, base: np.ndarray
) -> Explained:
    """Turn contributions to a function's input into contributions to its output."""
    change = values.sum(axis=2)
    start = function(base)
    if start is base:
        return values, base
    slopes = np.zeros((*start.shape, base.shape[1]))
    for node, weight in zip(*np.polynomial.legendre.leggauss(_NODES), strict=True):
        point = base + (node + 1) / 2 * change
        here = function(point)
        for position, nudge in enumerate(_NUDGE * np.eye(base.shape[1])):
            slopes[..., position] += weight / 2 * (function(point + nudge) - here) / _NUDGE
    carried = slopes @ values
    # What the quadrature missed is shared by size. The small terms keep the sizes' sum above 0.
    missed = function(base + change) - start - carried.sum(axis=2)
    sizes = np.abs(carried) + 1e-12 * np.abs(values).sum(axis=1, keepdims=True) + 1e-300
    return carried + missed[..., None] * sizes / sizes.sum(axis=2, keepdims=True), start
