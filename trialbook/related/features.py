"""A subject's features at a cut-off, from the rows of earlier steps alone.

Each log is first summed by key and step. Every feature is then one aggregate over those sums, in
which `ago` counts the steps back from the cut-off, from 1.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from trialbook.io.cells import as_categories, as_text
from trialbook.related.layout import History, View, comparable
from trialbook.related.store import Store
from trialbook.sql.engine import literal, quoted

if TYPE_CHECKING:
    from trialbook.related.design import Design

LAST_VALUE = "last_value"

_DIGITS = 6
# A mean of cents often ends exactly between two decimals, where the least error would decide how it
# is rounded. So the point of decision is moved, to a fraction at which such means do not end.
_NUDGE = 0.0123
_NOTHING = 1e-9  # what is left when amounts cancel out

# What is summed for each key and step: its value, and how many rows that stands for.
_MEASURES = {
    "rows": ("count(*)", "count(*)"),
    "steps": ("1", "1"),
    "number": ("sum({column})", "count({column})"),
    "level": ("count(*) FILTER ({column} = {level})", "count(*)"),
    "outcome": ("{outcome}", "CAST({outcome} IS NOT NULL AS INT)"),
}
_MEASURES_IN_WORDS = {
    "rows": "{log}",
    "steps": "{unit} with {log}",
    "number": "{column} in {log}",
    "level": "{log} with {column} {level}",
    "new": "new values of {column} in {log}",
    "outcome": "{outcome} in {log}",
}

# `within` is 1 inside the feature's span, and `fading` falls to 1/e over it.
_STATISTICS = {
    "recency": "min(ago) FILTER ({value} > 0)",
    "age": "max(ago)",
    "gap": "avg(gap)",
    "gap_spread": "stddev_samp(gap)",
    "overdue": "min(ago) / avg(gap)",
    "total": "sum({value} * {within})",
    "change": "sum({value} * CASE WHEN ago <= {span} THEN 1 WHEN ago <= 2 * {span} THEN -1 END)",
    "mean": "sum({value} * {within}) / sum({count} * {within})",
    "typical": "avg({value})",
    "recent_mean": "sum({value} * {fading}) / sum({count} * {fading})",
    # A third of a horizon is added to the time that was watched, lest one row seem a high rate.
    "rate": "{horizon} * sum({value} * {fading}) / ({watched} + {horizon} / 3)",
    "latest": "arg_min({value} / {count}, ago) FILTER ({count} > 0)",
    "highest": "max({value} / nullif({count}, 0))",
    "lowest": "min({value} / nullif({count}, 0))",
}
_STATISTICS_IN_WORDS = {
    "recency": "{unit} without {what}",
    "age": "{unit} since {what} began",
    "gap": "usual {unit} between {what}",
    "gap_spread": "spread of the {unit} between {what}",
    "overdue": "time without {what}, in usual gaps",
    "total": "{what} {period}",
    "change": "{what} {period}, less those of the {length} before",
    "mean": "mean {what} {period}",
    "typical": "usual {what} on one of their {unit}",
    "recent_mean": "mean {what}, {lately}",
    "rate": "{what} per {horizon}, {lately}",
    "latest": "latest {what}",
    "highest": "highest {what}",
    "lowest": "lowest {what}",
}
_ZERO_WITHOUT_ROWS = ("total", "change", "rate")


@dataclass(frozen=True)
class Feature:
    # One of `_STATISTICS`; or `looked_up`; or `past_outcome`, in the last horizon; or `calendar`;
    # or a log's `last_value`, from which no model learns.
    statistic: str
    history: int | None = None  # its place among the layout's
    measure: str = "rows"
    column: str | None = None
    level: str | float | None = None
    span: int | None = None  # in steps; None for all time

    def is_watched(self, horizon: int) -> bool:
        """Whether a shift in it is told. Most others follow these, or grow as time passes."""
        is_latest = self.statistic == "total" and self.span == horizon
        return is_latest and self.measure != "steps"

    def in_words(self, design: Design) -> str:
        clock = design.clock
        if self.statistic == "past_outcome":
            return f"{design.outcome} in the last {clock.span_in_words(design.horizon)}"
        if self.statistic == "calendar":
            return self.measure
        if self.history is None:
            is_date = design.layout.subjects.columns[str(self.column)].kind == "date"
            return f"{clock.unit} since {self.column}" if is_date else str(self.column)
        what = _MEASURES_IN_WORDS[self.measure].format(
            log=design.layout.histories[self.history].name,
            unit=clock.unit,
            outcome=design.outcome,
            column=self.column,
            level=as_text(self.level),
        )
        length = clock.span_in_words(self.span or 0)
        words = _STATISTICS_IN_WORDS[self.statistic]
        if self.statistic == "mean" and self.measure == "level":
            words = "share of {what} {period}"
        return words.format(
            what=what,
            unit=clock.unit,
            length=length,
            period=f"in the last {length}" if self.span else "so far",
            lately=f"mostly of the last {length}" if self.span else "on average",
            horizon=clock.span_in_words(design.horizon),
        )


def features_of(store: Store, design: Design, features: Mapping[str, Feature]) -> dict[str, Any]:
    """Give them for the table `subjects`, in the order of its `row`, which counts from 0."""
    layout = design.layout
    count = store.rows("SELECT count(*) FROM subjects")[0][0]
    columns: dict[str, Any] = {}
    for place, history in enumerate(layout.histories):
        own = {name: one for name, one in features.items() if one.history == place}
        for name in [name for name in own if own[name].statistic == LAST_VALUE]:
            columns[name] = _last_value(store, design, history, str(own.pop(name).column))
        if own:
            columns |= _of_history(store, design, history, own, count)
    for name, feature in features.items():
        if feature.statistic == "looked_up":
            columns[name] = _looked_up(store, design, str(feature.column))
    return columns


def rounded(values: np.ndarray, digits: int) -> np.ndarray:
    """Keep so many digits, so that the order of a sum's terms changes nothing."""
    values = np.where(np.abs(values) < _NOTHING, 0, values)
    with np.errstate(divide="ignore", invalid="ignore"):
        scale = 10 ** np.maximum(digits - 1 - np.floor(np.log10(np.abs(values))), 0)
        kept = np.round(values * scale + _NUDGE) / scale
    return np.where(values == 0, 0, np.where(np.isfinite(kept), kept, np.nan))


