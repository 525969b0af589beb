"""Numbers and dates → columns that no unit, offset or stray cell can blind a family to.

A cell far from all others counts as the nearest ordinary value. Trees hold float32, so a column
whose differences would be lost in that is shifted and scaled for them; others stay as they are.
New rows are expected to have new dates, so a date is extreme only if it is a placeholder.
"""

import math
from dataclasses import dataclass, field
from itertools import combinations_with_replacement, groupby

import numpy as np

from trialbook.data.extremes import REACH
from trialbook.data.rows import TypedRows
from trialbook.errors import InputError
from trialbook.features.dates import DAYS, Number
from trialbook.features.encoder import Encoder, Encoding, Feature, Matrix
from trialbook.features.number_summary import summarise

MAX_POLYNOMIAL_COLUMNS = 10_000
MAX_POLYNOMIAL_CELLS = 100_000_000

# A date this far from all of training's stands for "unknown", as 1970-01-01 and 9999-12-31 do.
_PLACEHOLDER_DAYS = 30 * 365
# A trend is followed for this many times the span of its dates, and then held. The slope that a
# date of no meaning gets by chance has by then added about as much error as the model had.
_TREND_SPANS = 10

_BLOCK_CELLS = 250_000  # so many stay in the processor's cache
_BINS = 16  # for a column
_MOST_BINS = 1000  # in all
_FEWEST_BINS = 3  # with fewer, a column's pieces say no more than the column
_BESIDE = 0.05  # of its range: how far outside it a tree sees an extreme value
_SOFT_LIMIT = 3  # that softly clipped z-scores approach


