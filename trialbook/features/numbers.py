"""Numbers and dates → columns that no unit, offset or stray cell can blind a family to.

A cell far from all others counts as the nearest ordinary value. Trees hold float32, so a column
whose differences would be lost in that is shifted and scaled for them; others stay as they are.
New rows are expected to have new dates, so a date is extreme only if it is a placeholder.
"""

import math
from dataclasses import dataclass, field
from itertools import combinations_with_replacement, groupby

import numpy as np

from trialbook.data.extremes import REACH, ordinary_ranges, quantiles
from trialbook.data.rows import TypedRows
from trialbook.errors import InputError
from trialbook.features.dates import DAYS, Number
from trialbook.features.encoder import Encoder, Encoding, Feature, Matrix

MAX_POLYNOMIAL_COLUMNS = 10_000
MAX_POLYNOMIAL_CELLS = 100_000_000

# A date this far from all of training's stands for "unknown", as 1970-01-01 and 9999-12-31 do.
_PLACEHOLDER_DAYS = 30 * 365
# A trend is followed for this many times the span of its dates, and then held. The slope that a
# date of no meaning gets by chance has by then added about as much error as the model had.
_TREND_SPANS = 10

_LARGEST = 1e150  # its square is finite
_BLOCK_CELLS = 250_000  # so many stay in the processor's cache
_BINS, _MOST_BINS = 16, 1000  # for a column, and in all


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
        self.numbers = [Number(*each) for each in self.numbers]

    @classmethod
    def fit(cls, rows: TypedRows, numbers: list[Number], encoding: Encoding) -> "NumberEncoder":
        scaled = encoding.kind == "scaled"
        step = 8 * _BLOCK_CELLS // len(rows) + 1
        if scaled:
            check_expansion(len(rows), len(numbers), encoding.degree)
        blocks = (numbers[start : start + step] for start in range(0, len(numbers), step))
        bins = min(_BINS, _MOST_BINS // len(numbers)) * (encoding.numbers == "piecewise")
        found = np.hstack(
            [_statistics([n.values(rows) for n in block], encoding, bins) for block in blocks]
        )
        low, high, below, above, medians, means, scales, *edges = found
        reach = REACH * (high - low)
        beside = 0 if scaled else 0.05 * (high - low)
        fences = np.array([low - reach, high + reach])
        stand_ins = np.array([low - beside, high + beside])
        encoder = cls(numbers, scaled, fences, stand_ins, medians, means, scales)
        if not scaled:
            return encoder
        encoder._follow_trends(rows, low, high)
        encoder.soft_clip = encoding.numbers != "standard"
        if encoding.degree > 1:
            x = encoder.transform(rows)
            encoder.degree = encoding.degree
            products = encoder._products(x.T)
            spreads = np.where(np.ptp(products, axis=1) > 0, products.std(axis=1), 1)
            encoder.means = np.append(means, products.mean(axis=1))
            encoder.scales = np.append(scales, spreads)
        if bins > 2:
            starts = np.transpose(edges[:-1])
            widths = np.diff(edges, axis=0).T
            kept = (widths > 0) & (np.count_nonzero(widths, axis=1) > 2)[:, None]
            encoder.bins = np.array([np.nonzero(kept)[0], starts[kept], widths[kept]])
        encoder.flags = np.argwhere(np.array([below, above]) > 1).tolist()
        return encoder

    def transform(self, rows: TypedRows) -> Matrix:
        columns = [number.values(rows) for number in self.numbers]
        width = len(self.means) + self.bins.shape[1] + len(self.flags)
        matrix = np.empty((len(rows), width), np.float64 if self.scaled else np.float32)
        step = max(_BLOCK_CELLS // width, 256)
        for start in range(0, len(rows), step):
            matrix[start : start + step] = self._block(
                np.array([c[start : start + step] for c in columns])
            ).T
        return matrix

    @property
    def features(self) -> list[Feature]:
        plain = [number.feature for number in self.numbers]
        products = [_product([plain[at] for at in term]) for term in self.terms]
        pieces = [
            plain[int(at)]._replace(name=f"{plain[int(at)].name} above {start:.4g}")
            for at, start, _ in self.bins.T
        ]
        flags = [
            plain[at]._replace(name=f"{plain[at].name} (extremely {('low', 'high')[side]})")
            for side, at in self.flags
        ]
        return [*plain, *products, *pieces, *flags]

    def own_units(self, position: int, value: float) -> float:
        """A value of one of the matrix's first columns, as the table would have it."""
        return float(value * self.scales[position] + self.means[position])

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
        """(numbers, rows) → (features, rows)."""
        extreme = values < self.fences[0, :, None], values > self.fences[1, :, None]
        for side in (0, 1):
            np.copyto(values, self.stand_ins[side, :, None], where=extreme[side])
        if self.limits is not None:
            values.clip(self.limits[0, :, None], self.limits[1, :, None], out=values)
        if self.scaled:
            np.copyto(values, self.medians[:, None], where=np.isnan(values))
        count = len(self.numbers)
        more = []
        if self.bins.size:
            which, starts, widths = self.bins
            more.append(
                ((values[which.astype(int)] - starts[:, None]) / widths[:, None]).clip(0, 1) - 0.5
            )
        more += [extreme[side][at, None] for side, at in self.flags]
        values -= self.means[:count, None]
        values /= self.scales[:count, None]
        if self.soft_clip:
            values /= np.sqrt(1 + (values.clip(-1e9, 1e9) / 3) ** 2)
        if self.degree > 1:
            more.insert(
                0, (self._products(values) - self.means[count:, None]) / self.scales[count:, None]
            )
        return np.vstack([values, *more]) if more else values

    @property
    def terms(self) -> list[tuple[int, ...]]:
        return [
            term
            for power in range(2, self.degree + 1)
            for term in combinations_with_replacement(range(len(self.numbers)), power)
        ]

    def _products(self, values: np.ndarray) -> np.ndarray:
        return np.array([values[list(term)].prod(axis=0) for term in self.terms])


def _statistics(columns: list[np.ndarray], encoding: Encoding, bins: int) -> np.ndarray:
    """For each column: its ordinary range, the counts below and above that, its median, the centre
    and scale to take out, and the edges of its bins."""
    ordered = np.array(columns).clip(-_LARGEST, _LARGEST)
    ordered.sort()
    low, high = ordinary_ranges(ordered)
    span = np.where(high > low, high - low, 1)
    if encoding.kind != "scaled":
        size = np.maximum(np.abs(low), np.abs(high))
        lossy = (span < 1e-2) | (size > 1e3 * span) | (size > 1e30)
        unused = np.zeros(len(low))
        scales = np.where(lossy, 2 ** np.round(np.log2(span)), 1)
        return np.array([low, high, unused, unused, unused, np.where(lossy, low, 0), scales])
    below = (ordered < low[:, None]).sum(axis=1)
    above = (ordered > high[:, None]).sum(axis=1)
    ordered.clip(low[:, None], high[:, None], out=ordered)
    gaps = np.isnan(ordered)
    count = (ordered.shape[1] - gaps.sum(axis=1)).clip(1)
    middle = np.take_along_axis(ordered, np.column_stack([(count - 1) // 2, count // 2]), axis=1)
    medians = np.nan_to_num(middle.mean(axis=1))
    edges = quantiles(ordered, np.linspace(0, 1, bins + 1)).T
    between = (
        np.ptp(quantiles(ordered, [0.25, 0.75]), axis=1) / 1.35
        if encoding.numbers != "standard"
        else None
    )
    np.copyto(ordered, medians[:, None], where=gaps)
    ordered -= medians[:, None]
    ordered /= span[:, None]
    means = medians + span * ordered.mean(axis=1)
    scales = span * np.where(high > low, ordered.std(axis=1), 1)
    if between is not None:
        means = medians
        scales = np.where(between > 0, between, scales)
    return np.array([low, high, below, above, medians, means, scales, *edges])


def check_expansion(rows: int, numbers: int, degree: int) -> None:
    width = math.comb(numbers + degree, degree) - 1
    if degree > 1 and (width > MAX_POLYNOMIAL_COLUMNS or width * rows > MAX_POLYNOMIAL_CELLS):
        raise InputError(
            f"degree={degree} would turn {numbers} number columns into {width:,}, on {rows:,} "
            f"rows; the limits are {MAX_POLYNOMIAL_COLUMNS:,} columns and "
            f"{MAX_POLYNOMIAL_CELLS:,} cells. Lower degree, or keep fewer columns with --features."
        )


def _product(factors: list[Feature]) -> Feature:
    powers = ((each.name, len(list(same))) for each, same in groupby(factors))
    name = " × ".join(name if power == 1 else f"{name}^{power}" for name, power in powers)
    return Feature(name, tuple(column for each in factors for column in each.columns))
