"""What an evaluation knows of later rows, beside the model's scores on them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from trialbook.data.table import Table
from trialbook.errors import Notice
from trialbook.inspection.causes import Cause
from trialbook.inspection.column_tally import ColumnMove
from trialbook.models.model import Model
from trialbook.verdicts.change import Change


@dataclass(frozen=True, eq=False)
class LaterRows:
    model: Model
    model_uri: str  # as it was given, free of passwords
    table: Table
    rows: int  # with a label or without
    drift: list[Notice]
    moves: Sequence[ColumnMove]  # the columns that the model relies on come first
    then: Mapping[str, float]  # the model's scores at its test
    change: Change | None = None  # None where then and now cannot be compared
    remarks: Sequence[str] = ()  # further sentences on which rows were scored
    cause: Cause | None = None  # of a score that is worse

    @property
    def verdict(self) -> str | None:
        return self.change.verdict if self.change else None