def _looked_up(store: Store, design: Design, name: str) -> np.ndarray | pd.Categorical:
    subjects = design.layout.subjects
    kind = subjects.columns[name].kind
    value = quoted(name)
    if kind == "date":
        ago = f"cutoff - {design.clock.step_of(value)}"
        value = f"CAST(CASE WHEN {ago} > 0 THEN {ago} END AS DOUBLE)"
    source = subjects.select([name], root="subjects")
    values = store.frame(f"SELECT {value} AS x FROM {source} ORDER BY row")["x"]
    return values.to_numpy(float) if kind in ("date", "number") else as_categories(values)[0]


def _last_value(store: Store, design: Design, history: History, name: str) -> Any:
    log = design.layout.logs[history.log]
    assert log.time
    key = _keep_keys(store, design, history)
    values = store.frame(
        f"""
        SELECT x FROM keyed ASOF LEFT JOIN (
            SELECT {key} AS key, {design.clock.step_of(quoted(log.time))} AS step,
                max({quoted(name)}) AS x
            FROM {log.select([history.key, log.time, name])}
            WHERE {quoted(name)} IS NOT NULL GROUP BY 1, 2) AS known
        ON keyed.key = known.key AND cutoff > step ORDER BY row
        """
    )["x"]
    return values.to_numpy() if values.dtype.kind in "fM" else as_categories(values)[0]


def _keep_keys(store: Store, design: Design, history: History) -> str:
    """Keep each subject's key as the table `keyed`, and give the log's key that matches it."""
    subjects = design.layout.subjects
    log = design.layout.logs[history.log]
    kinds = (subjects.columns[history.subject_key].kind, log.columns[history.key].kind)
    key = comparable(quoted(history.subject_key), *kinds)
    source = subjects.select([history.subject_key], root="subjects")
    store.keep("keyed", f"SELECT row, {key} AS key, cutoff FROM {source}")
    return comparable(quoted(history.key), *reversed(kinds))