@dataclass(eq=False)
class NumberEncoder(Encoder):
    """Its matrix has the numbers, their products, their piecewise codes, and flags of extremes."""

    numbers: list[Number]
    scaled: bool
    fences: np.ndarray  # (2, numbers): below the first and above the second, a value is extreme
    stand_ins: np.ndarray  # (2, numbers): what it then counts as
    medians: np.ndarray  # stand in for gaps, if `scaled`
    means: np.ndarray  # of the numbers, then of their products
    scales: np.ndarray
    degree: int = 1
    soft_clip: bool = False
    bins: np.ndarray = field(default_factory=lambda: np.empty((3, 0)))  # number, start, width
    flags: list[list[int]] = field(default_factory=list)  # [side, number], if training had several
    limits: np.ndarray | None = None  # (2, numbers): values that are not extreme are held within

    def __post_init__(self) -> None:
        self.numbers = [Number(*saved) for saved in self.numbers]

    @classmethod
    def fit(cls, rows: TypedRows, numbers: list[Number], encoding: Encoding) -> NumberEncoder:
        scaled = encoding.kind == "scaled"
        if scaled:
            check_expansion(len(rows), len(numbers), encoding.degree)
        bins = min(_BINS, _MOST_BINS // len(numbers)) if encoding.numbers == "piecewise" else 0
        found = summarise(rows, numbers, encoding, bins)
        ends = np.array([found.low, found.high])
        outwards = np.outer([-1, 1], found.high - found.low)
        fences = ends + REACH * outwards
        stand_ins = ends if scaled else ends + _BESIDE * outwards
        encoder = cls(
            numbers, scaled, fences, stand_ins, found.medians, found.centres, found.scales
        )
        encoder._tell_blanks_apart(found.blanks, found.low)
        if not scaled:
            return encoder
        encoder._follow_trends(rows, found.low, found.high)
        encoder.soft_clip = encoding.numbers != "standard"
        if encoding.degree > 1:
            encoder._add_products(rows, encoding.degree)
        if bins >= _FEWEST_BINS:
            encoder._add_pieces(found.edges)
        encoder.flags = np.argwhere(found.extremes > 1).tolist()
        return encoder

    def transform(self, rows: TypedRows) -> Matrix:
        columns = [number.values(rows) for number in self.numbers]
        width = len(self.means) + self.bins.shape[1] + len(self.flags)
        matrix = np.empty((len(rows), width), np.float64 if self.scaled else np.float32)
        step = max(_BLOCK_CELLS // width, 256)
        for start in range(0, len(rows), step):
            block = np.array([column[start : start + step] for column in columns])
            matrix[start : start + step] = self._block(block).T
        return matrix

    @property
    def features(self) -> list[Feature]:
        plain = [number.feature for number in self.numbers]

        def remarked(position: int, remark: str) -> Feature:
            return plain[position]._replace(name=f"{plain[position].name} {remark}")

        products = [_product([plain[at] for at in term]) for term in self.terms]
        pieces = [remarked(int(at), f"above {start:.4g}") for at, start, _ in self.bins.T]
        sides = ("(extremely low)", "(extremely high)")
        flags = [remarked(at, sides[side]) for side, at in self.flags]
        return [*plain, *products, *pieces, *flags]

    def own_units(self, position: int, value: float) -> float:
        """Give a value of one of the matrix's first columns as the table would have it."""
        return float(value * self.scales[position] + self.means[position])

    def _tell_blanks_apart(self, blanks: np.ndarray, values: np.ndarray) -> None:
        """In a column of one value and blanks, the median would make every row alike.

        Trees see a gap there, and a new row that has 0 for its blank is given them as a gap too.
        """
        for at in np.flatnonzero(~np.isnan(blanks)):
            if self.scaled:
                self.medians[at] = blanks[at]
            else:
                side = int(blanks[at] > values[at])
                self.fences[side, at] = (blanks[at] + values[at]) / 2
                self.stand_ins[side, at] = np.nan

    def _add_products(self, rows: TypedRows, degree: int) -> None:
        plain = self.transform(rows)
        self.degree = degree
        products = self._products(plain.T)
        spreads = np.where(np.ptp(products, axis=1) > 0, products.std(axis=1), 1)
        self.means = np.append(self.means, products.mean(axis=1))
        self.scales = np.append(self.scales, spreads)

    def _add_pieces(self, edges: np.ndarray) -> None:
        starts = edges[:-1].T
        widths = np.diff(edges, axis=0).T
        has_enough = np.count_nonzero(widths, axis=1) >= _FEWEST_BINS
        kept = (widths > 0) & has_enough[:, None]
        self.bins = np.array([np.nonzero(kept)[0], starts[kept], widths[kept]])

    def _follow_trends(self, rows: TypedRows, low: np.ndarray, high: np.ndarray) -> None:
        """Move the fences of day counts out to where placeholders begin, and set their limits."""
        for at, number in enumerate(self.numbers):
            if number.part != DAYS:
                continue
            if self.limits is None:
                self.limits = np.outer([-np.inf, np.inf], np.ones(len(self.numbers)))
            span = high[at] - low[at]
            self.limits[:, at] = [low[at] - _TREND_SPANS * span, high[at] + _TREND_SPANS * span]
            reach = max(_PLACEHOLDER_DAYS, REACH * span)
            days = number.values(rows)
            # What is extreme in training stays so.
            last_too_early = days[days < self.fences[0, at]].max(initial=-np.inf)
            first_too_late = days[days > self.fences[1, at]].min(initial=np.inf)
            self.fences[0, at] = max(low[at] - reach, np.nextafter(last_too_early, np.inf))
            self.fences[1, at] = min(high[at] + reach, np.nextafter(first_too_late, -np.inf))

    def _block(self, values: np.ndarray) -> np.ndarray:
        """Turn (numbers, rows) into (features, rows). `values` is overwritten."""
        is_extreme = (values < self.fences[0, :, None], values > self.fences[1, :, None])
        for side in (0, 1):
            np.copyto(values, self.stand_ins[side, :, None], where=is_extreme[side])
        if self.limits is not None:
            values.clip(self.limits[0, :, None], self.limits[1, :, None], out=values)
        if self.scaled:
            np.copyto(values, self.medians[:, None], where=np.isnan(values))
        pieces = [self._pieces(values)] if self.bins.size else []
        flags = [is_extreme[side][at, None] for side, at in self.flags]

        count = len(self.numbers)
        values -= self.means[:count, None]
        values /= self.scales[:count, None]
        if self.soft_clip:
            values /= np.sqrt(1 + (values.clip(-1e9, 1e9) / _SOFT_LIMIT) ** 2)
        products = []
        if self.degree > 1:
            centred = self._products(values) - self.means[count:, None]
            products.append(centred / self.scales[count:, None])
        further = [*products, *pieces, *flags]
        return np.vstack([values, *further]) if further else values

    def _pieces(self, values: np.ndarray) -> np.ndarray:
        """Say how far each value has come through each bin, from -0.5 to 0.5."""
        which, starts, widths = self.bins
        shares = (values[which.astype(int)] - starts[:, None]) / widths[:, None]
        return shares.clip(0, 1) - 0.5

    @property
    def terms(self) -> list[tuple[int, ...]]:
        return [
            term
            for power in range(2, self.degree + 1)
            for term in combinations_with_replacement(range(len(self.numbers)), power)
        ]

    def _products(self, values: np.ndarray) -> np.ndarray:
        return np.array([values[list(term)].prod(axis=0) for term in self.terms])


def check_expansion(rows: int, numbers: int, degree: int) -> None:
    width = math.comb(numbers + degree, degree) - 1
    if degree > 1 and (width > MAX_POLYNOMIAL_COLUMNS or width * rows > MAX_POLYNOMIAL_CELLS):
        raise InputError(
            f"degree={degree} would turn {numbers} number columns into {width:,}, on {rows:,} "
            f"rows; the limits are {MAX_POLYNOMIAL_COLUMNS:,} columns and "
            f"{MAX_POLYNOMIAL_CELLS:,} cells. Lower degree, or keep fewer columns with --features."
        )


def _product(factors: list[Feature]) -> Feature:
    names = []
    for factor, repeats in groupby(factors):
        power = len(list(repeats))
        names.append(factor.name if power == 1 else f"{factor.name}^{power}")
    return Feature(" × ".join(names), tuple(name for factor in factors for name in factor.columns))
