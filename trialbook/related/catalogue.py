"""The features that are worth working out, from a look at the rows before the test."""

import hashlib
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from itertools import count

import pandas as pd

from trialbook.data.evidence.names import names_a_key, names_row_numbers
from trialbook.related.design import Design
from trialbook.related.features import Feature
from trialbook.related.late_columns import sample
from trialbook.related.layout import History, Place, View
from trialbook.related.store import Store
from trialbook.sql.engine import quoted

_MOST_FEATURES = 300
_SAMPLE_ROWS = 20_000
_MOST_LEVELS = 5  # of a category, that get features of their own
_FEW_VALUES = 20
_LEAST_SHARE = 0.03  # of the rows, for such a level
_TELLS_TIME = 0.98  # the rank correlation with the time, from which a number is a calendar

# Each feature has a rank. Where there are too many, those of the highest number go.
_FIRST = 0
_SECOND = 1
Ranked = Iterator[tuple[int, Feature]]


@dataclass(frozen=True)
class Catalogue:
    store: Store
    design: Design
    before: int  # the step from which rows are not looked at
    may_use: Callable[[set[Place], str], bool]  # a column of this name, with these origins

    def features(self) -> dict[str, Feature]:
        ranked = list(self._looked_up())
        described: set[str] = set()
        for place, history in enumerate(self.design.layout.histories):
            ranked += self._of_history(place, history, described)
        ranked.sort(key=lambda pair: pair[0])
        named: dict[str, Feature] = {}
        for _, feature in ranked[:_MOST_FEATURES]:
            name = self._name(feature)
            names = (f"{name} ({number})" if number > 1 else name for number in count(1))
            named[next(name for name in names if name not in named)] = feature
        return named

    @property
    def may_use_outcome(self) -> bool:
        """Whether features may be made of the outcome's own past."""
        main = self.design.layout.main
        return all(self.may_use(main.origins([name]), name) for name in self.design.outcome_columns)

    @property
    def _spans(self) -> tuple[int, ...]:
        """A twelfth of the horizon, a third, the horizon, and three and twelve times that."""
        horizon = self.design.horizon
        return tuple(max(int(horizon * factor), 1) for factor in (1 / 12, 1 / 3, 1, 3, 12))

    def _name(self, feature: Feature) -> str:
        """An entity's own trait goes by its column's name alone, where that is clear."""
        layout = self.design.layout
        words = feature.in_words(self.design)
        place = layout.subjects.places.get(words)
        if layout.entity and place:
            columns = [other.column for other in layout.subjects.places.values()]
            return place.column if columns.count(place.column) == 1 else words
        return words

    def _looked_up(self) -> Ranked:
        subjects = self.design.layout.subjects
        keys = {place for link in self.design.layout.lookups for place in link}
        for name, column in subjects.columns.items():
            origins = subjects.origins([name])
            is_own = subjects.table in {place.table for place in origins}
            is_datable = column.kind != "date" or not self.design.clock.counts
            if is_own or origins <= keys or not is_datable or not self.may_use(origins, name):
                continue
            if name not in subjects.places or not self._names_rows(subjects.places[name]):
                yield _FIRST, Feature("looked_up", column=name)

    def _names_rows(self, place: Place) -> bool:
        """Tell whether a column is like a name or an address, which few rows share."""
        kind = self.store.columns[place.table][place.column].kind
        if kind == "date" or (kind == "number" and not names_a_key(place.column)):
            return False
        ((distinct, filled),) = self.store.rows(
            f"SELECT count(DISTINCT {place.sql}), count({place.sql}) FROM {quoted(place.table)}"
        )
        return distinct > max(filled / 2, _FEW_VALUES)

    def _of_history(self, place: int, history: History, described: set[str]) -> Ranked:
        """A looked-up table's columns are summed up for the first log that has it."""
        layout = self.design.layout
        log = layout.logs[history.log]
        assert log.time
        is_own = layout.entity is None or history in layout.of_entity
        is_main = is_own and history.log == layout.main.table
        of_subjects = {link.end.table for link in layout.subjects.links}
        tables = {link.end.table for link in log.links} - described - of_subjects - set(layout.logs)
        tables = {log.table} | (tables if is_own else set())
        described |= tables
        looked_up_keys = {link.end for link in log.links}
        names = [
            name
            for name, column in log.columns.items()
            if column.kind != "date"
            and name not in (history.key, log.time, layout.entity)
            and log.places.get(name) not in looked_up_keys
            and any(origin.table in tables for origin in log.origins([name]))
            and self.may_use(log.origins([name]), name)
        ]
        earlier = f"{self.design.clock.step_of(quoted(log.time))} < {self.before}"
        rows = sample(self.store, log, [log.time, history.key, *names], _SAMPLE_ROWS, earlier)
        if rows.empty:
            return
        rank = _FIRST if is_main or layout.entity is None else _SECOND
        for feature in self._of_rows(place, in_full=is_own):
            yield rank, feature
        has_measure = self.design.outcome_columns and self.design.has_numeric_outcome
        if history.log == layout.main.table and has_measure and self.may_use_outcome:
            for feature in self._of_outcome(place):
                yield _FIRST, feature
        for name in names:
            is_asked_about = is_main and name in self.design.outcome_columns
            is_far = name in log.places and log.places[name].table != log.table
            own_rank = _FIRST if is_asked_about else rank + 1 + is_far
            for feature in self._of_column(place, log, rows, name):
                yield own_rank, feature

    def _of_rows(self, place: int, in_full: bool) -> Iterator[Feature]:
        _, third, horizon, long, _ = self._spans
        yield Feature("recency", place)
        yield Feature("total", place, span=horizon)
        if not in_full:
            return
        for statistic in ("age", "gap", "gap_spread", "overdue"):
            yield Feature(statistic, place)
        for span in dict.fromkeys([*self._spans, None]):
            if span != horizon:
                yield Feature("total", place, span=span)
        for span in (horizon, long, None):
            yield Feature("total", place, "steps", span=span)
        for span in dict.fromkeys([third, horizon, long, None]):
            yield Feature("rate", place, "steps", span=span)
        yield Feature("rate", place, span=long)
        yield Feature("change", place, span=horizon)

    def _of_outcome(self, place: int) -> Iterator[Feature]:
        _, _, horizon, long, longest = self._spans
        for span in (horizon, long, longest):
            yield Feature("recent_mean", place, "outcome", span=span)
        yield Feature("mean", place, "outcome")

    def _of_column(self, place: int, log: View, rows: pd.DataFrame, name: str) -> Iterator[Feature]:
        values = rows[name].dropna()
        is_constant = values.nunique() < 2 and len(values) in (0, len(rows))
        if is_constant or names_row_numbers(name):
            return
        is_key = names_a_key(name) or log.places.get(name) in {link.start for link in log.links}
        is_whole = log.columns[name].spelling.get("whole")
        if log.columns[name].kind != "number" or (is_key and is_whole):
            yield from self._of_category(place, name, values, len(rows))
        elif values.nunique() < 2 or abs(values.rank().corr(rows[log.time].rank())) < _TELLS_TIME:
            yield from self._of_number(place, name, name in self.design.outcome_columns)

    def _of_number(self, place: int, name: str, in_full: bool) -> Iterator[Feature]:
        _, third, horizon, long, longest = self._spans
        statistics: list[tuple[str, int | None]] = [
            ("total", horizon),
            ("rate", long),
            ("recent_mean", long),
        ]
        statistics += [("mean", None), ("latest", None)]
        if in_full:
            statistics += [("total", third), ("total", long), ("total", None), ("change", horizon)]
            statistics += [("rate", horizon), ("rate", None), ("typical", None)]
            statistics += [("recent_mean", horizon), ("recent_mean", longest)]
            statistics += [("highest", None), ("lowest", None)]
        for statistic, span in statistics:
            yield Feature(statistic, place, "number", name, span=span)

    def _of_category(
        self, place: int, name: str, values: pd.Series, rows: int
    ) -> Iterator[Feature]:
        _, _, horizon, long, _ = self._spans
        counts = values.value_counts().sort_index().sort_values(ascending=False, kind="stable")
        levels = counts.index[counts >= _LEAST_SHARE * rows][:_MOST_LEVELS].tolist()
        if len(counts) > len(levels) + 1 or not levels:
            yield Feature("total", place, "new", name)
            yield Feature("total", place, "new", name, span=horizon)
        for level in levels:
            yield Feature("recency", place, "level", name, level)
            yield Feature("total", place, "level", name, level, horizon)
            yield Feature("mean", place, "level", name, level, long)
            yield Feature("mean", place, "level", name, level)


def without_repeats(features: pd.DataFrame, kept: Collection[str] = ()) -> list[str]:
    """Name the features that vary among these rows, and equal no earlier one."""
    names = []
    seen = set()
    for name, values in features.items():
        hashes = pd.util.hash_pandas_object(values, index=False).to_numpy()
        fingerprint = hashlib.sha256(hashes.data).digest()
        if name in kept or (fingerprint not in seen and (hashes != hashes[:1]).any()):
            names.append(name)
        seen.add(fingerprint)
    return names