def _of_history(
    store: Store, design: Design, history: History, features: dict[str, Feature], count: int
) -> dict[str, np.ndarray]:
    log = design.layout.logs[history.log]
    log_key = _keep_keys(store, design, history)
    measures = list(dict.fromkeys(map(_measure_of, features.values())))
    store.keep("sums", _sums_by_step(design, history, log, log_key, measures))
    aggregates = [
        f"CAST({_aggregate(one, measures.index(_measure_of(one)), design.horizon)} AS DOUBLE)"
        for one in features.values()
    ]
    found = store.connection.sql(
        f"""
        WITH pairs AS (
            SELECT *, CAST(cutoff - step AS DOUBLE) AS ago
            FROM sums JOIN (SELECT DISTINCT key, cutoff FROM keyed) USING (key)
            WHERE step < cutoff),
        aggregated AS (SELECT key, cutoff, {", ".join(aggregates)} FROM pairs GROUP BY key, cutoff)
        SELECT * EXCLUDE (key, cutoff) FROM keyed JOIN aggregated USING (key, cutoff)
        """
    ).to_arrow_table()
    rows, *values = found.columns
    columns = {}
    for (name, feature), own in zip(features.items(), values, strict=True):
        column = np.full(count, np.nan)
        column[rows.to_numpy()] = rounded(own.to_numpy(), _DIGITS)
        columns[name] = np.nan_to_num(column) if feature.statistic in _ZERO_WITHOUT_ROWS else column
    return columns


def _measure_of(feature: Feature) -> Feature:
    return Feature("", None, feature.measure, feature.column, feature.level)


def _sums_by_step(
    design: Design, history: History, log: View, key: str, measures: Sequence[Feature]
) -> str:
    assert log.time
    names = [history.key, log.time, *(one.column for one in measures if one.column)]
    outcome = ""
    if any(one.measure == "outcome" for one in measures):
        names += design.outcome_columns
        outcome = f"CAST({design.outcome_sql} AS DOUBLE)"
    sums = []
    firsts = []
    for place, one in enumerate(measures):
        column = quoted(one.column or "")
        level = literal(one.level) if isinstance(one.level, str) else repr(one.level)
        if one.measure == "new":
            firsts.append((place, column))
            continue
        value, count = _MEASURES[one.measure]
        terms = {"column": column, "level": level, "outcome": outcome}
        sums += [
            f"CAST({value.format(**terms)} AS DOUBLE) AS value_{place}",
            f"CAST({count.format(**terms)} AS DOUBLE) AS count_{place}",
        ]
    source = f"(SELECT key, step, {', '.join(sums or ['1'])} FROM events GROUP BY key, step)"
    for place, column in firsts:
        source += f"""
            LEFT JOIN (
                SELECT key, step, CAST(count(*) AS DOUBLE) AS value_{place} FROM (
                    SELECT key, min(step) AS step FROM events WHERE {column} IS NOT NULL
                    GROUP BY key, {column})
                GROUP BY key, step) USING (key, step)"""
    return f"""
        WITH events AS NOT MATERIALIZED (
            SELECT * FROM (
                SELECT *, {key} AS key, {design.clock.step_of(quoted(log.time))} AS step
                FROM {log.select(names)})
            WHERE key IN (SELECT key FROM keyed) AND step < (SELECT max(cutoff) FROM keyed))
        SELECT *, step - lag(step) OVER (PARTITION BY key ORDER BY step) AS gap
        FROM {source} ORDER BY key, step
        """


def _aggregate(feature: Feature, place: int, horizon: int) -> str:
    span = feature.span and int(feature.span)
    statistic = _STATISTICS[feature.statistic]
    if feature.statistic == "rate" and feature.measure in ("rows", "steps"):
        statistic = f"round({statistic}, 4)"  # a reason of 5e-08 rows would only puzzle
    return statistic.format(
        value=f"value_{place}",
        count=f"count_{place}",
        span=span,
        horizon=int(horizon),
        within=f"CAST(ago <= {span} AS DOUBLE)" if span else "1",
        fading=f"exp((0.5 - ago) / {span})" if span else "1",
        watched=f"{span} * (1 - exp(-max(ago) / {span}))" if span else "max(ago)",
    )
