"""Columns that look like a group (a patient, a speaker, a shop) that nobody declared."""

import re

import numpy as np
import pandas as pd

from trialbook.problems import Notice
from trialbook.tables.table import Table

_SAMPLE_ROWS = 1500
_MIN_GROUPS = 8
_NEIGHBOUR_COLUMNS = 30
_GROUP_NAME = re.compile(
    r"(^|[^a-z])(id|subject|patient|participant|speaker|user|customer|client|session|device)$"
)


def undeclared_groups(table: Table, rows: np.ndarray) -> list[Notice]:
    """A group has many values of about equal frequency, and a name that says so, or rows that
    resemble each other: a row's nearest neighbour, by the other numbers, shares its value."""
    rows = np.sort(rows)
    sample = np.sort(np.random.default_rng(0).permutation(rows)[:_SAMPLE_ROWS])
    sampled = table.frame.take(sample)
    numbers = [column.name for column in table.features if column.kind == "number"]
    measured = sampled[numbers].loc[:, lambda frame: frame.nunique() > 2]
    measured = measured.iloc[:, :_NEIGHBOUR_COLUMNS]
    measured = ((measured - measured.mean()) / measured.std()).fillna(0)
    distances: np.ndarray | None = None
    found = []
    for column in table.columns:
        values = sampled[column.name]
        fractional = column.kind == "number" and (values.dropna() % 1).any()
        if fractional or column.kind == "date":
            continue
        values, embedded = table.frame[column.name].take(rows), False
        if values.dtype == "category" and values.is_unique and len(rows) <= 100_000:
            values, embedded = values.str.replace(r"(?<=\w)[_\-./ ]\d+$", "", regex=True), True
        codes = pd.factorize(values)[0]
        counts = np.bincount(codes[codes >= 0], minlength=1)
        effective = counts.sum() ** 2 / max((counts**2).sum(), 1)
        if len(counts) < _MIN_GROUPS or len(counts) > len(rows) / 2:
            continue
        name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", column.name).lower()
        in_runs = np.count_nonzero(np.diff(codes)) < 1.2 * len(counts)
        suspect = bool(_GROUP_NAME.search(name)) or (embedded and in_runs)
        even = effective >= max(_MIN_GROUPS - 1, 0.6 * len(counts))
        if not suspect and even and len(measured.columns.difference([column.name])) >= 2:
            distances = _distances(measured) if distances is None else distances
            own = _distances(measured[[column.name]]) if column.name in measured else 0
            others = distances - own
            np.fill_diagonal(others, np.inf)
            group = codes[np.searchsorted(rows, sample)]
            same = ((group == group[others.argmin(axis=1)]) & (group >= 0)).mean()
            suspect = (same - 1 / effective) / (1 - 1 / effective) >= (0.3 if in_runs else 0.6)
        if suspect:
            found.append(_notice(column.name, len(counts), embedded))
    return found


def _distances(numbers: pd.DataFrame) -> np.ndarray:
    x = numbers.to_numpy(np.float32)
    squares = (x**2).sum(axis=1)
    return squares[:, None] + squares - 2 * x @ x.T


def _notice(name: str, count: int, embedded: bool) -> Notice:
    what = f"{name!r}, without its last number," if embedded else repr(name)
    remedy = "put that part in a column of its own and name it with" if embedded else "use"
    flag = "--group" if embedded else f"--group {name}"
    message = (
        f"{what} looks like a group: {count:,} values, each with several related rows. A random "
        f"split puts a group on both sides, which overstates the score on new groups. To score "
        f"on new ones, {remedy} {flag}."
    )
    return Notice("possible_group", name, message)
