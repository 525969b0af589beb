"""Numbers that say which rows belong together: by group, by time, or as copies."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from trialbook.data.table import LeftOut, Table
from trialbook.io.dates import read_date

# Where a group may be hidden in an identifier. Each pattern captures that part.
IDENTIFIER_PARTS = (
    r"^(.*[^\W_])[\W_]+[^\W_]+(?:\.[A-Za-z]\w{1,3})$",  # a file's name without its last part
    r"^(.*[^\W_])[\W_]+[^\W_]+$",  # all but the last part: `S01` of `S01_3`
    r"^(\D*\d+)",  # up to the first number: `P12` of `P12V3`
    r"^(\D*\d+\D+\d+)",  # up to the second number
    r"^([^\W_]+)",  # the first part
    r"([^\W_]+)$",  # the last part
    r"^[^\W_]+[\W_]+([^\W_]+)",  # the second part
    r"([A-Za-z]+-?\d+)",  # the first number that follows letters: `pt07` of `2021_3_pt07_a`
)
_YEAR_FIRST = re.compile(r"(?P<year>\d{4})[ /_-]?[HQMW](?P<period>\d\d?)", re.IGNORECASE)
_YEAR_LAST = re.compile(r"[HQMW](?P<period>\d\d?)[ /_-](?P<year>\d{4})", re.IGNORECASE)
_MOST_PERIODS = 5000
_YEARS = (1600, 2050)

_COMMON_PATTERN = 5  # rows are expected to have it by chance, so new rows will have it too
_NEIGHBOURS = 10
_NEAR = 0.15  # of the distance to the tenth neighbour; rare by chance in five dimensions or more
_FEWEST_MEASUREMENTS = 5
_MOST_MEASUREMENTS = 40
_FEWEST_VALUES = 20  # of a column that counts as a measurement


def group_names(values: pd.Series, part: str | None = None) -> pd.Series:
    """Give the column itself, or the part of it that a pattern captures."""
    if part is None or not isinstance(values.dtype, pd.CategoricalDtype):
        return values
    parts = values.cat.categories.str.extract(part, expand=False).to_numpy(object)
    codes = values.cat.codes.to_numpy()
    return pd.Series(parts[codes], dtype=object).mask(codes < 0)


def group_numbers(values: pd.Series) -> np.ndarray:
    """A row with no group is a group of its own."""
    numbers, names = pd.factorize(values)
    missing = numbers < 0
    return np.where(missing, len(names) - 1 + missing.cumsum(), numbers)


def time_numbers(table: Table, names: Sequence[str]) -> np.ndarray:
    """Give each row's place in time, by columns from the coarsest to the finest.

    With no column, that is its place in the file. A row with no time gets -1.
    """
    if not names:
        return np.arange(len(table))
    parts = pd.DataFrame({name: as_time(table.frame[name]) for name in names})
    return parts.groupby(list(names), sort=True).ngroup().fillna(-1).to_numpy(np.int64)


def as_time(values: pd.Series) -> pd.Series:
    """Turn months' names into 1 to 12, and periods such as 2024Q3 or 2024-W07 into 202403 and
    202407. Other text becomes gaps. Numbers and dates stay as they are."""
    if not isinstance(values.dtype, pd.CategoricalDtype):
        return values
    levels = values.cat.categories
    numbers = np.full(len(levels) + 1, np.nan)  # the last is for a gap
    if len(levels) <= _MOST_PERIODS:
        numbers[:-1] = [_as_period(level) for level in levels]
    return pd.Series(numbers[values.cat.codes.to_numpy()], values.index)


def time_values(table: Table, name: str) -> np.ndarray:
    """Give a column as `as_time` does, without pandas' cost for each of many numbers."""
    values = table.rows[name]
    return values if isinstance(values, np.ndarray) else as_time(table.frame[name]).to_numpy()


