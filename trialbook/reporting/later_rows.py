"""What an evaluation knows of later rows, beside the model's scores on them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from trialbook.data.table import Table
from trialbook.errors import Notice
from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.fitting.dataset import Dataset
from trialbook.inspection.causes import Cause
from trialbook.inspection.column_tally import ColumnMove
from trialbook.inspection.protected import ProtectedColumn
from trialbook.models.model import Model
from trialbook.verdicts.change import Change, Sample


@dataclass(frozen=True, eq=False)
class LaterRows:
    model: Model
    model_uri: str  # as it was given, free of passwords
    table: Table
    rows: int  # with a label or without
    then: Mapping[str, float]  # the model's scores at its test
    drift_in_words: str
    drift: Sequence[Notice] = ()
    moves: Sequence[ColumnMove] = ()  # the columns that the model relies on come first
    change: Change | None = None  # None where then and now cannot be compared
    remarks: Sequence[str] = ()  # further sentences on which rows were scored
    cause: Cause | None = None  # of a score that is worse
    protected: Sequence[ProtectedColumn] = ()  # of rows that have no labels

    @property
    def verdict(self) -> str | None:
        return self.change.verdict if self.change else None


@dataclass(frozen=True, eq=False)
class LaterScores:
    """What a problem makes of later rows, before they are compared with the model's test."""

    findings: LaterRows
    dataset: Dataset
    evaluated: EvaluatedModel | None  # None if no row has a label
    then: Mapping[str, Sample]  # of its test, by the metrics' names
    warnings: list[Notice]
