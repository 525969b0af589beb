"""Columns that --monotone binds. Every feature made of one rises with it, and with nothing else."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from trialbook.data.rows import TypedRows
from trialbook.data.table import Column
from trialbook.features.dates import DAYS, Number
from trialbook.features.encoder import Encoding
from trialbook.features.numbers import NumberEncoder

_LOWER_WORDS = ("low", "small", "short", "bad", "poor")  # whatever their opposites' spelling


class Bound(NamedTuple):
    direction: int  # 1 if the answer never falls as the column rises, -1 if it never rises
    levels: tuple[str, ...] = ()  # of a category: the lower, then the higher


Bounds = Mapping[str, Bound]  # by column


def in_rising_order(levels: Sequence[str]) -> tuple[str, ...]:
    """Order two levels alphabetically, as `no` and `yes` are, unless one says that it is low."""
    return tuple(sorted(levels, key=lambda name: (name.lower() not in _LOWER_WORDS, name.lower())))


def bound_numbers(columns: Sequence[Column], bounds: Bounds) -> list[Number]:
    return [
        Number(
            column.name, DAYS if column.kind == "date" else None, None, bounds[column.name].levels
        )
        for column in columns
    ]


def fit_bound_encoder(
    rows: TypedRows, columns: Sequence[Column], bounds: Bounds, encoding: Encoding
) -> NumberEncoder:
    """An extreme value is held at a limit here. To snap it back, as usual, would be a fall."""
    numbers = bound_numbers(columns, bounds)
    usual = NumberEncoder.fit(rows, numbers, replace(encoding, degree=1))
    values = np.array([number.values(rows) for number in numbers])
    too_low = (values < usual.fences[0, :, None]).any(axis=1)
    too_high = (values > usual.fences[1, :, None]).any(axis=1)
    limits = np.where([too_low, too_high], usual.stand_ins, usual.fences)
    no_fences = np.outer([-np.inf, np.inf], np.ones(len(numbers)))
    return replace(usual, fences=no_fences, limits=limits, flags=[])
