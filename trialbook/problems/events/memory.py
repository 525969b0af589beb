"""What a model of a log keeps beside its members, and how it opens a later log."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from trialbook.errors import InputError, Notice
from trialbook.io.cells import folded
from trialbook.models.model import Model
from trialbook.options.span import Span
from trialbook.problems.events.log import Log
from trialbook.problems.events.timing import Horizon
from trialbook.related.design import Design
from trialbook.related.features import Feature
from trialbook.related.store import Store
from trialbook.settings import Settings
from trialbook.sql.engine import connect

_FEW_ENTITIES = 0.1  # of those in training
_HORIZONS_READ = 3  # by most features


@dataclass(frozen=True, eq=False)
class Memory:
    """Times are in steps."""

    design: Design
    horizon: Horizon
    baseline: list[str]  # the features that the baseline reads
    traits: dict[str, str]  # the looked-up column of each feature that is one, used or not
    labels_everyone: bool  # or only the entities that have rows in a window
    stride: int  # between cut-offs
    tested_cutoffs: int
    share: float  # of the entities, that it learned from
    entities: int  # in the whole log
    first: int  # of the log's steps
    now: int  # when the log ended
    learned_until: int  # the end of the last window that it was fitted on
    tested_amount: float = 0.0  # the mean prediction at its test, if it predicts a count or a sum

    @classmethod
    def of(cls, model: Model) -> Memory:
        assert model.problem_state
        state = dict(model.problem_state)
        design = Design.from_dict(state.pop("design"))
        return cls(design, Horizon(Span.parse(state.pop("horizon")), design.clock), **state)

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"design": self.design.to_dict(), "horizon": str(self.horizon.span)}

    @contextmanager
    def opened(self, source: Any, settings: Settings) -> Iterator[Log]:
        with connect() as connection:
            store = Store(connection)
            self.design.load(store, source, settings)
            log = Log.until(store, self.design, self.horizon, settings.as_of)
            self._check_history(log)
            yield log

    def with_traits(self, names: Iterable[str]) -> Memory:
        """Add the named ones to the features, as --by needs."""
        wanted = set(map(folded, names))
        added = {
            name: Feature("looked_up", column=column)
            for name, column in self.traits.items()
            if folded(name) in wanted
        }
        return self.with_features(added)

    def with_features(self, added: dict[str, Feature]) -> Memory:
        return replace(self, design=replace(self.design, features=self.design.features | added))

    def has_few_of(self, log: Log) -> bool:
        """Tell whether a later log is an extract, such as the rows of one customer."""
        return len(log.entities) < _FEW_ENTITIES * self.entities

    def _check_history(self, log: Log) -> None:
        """With only the latest rows, every entity would seem new, and the quiet ones be missing."""
        extent = log.extent
        if extent.first <= self.first + self.horizon.steps or self.has_few_of(log):
            return
        clock = self.design.clock
        message = (
            f"{log.name} begins only on {clock.shown(extent.first)}, and the model works out each "
            f"entity's history. Give the whole log, from {clock.shown(self.first)} as in training."
        )
        needed = min(_HORIZONS_READ * self.horizon.steps, (self.now - self.first) // 2)
        if extent.now - extent.first < needed:
            raise InputError(message)
        log.store.warnings.append(Notice("events_missing", None, message))
