"""A log in DuckDB: its entities at some cut-offs, what each did next, and its features."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from trialbook.data.derived import as_kind, kind_of_type
from trialbook.errors import InputError
from trialbook.problems.events.calendar import calendar_values
from trialbook.problems.events.extent import Extent
from trialbook.problems.events.timing import Horizon, read_as_of
from trialbook.related.design import Design
from trialbook.related.features import Feature, features_of, rounded
from trialbook.related.layout import History, Place, comparable, equal
from trialbook.related.store import Store
from trialbook.sql.engine import literal, quoted

AS_OF = "as_of"
OUTCOME_REMEDY = "Give an aggregate of an entity's rows, such as count(*) = 0 or sum(amount)."
_LABEL_DIGITS = 12
_DRAWS = 1_000_003


@dataclass(frozen=True, eq=False)
class Log:
    """Subjects are frames of an `entity` and a `cutoff`."""

    store: Store
    design: Design
    horizon: Horizon
    as_of: Any = None  # a time of the log's own kind

    @classmethod
    def until(cls, store: Store, design: Design, horizon: Horizon, as_of: str | None) -> Log:
        """Forget every row from --as-of on."""
        if as_of is None:
            return cls(store, design, horizon)
        main = design.layout.main
        moment = read_as_of(as_of, main.columns[str(main.time)])
        for place in {view.places[str(view.time)] for view in design.layout.logs.values()}:
            if place.column in store.columns.get(place.table, ()):
                store.connection.execute(
                    f"DELETE FROM {quoted(place.table)} WHERE {place.sql} >= {literal(str(moment))}"
                )
        return cls(store, design, horizon, moment)

    @property
    def name(self) -> str:
        return self.design.layout.main.table

    @cached_property
    def extent(self) -> Extent:
        """Where outcomes are filled in later, it ends so much earlier."""
        counts = self.rows_by_step()
        if counts.empty:
            before = "" if self.as_of is None else " before --as-of"
            raise InputError(
                f"{self.name} has no row with an entity and a time{before}. Give rows that have."
            )
        as_of = None if self.as_of is None else float(self.design.clock.steps(self.as_of))
        extent = Extent.of(counts, self.horizon.steps, as_of)
        return extent._replace(end=extent.end - self.design.settling)

    @property
    def hole_in_words(self) -> str:
        assert self.extent.hole
        return " to ".join(map(self.design.clock.shown, self.extent.hole))

    def rows_by_step(self, history: History | None = None) -> pd.Series:
        query = (
            f"SELECT step, count(*) AS n FROM {self._events(history)} GROUP BY step ORDER BY step"
        )
        return self.store.frame(query).set_index("step")["n"]

    @cached_property
    def entities(self) -> pd.DataFrame:
        """Each `entity` with the step at which it was `first` seen, and a `draw` from 0 to 1.

        Another log makes one known only if the table of entities has it too.
        """
        layout = self.design.layout
        kind = layout.main.columns[str(layout.entity)].kind
        sightings = [f"SELECT entity, step FROM {self._events()}"]
        for history in layout.of_entity[1:] if layout.roster else ():
            assert layout.roster
            listed = layout.roster.end
            listed_kind = layout.tables[listed.table][listed.column].kind
            own_kind = layout.logs[history.log].columns[history.key].kind
            if kind == "number" or listed_kind != "number":  # else 17 may stand for 00017
                sightings.append(
                    f"SELECT {comparable(listed.sql, listed_kind, kind)}, step "
                    f"FROM {self._events(history)} JOIN {quoted(listed.table)} "
                    f"ON {equal('entity', listed.sql, own_kind, listed_kind)}"
                )
        return self.store.frame(
            f"SELECT entity, min(step) AS first, hash(entity) % {_DRAWS} / {_DRAWS} AS draw "
            f"FROM ({' UNION ALL '.join(sightings)}) WHERE entity IS NOT NULL "
            "GROUP BY entity ORDER BY entity"
        )

    @cached_property
    def outcome_type(self) -> str:
        """Its name in SQL. This also refuses what is no aggregate."""
        expression = self.design.outcome_expression
        source = self._events(names=self.design.outcome_columns)
        with expression.running(OUTCOME_REMEDY):
            relation = self.store.connection.sql(
                f"SELECT {self.design.outcome_sql} FROM {source} WHERE false"
            )
            if len(relation.fetchall()) != 1:
                raise expression.refusal(f"is no aggregate. {OUTCOME_REMEDY}")
        type_name = str(relation.types[0])
        if kind_of_type(type_name, expression) == "date":
            raise expression.refusal(f"gives a time. {OUTCOME_REMEDY}")
        return type_name

    @cached_property
    def outcome_of_nothing(self) -> Any:
        """That of an entity with no rows. If it is None, only those with rows get a label."""
        source = self._events(names=self.design.outcome_columns)
        return self.store.rows(f"SELECT {self._outcome} FROM {source} WHERE false")[0][0]

    def subjects_at(self, cutoffs: np.ndarray, share: float = 1.0) -> pd.DataFrame:
        """Give at each cut-off the entities that were known by then, or the same share of them."""
        drawn = self.entities[self.entities["draw"] < share]
        known = [drawn[drawn["first"] < cutoff].assign(cutoff=cutoff) for cutoff in cutoffs]
        return pd.concat(known, ignore_index=True)

    def labelled(self, cutoffs: np.ndarray, share: float) -> pd.DataFrame:
        """Give the subjects that have an `outcome` in the window after their cut-off."""
        drawn = self.entities[self.entities["draw"] < share]
        outcomes = self._outcomes(drawn["entity"], cutoffs, 0)
        if self.outcome_of_nothing is None:
            subjects = drawn.merge(outcomes).query("first < cutoff")
        else:
            subjects = self._with_outcomes(self.subjects_at(cutoffs, share), outcomes)
        subjects = subjects.dropna(subset="outcome")
        return subjects.sort_values(["cutoff", "entity"], ignore_index=True)

    def labels_a_cutoff(self, cutoffs: np.ndarray) -> float:
        """Estimate how many subjects have a label at one of these cut-offs."""
        if self.outcome_of_nothing is not None:
            return float(np.sort(self.entities["first"]).searchsorted(cutoffs).mean())
        windows = f"SELECT DISTINCT entity, step // {self.horizon.steps} FROM {self._events()}"
        ((pairs,),) = self.store.rows(f"SELECT count(*) FROM ({windows})")
        return pairs * self.horizon.steps / max(self.extent.end - self.extent.first, 1)

    def features(self, subjects: pd.DataFrame, features: Mapping[str, Feature]) -> pd.DataFrame:
        """Give the entity's column, `as_of` and the features."""
        self._keep_subjects(subjects)
        columns = features_of(self.store, self.design, features)
        times = self.design.clock.times(subjects["cutoff"])
        for name, feature in features.items():
            if feature.statistic == "calendar":
                columns[name] = calendar_values(feature, times)
            if feature.statistic == "past_outcome":
                cutoffs = subjects["cutoff"].unique()
                outcomes = self._outcomes(subjects["entity"], cutoffs, -1)
                past = self._with_outcomes(subjects[["entity", "cutoff"]], outcomes)["outcome"]
                columns[name] = past.to_numpy() if past.dtype.kind == "f" else pd.Categorical(past)
        keys = {self.design.layout.entity_key: subjects["entity"].to_numpy(), AS_OF: times}
        return pd.DataFrame(keys | {name: columns[name] for name in features})

    @property
    def _outcome(self) -> str:
        kind = kind_of_type(self.outcome_type, self.design.outcome_expression)
        return as_kind(self.design.outcome_sql, self.outcome_type, kind)

    def _outcomes(self, entities: pd.Series, cutoffs: np.ndarray, horizons: int) -> pd.DataFrame:
        """Give those of the windows that have rows, and begin so many horizons after a cut-off."""
        starts = self.horizon.after(cutoffs, horizons)
        ends = self.horizon.after(cutoffs, horizons + 1)
        self.store.put("windows", pd.DataFrame({"cutoff": cutoffs, "low": starts, "high": ends}))
        self.store.put("wanted", pd.DataFrame({"entity": entities.unique()}))
        with self.design.outcome_expression.running(OUTCOME_REMEDY):
            outcomes = self.store.frame(
                f"""
                SELECT entity, cutoff, {self._outcome} AS outcome
                FROM {self._events(names=self.design.outcome_columns)}
                JOIN (SELECT cutoff, unnest(range(low, high)) AS step FROM windows) USING (step)
                WHERE entity IN (FROM wanted) GROUP BY entity, cutoff
                """
            )
        if outcomes["outcome"].dtype.kind == "f":
            outcomes["outcome"] = rounded(outcomes["outcome"].to_numpy(), _LABEL_DIGITS)
        return outcomes.astype({"entity": entities.dtype})

    def _with_outcomes(self, subjects: pd.DataFrame, outcomes: pd.DataFrame) -> pd.DataFrame:
        joined = subjects.merge(outcomes, "left", ["entity", "cutoff"], indicator="side")
        has_no_rows = joined.pop("side") == "left_only"
        if self.outcome_of_nothing is not None:
            joined["outcome"] = joined["outcome"].mask(has_no_rows, self.outcome_of_nothing)
        return joined

    def _keep_subjects(self, subjects: pd.DataFrame) -> None:
        """Make the table `subjects`. Each has the companions of its latest row."""
        layout = self.design.layout
        self.store.put("asked", subjects[["entity", "cutoff"]].assign(row=np.arange(len(subjects))))
        selected = ["row", "cutoff", f"asked.entity AS {quoted(layout.entity_key)}"]
        source = "asked"
        for at, name in enumerate(layout.companions):
            own = str(layout.main.name_of(Place(layout.subjects.table, name)))
            selected.append(f"latest_{at}.value AS {quoted(name)}")
            source += f"""
                ASOF LEFT JOIN (
                    SELECT entity, step, max({quoted(own)}) AS value
                    FROM {self._events(names=[own])}
                    WHERE entity IN (SELECT entity FROM asked) GROUP BY entity, step
                ) latest_{at} ON asked.entity = latest_{at}.entity AND cutoff > latest_{at}.step"""
        self.store.keep("subjects", f"SELECT {', '.join(selected)} FROM {source}")

    def _events(self, history: History | None = None, names: list[str] | None = None) -> str:
        """Give a subquery of a log's rows, by default the main one's, with `entity` and `step`."""
        layout = self.design.layout
        history = history or layout.histories[0]
        log = layout.logs[history.log]
        key, time = quoted(history.key), quoted(str(log.time))
        return f"""(
            SELECT *, {key} AS entity, {self.design.clock.step_of(time)} AS step
            FROM {log.select([history.key, str(log.time), *(names or [])])}
            WHERE {key} IS NOT NULL AND {time} IS NOT NULL)"""
