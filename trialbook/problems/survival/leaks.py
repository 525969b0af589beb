"""Columns that only the passing of a row's duration fills in, so that no new row has them."""

from dataclasses import replace

import numpy as np

from trialbook.data.checks.leaks import leaks
from trialbook.data.evidence.names import words_in
from trialbook.data.split import Split, subsample
from trialbook.data.table import LeftOut, Table
from trialbook.problems.survival.metrics import concordance, concordance_terms
from trialbook.problems.survival.timeline import records
from trialbook.tasks.regression.checks import exact_leaks

_ROWS = 3000
_EVIDENCE = 3  # standard errors
_GROWING = 0.62  # a concordance, with the events and with the censoring
_GROWING_BY_ITS_NAME = 0.75  # with the events alone, as all may be censored at about one time
_FEWEST_CENSORED = 10  # before the longest duration
_RUNNING_TOTALS = {"total", "cumulative", "cum", "lifetime", "accumulated", "sum", "ltv"}


def hindsight(table: Table, split: Split) -> dict[str, str]:
    """Give the reason for each such column."""
    rows = subsample(split.train, _ROWS)
    growing = [column.name for column in table.features if _grows(table, column.name, rows)]
    findings = dict.fromkeys(growing, f"it grows with {table.target!r}, as a running total does")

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
    if with_events > _GROWING_BY_ITS_NAME and _RUNNING_TOTALS.intersection(words_in(name)):
        return True
    labels = table.labels[rows]
    censored = labels["duration"][~labels["ended"]]
    if np.count_nonzero(censored < labels["duration"].max()) < _FEWEST_CENSORED:
        return False
    with_censoring, error = _concordance(table, name, rows, of_censoring=True)
    return min(with_events, with_censoring) > _GROWING and with_censoring - _EVIDENCE * error > 0.5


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
