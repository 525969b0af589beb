"""Columns that only the passing of a row's duration fills in, so that no new row has them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from trialbook.data.checks.leaks import leaks
from trialbook.data.evidence.names import words_in
from trialbook.data.split import Split, subsample
from trialbook.data.table import LeftOut, Table
from trialbook.problems.survival.metrics import concordance, concordance_terms
from trialbook.problems.survival.timeline import records
from trialbook.problems.table.second_label import is_unusual
from trialbook.tasks.regression.checks import exact_leaks

_ROWS = 3000
_EVIDENCE = 3  # standard errors
_GROWING = 0.62  # a concordance, with the events and with the censoring
_GROWING_ALONE = 0.75  # with the events, since all rows may be censored at about one time
_FEWEST_CENSORED = 10  # before the longest duration
_RUNNING_TOTALS = {"total", "cumulative", "cum", "lifetime", "accumulated", "sum", "ltv"}
_STEADY_RATE = 0.1  # how far from a half the concordance of a total per unit of time may be
_MOST_NEGATIVE = 0.02  # of the values of a total
_MOST_BANDS = 30
_FEWEST_ROWS = 30  # that show a pattern
_OUT_OF_ORDER = 0.02  # of the rows that would be so in a column that says nothing
_BY_CHANCE = 1e-12


def hindsight(table: Table, split: Split) -> dict[str, str]:
    """Give the reason for each such column."""
    rows = subsample(split.train, _ROWS)
    signs = {
        _grows: f"it grows with {table.target!r}, as a running total does",
        _is_a_band: f"its values are ranges of {table.target!r}",
        _only_ended_rows_have: "it is filled in only for rows that have ended",
    }
    findings: dict[str, str] = {}
    for shows, why in signs.items():
        for column in table.features:
            if shows(table, column.name, rows):
                findings.setdefault(column.name, why)

    ended = table.labels["ended"].astype(int)
    of_events = replace(table, labels=ended, classes=("going on", "ended"))
    for notice in leaks(of_events, split, ended):
        if notice.code == "target_leak":
            findings.setdefault(str(notice.column), "it gives away which rows have ended")

    of_durations = replace(table, labels=table.labels["duration"])
    exact = exact_leaks(of_durations.without_columns(findings, LeftOut.DROPPED), rows)
    if exact:  # of a total and its rate, only the total is a leak
        names = [str(notice.column) for notice in exact]
        closest = max(names, key=lambda name: abs(_concordance(table, name, rows)[0] - 0.5))
        findings[closest] = f"{table.target!r} can be worked out from it"
    return findings


def _grows(table: Table, name: str, rows: np.ndarray) -> bool:
    """A trait that makes rows last says little of when their watching stops. A total says both."""
    if table.frame[name].dtype.kind != "f":
        return False
    with_events, error = _concordance(table, name, rows)
    if not with_events - _EVIDENCE * error > 0.5:
        return False
    is_named_so = bool(_RUNNING_TOTALS.intersection(words_in(name)))
    if with_events > _GROWING_ALONE and (is_named_so or _has_steady_rate(table, name, rows)):
        return True
    labels = table.labels[rows]
    censored = labels["duration"][~labels["ended"]]
    if np.count_nonzero(censored < labels["duration"].max()) < _FEWEST_CENSORED:
        return False
    with_censoring, error = _concordance(table, name, rows, of_censoring=True)
    return min(with_events, with_censoring) > _GROWING and with_censoring - _EVIDENCE * error > 0.5


def _has_steady_rate(table: Table, name: str, rows: np.ndarray) -> bool:
    """A total per unit of time says little of the duration. A trait divided by it says much."""
    values = table.as_numbers(name, rows)
    known = ~np.isnan(values) & (table.labels["duration"][rows] > 0)
    if not known.any() or np.mean(values[known] < 0) > _MOST_NEGATIVE:
        return False
    labels = table.labels[rows[known]]
    rates = values[known] / labels["duration"]
    return abs(concordance(labels, rates, np.ones(len(rates))) - 0.5) < _STEADY_RATE


def _is_a_band(table: Table, name: str, rows: np.ndarray) -> bool:
    """Sorted by their durations, the ended rows then pass through its values one by one."""
    ended = rows[table.labels["ended"][rows]]
    ended = np.random.default_rng(0).permutation(ended)  # the file may be sorted by the column
    ended = ended[np.argsort(table.labels["duration"][ended], kind="stable")]
    codes = pd.factorize(table.frame[name].take(ended), use_na_sentinel=False)[0]
    shares = np.bincount(codes) / len(codes)
    changes_by_chance = len(codes) * float(1 - shares @ shares)
    if len(shares) > _MOST_BANDS or changes_by_chance < max(_FEWEST_ROWS, 3 * len(shares)):
        return False
    changes = int(np.count_nonzero(np.diff(codes)))
    return changes - (len(shares) - 1) <= _OUT_OF_ORDER * changes_by_chance


def _only_ended_rows_have(table: Table, name: str, rows: np.ndarray) -> bool:
    """A trait that ends all of its rows would end them early, when few others are censored."""
    labels = table.labels[rows]
    is_filled = is_unusual(table.frame[name].take(rows))
    if is_filled.sum() < _FEWEST_ROWS or not labels["ended"][is_filled].all():
        return False
    edges = np.quantile(labels["duration"], np.linspace(0, 1, 11))
    tenths = edges.searchsorted(labels["duration"])
    chances = pd.Series(labels["ended"]).groupby(tenths).transform("mean")
    return bool(chances[is_filled].prod() < _BY_CHANCE)


def _concordance(
    table: Table, name: str, rows: np.ndarray, of_censoring: bool = False
) -> tuple[float, float]:
    """Give the column's own concordance, and its standard error."""
    values = table.as_numbers(name, rows)
    known = ~np.isnan(values)
    if not known.any():
        return np.nan, np.nan
    labels = table.labels[rows[known]]
    labels = records(labels["duration"], labels["ended"] != of_censoring)
    shares = np.ones(len(labels))
    terms = concordance_terms(labels, values[known], shares)
    return concordance(labels, values[known], shares), float(np.linalg.norm(terms))
