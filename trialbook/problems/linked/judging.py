"""Saved models on later rows, each with the features that its related tables give it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from trialbook.data.loading import frame_of
from trialbook.data.rows import TypedRows
from trialbook.errors import Notice
from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.evaluation.known_model import KnownModel
from trialbook.fitting.later_data import LaterData, read_later_data
from trialbook.models.model import Model
from trialbook.problems.linked.completion import completing
from trialbook.problems.linked.training import LinkedDataset
from trialbook.problems.table.judging import TableJudging, knowing_most_classes
from trialbook.settings import Settings


@dataclass(frozen=True, eq=False)
class _LaterLinked(LaterData):
    def read_by(self, model: Model) -> tuple[TypedRows, list[Notice]]:
        return _read(model, self, self.source, self.settings)


class LinkedJudging(TableJudging):
    def later_data(
        self,
        models: Sequence[KnownModel],
        source: Any,
        settings: Settings,
        as_tested: Mapping[str, Any],
    ) -> LaterData:
        later = read_later_data(knowing_most_classes(models), source, settings, as_tested)
        return _LaterLinked(**vars(later))

    def as_read_by(self, rival: Model, later: LaterData, tested: EvaluatedModel) -> TypedRows:
        dataset = tested.dataset
        assert isinstance(dataset, LinkedDataset)
        return _read(rival, later, dataset.source, replace(dataset.settings, join=()))[0]


def _read(
    model: Model, later: LaterData, source: Any, settings: Settings
) -> tuple[TypedRows, list[Notice]]:
    """A model of the table alone may be among those that are compared."""
    cells = frame_of(later.grid)
    warnings: list[Notice] = []
    if model.problem_state:
        with completing(model, source, settings, warnings) as complete:
            cells = complete(cells)
    rows, of_reading = model.read(cells)
    return rows, [*warnings, *of_reading]


JUDGING = LinkedJudging()
