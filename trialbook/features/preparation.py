"""Typed columns → the matrix that a model is fitted on. Fitted on training rows only."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations_with_replacement, groupby
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy import sparse

from trialbook.data.table import Column
from trialbook.errors import InputError
from trialbook.features.categories import MISSING, find_levels, match_levels

MAX_POLYNOMIAL_COLUMNS = 10_000
MAX_POLYNOMIAL_CELLS = 100_000_000

Matrix = Any  # an array, a CSR matrix, or a DataFrame under the "columns" encoding

_LARGEST = 1e37  # XGBoost and scikit-learn's trees hold numbers as float32
_SPARSE_FROM_WIDTH = 64
_DATE_PARTS = {
    "days since 1970": lambda dates: (dates - pd.Timestamp(0)) / pd.Timedelta(days=1),
    "month": lambda dates: dates.dt.month,
    "day of month": lambda dates: dates.dt.day,
    "weekday": lambda dates: dates.dt.day_of_week,
    "hour": lambda dates: dates.dt.hour + dates.dt.minute / 60,
}


@dataclass(frozen=True)
class Encoding:
    """What a family wants to be given.

    scaled: numbers imputed with the median, z-scored and raised to `degree`; categories
        one-hot, in a sparse matrix where that is mostly zeros.
    native: float32 numbers as they are and categories as codes, with NaN for missing and unseen.
    columns: the typed columns themselves.
    nothing: a matrix with no columns.
    """

    kind: Literal["scaled", "native", "columns", "nothing"] = "scaled"
    degree: int = 1


@dataclass
class Preparation:
    """Its matrix has the numbers first, then their products, then the categories."""

    encoding: Encoding
    numbers: list[tuple[str, str | None]]  # a column, and the part of it if it is a date
    levels: dict[str, list[str]]
    missing_level: list[str]  # the categories that have a one-hot column for "missing"
    medians: list[float] = field(default_factory=list)
    means: list[float] = field(default_factory=list)  # of the numbers, then of their products
    scales: list[float] = field(default_factory=list)

    @classmethod
    def fit(
        cls, frame: pd.DataFrame, columns: Sequence[Column], encoding: Encoding
    ) -> "Preparation":
        numbers: list[tuple[str, str | None]] = []
        levels = {}
        for column in columns:
            values = frame[column.name]
            if column.kind == "number":
                numbers.append((column.name, None))
            elif column.kind == "date":
                varying = [part for part, of in _DATE_PARTS.items() if of(values).nunique() > 1]
                numbers += [(column.name, part) for part in varying or ["days since 1970"]]
            else:
                levels[column.name] = find_levels(values)
        gaps = [name for name in levels if MISSING in match_levels(frame[name], levels[name])]
        preparation = cls(encoding, numbers, levels, gaps)
        if encoding.kind == "scaled":
            check_expansion(len(frame), len(numbers), encoding.degree)
            preparation._fit_scaling(frame)
        return preparation

    def transform(self, frame: pd.DataFrame) -> Matrix:
        if self.encoding.kind == "columns":
            return frame.astype(dict.fromkeys(self.levels, object))
        codes = [match_levels(frame[name], levels) for name, levels in self.levels.items()]
        if self.encoding.kind == "native":
            known = (np.where(each < 0, np.nan, each) for each in codes)
            return self._stack([*self._numbers(frame), *known], len(frame), np.float32)
        scaled = self._stack(self._scaled(frame), len(frame), np.float64)
        if not codes:
            return scaled
        one_hot = self._one_hot(codes)
        if one_hot.shape[1] < max(_SPARSE_FROM_WIDTH, scaled.shape[1]):
            return np.hstack([scaled, one_hot.toarray()])
        return sparse.hstack([sparse.csr_matrix(scaled), one_hot], format="csr")

    @property
    def names(self) -> list[str]:
        """The matrix's columns, under the user's names."""
        numbers = [f"{name} ({part})" if part else name for name, part in self.numbers]
        if self.encoding.kind != "scaled":
            return [*numbers, *self.levels]
        products = [_product_name([numbers[i] for i in term]) for term in self._terms]
        one_hot = [
            f"{name} = {level}"
            for name, levels in self.levels.items()
            for level in [*levels, *["(missing)"] * (name in self.missing_level)]
        ]
        return [*numbers, *products, *one_hot]

    @property
    def _terms(self) -> list[tuple[int, ...]]:
        return [
            term
            for power in range(2, self.encoding.degree + 1)
            for term in combinations_with_replacement(range(len(self.numbers)), power)
        ]

    def _numbers(self, frame: pd.DataFrame) -> Iterator[np.ndarray]:
        for name, part in self.numbers:
            values = _DATE_PARTS[part](frame[name]) if part else frame[name]
            yield values.to_numpy(dtype=float, na_value=np.nan).clip(-_LARGEST, _LARGEST)

    def _fit_scaling(self, frame: pd.DataFrame) -> None:
        for values in self._numbers(frame):
            known = values[~np.isnan(values)]
            self.medians.append(float(np.median(known)) if len(known) else 0.0)
        self._scaled(frame, fit=True)

    def _scaled(self, frame: pd.DataFrame, fit: bool = False) -> list[np.ndarray]:
        columns: list[np.ndarray] = []

        def add(values: np.ndarray) -> None:
            if fit:
                self.means.append(float(values.mean()))
                self.scales.append(float(np.ptp(values) and values.std()) or 1.0)
            columns.append((values - self.means[len(columns)]) / self.scales[len(columns)])

        for values, median in zip(self._numbers(frame), self.medians, strict=True):
            add(np.where(np.isnan(values), median, values))
        for term in self._terms:
            add(np.prod([columns[i] for i in term], axis=0))
        return columns

    def _one_hot(self, codes: list[np.ndarray]) -> sparse.csr_matrix:
        places, width = [], 0
        for each, (name, levels) in zip(codes, self.levels.items(), strict=True):
            if name in self.missing_level:
                each = np.where(each == MISSING, len(levels), each)
            places.append(np.where(each < 0, -1, each + width))
            width += len(levels) + (name in self.missing_level)
        by_row = np.column_stack(places)
        known = by_row >= 0
        starts = np.concatenate([[0], known.sum(axis=1).cumsum()])
        return sparse.csr_matrix((np.ones(starts[-1]), by_row[known], starts), (len(by_row), width))

    @staticmethod
    def _stack(columns: list[np.ndarray], rows: int, dtype: type) -> np.ndarray:
        """The columns side by side, a block of rows at a time so that it stays in the cache."""
        matrix: np.ndarray = np.empty((rows, len(columns)), dtype)
        for start in range(0, rows if columns else 0, 2048):
            matrix[start : start + 2048] = np.array([c[start : start + 2048] for c in columns]).T
        return matrix


def check_expansion(rows: int, numbers: int, degree: int) -> None:
    width = math.comb(numbers + degree, degree) - 1
    if degree > 1 and (width > MAX_POLYNOMIAL_COLUMNS or width * rows > MAX_POLYNOMIAL_CELLS):
        raise InputError(
            f"degree={degree} would turn {numbers} number columns into {width:,}, on {rows:,} "
            f"rows; the limits are {MAX_POLYNOMIAL_COLUMNS:,} columns and "
            f"{MAX_POLYNOMIAL_CELLS:,} cells. Lower degree, or keep fewer columns with --features."
        )


def _product_name(factors: list[str]) -> str:
    powers = ((name, len(list(same))) for name, same in groupby(factors))
    return " × ".join(name if power == 1 else f"{name}^{power}" for name, power in powers)