def _as_period(text: str) -> float:
    found = _YEAR_FIRST.fullmatch(text) or _YEAR_LAST.fullmatch(text)
    if found:
        return 100 * int(found["year"]) + int(found["period"])
    if not text.isalpha():
        return np.nan
    date, _ = read_date(f"1 {text} 2000")
    return date.month if date else np.nan


def are_years(values: np.ndarray) -> bool:
    """Tell whether all numbers but the gaps could be years, whatever their column's name."""
    known = values[~np.isnan(values)]
    if not len(known) or (known % 1).any():
        return False
    return bool(_YEARS[0] <= known.min() and known.max() <= _YEARS[1])


def periods_of(times: np.ndarray, count: int) -> np.ndarray:
    """Number at most `count` stretches of about equally many rows. Equal times stay together."""
    rows_before = np.sort(times).searchsorted(times)
    return np.unique_inverse(rows_before * count // len(times)).inverse_indices


def described_by(table: Table) -> list[str]:
    """A copy may have an identifier of its own, but not another name or remark."""
    return [
        column.name for column in table.columns if column.used or column.reason is LeftOut.FREE_TEXT
    ]


def value_codes(table: Table, name: str) -> np.ndarray:
    """Number a column's values from 0. A gap is a value too."""
    return pd.factorize(table.frame[name], use_na_sentinel=False)[0]


def row_patterns(columns: Sequence[np.ndarray]) -> np.ndarray:
    """Number the distinct combinations of these columns of codes."""
    keys = np.zeros(len(columns[0]), np.uint64)
    for codes in columns:
        keys = pd.util.hash_array(keys + codes.astype(np.uint64))
    return pd.factorize(keys)[0]


def exact_copies(table: Table) -> np.ndarray:
    """Number the sets of equal rows. Rows of a pattern that chance would repeat stay apart."""
    columns = [value_codes(table, name) for name in described_by(table)]
    log_expected = np.full(len(table), np.log(len(table)))
    for codes in columns:
        log_expected += np.log(np.bincount(codes) / len(table))[codes]
    patterns = row_patterns(columns)
    counts = np.bincount(patterns)[patterns]
    common = log_expected > np.log(np.minimum(counts / 2, _COMMON_PATTERN))
    return group_numbers(pd.Series(patterns).mask(common))


def near_pairs(table: Table, asked: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pair the asked rows with those whose measurements are far nearer than their others'."""
    from sklearn.neighbors import NearestNeighbors

    x = _measurements(table)
    if x.shape[1] < _FEWEST_MEASUREMENTS or len(x) <= 2 * _NEIGHBOURS:
        return asked[:0], asked[:0]
    index = NearestNeighbors(n_neighbors=_NEIGHBOURS + 1, algorithm="brute").fit(x)
    distances, neighbours = index.kneighbors(x[asked])
    near = (distances < _NEAR * distances[:, -1:]) & (neighbours != asked[:, None])
    return asked[near.nonzero()[0]], neighbours[near]


def near_copies(table: Table) -> np.ndarray:
    """Number the sets of rows that are equal, or equal but for a little noise."""
    from scipy.sparse.csgraph import connected_components

    rows = np.arange(len(table))
    first, second = near_pairs(table, rows)
    exact = np.unique_all(exact_copies(table))
    first = np.concatenate([first, rows])
    second = np.concatenate([second, exact.indices[exact.inverse_indices]])
    links = sparse.coo_array((np.ones(len(first)), (first, second)), shape=(len(rows), len(rows)))
    return connected_components(links, directed=False)[1].astype(np.int64)


def _measurements(table: Table) -> np.ndarray:
    """(rows, columns): the ranks of the numbers that have many values."""
    names = [column.name for column in table.features if column.kind == "number"]
    numbers = table.frame[names[:_MOST_MEASUREMENTS]]
    varied = numbers.loc[:, numbers.nunique() >= _FEWEST_VALUES]
    return varied.rank(pct=True).fillna(0.5).to_numpy(float)
