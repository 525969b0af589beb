"""The groups of protected columns, side by side."""

from collections.abc import Sequence

from trialbook.inspection.protected import Estimate, Group, ProtectedColumn
from trialbook.lists import joined
from trialbook.reporting.page import Grid, Section
from trialbook.reporting.wording.phrases import quoted
from trialbook.rounding import shown
from trialbook.tasks.group_measure import GroupMeasure

_MOST_NAMED = 5  # stand-ins, in a sentence
_LIMITS = (
    "The brackets are 95% intervals. These figures measure differences. They do not show that the "
    "model is fair, and the labels may be biased themselves."
)


def protected_section(columns: Sequence[ProtectedColumn]) -> Section:
    return Section(
        "protected", "How does it treat the protected groups?", protected_blocks(columns)
    )


def protected_blocks(columns: Sequence[ProtectedColumn]) -> list[str | Grid]:
    blocks: list[str | Grid] = []
    for column in columns:
        use = "uses" if column.is_used else "does not see"
        sentences = [f"The model {use} {column.name}.", _gaps(column), _stand_ins(column)]
        blocks += [" ".join(sentences), _grid(column)]
    return [*blocks, _LIMITS] if blocks else []


def protected_in_brief(columns: Sequence[ProtectedColumn]) -> list[str]:
    """Give each column's first clear gap and its best stand-in, for a report's first screen."""
    sentences = []
    for column in columns:
        gaps = _clear_gaps(column)
        words = f"No clear difference by {column.name} is seen."
        if gaps:
            words = f"By {column.name}, the groups clearly differ: {gaps[0]}."
        if column.stand_ins:
            words += f" It can guess {column.name} from {column.stand_ins[0].column}."
        sentences.append(words)
    return sentences


def _clear_gaps(column: ProtectedColumn) -> list[str]:
    return [
        f"{measure.title}, {_of_group(higher, measure)} against {_of_group(lower, measure)}"
        for measure, higher, lower in column.clear_gaps
    ]


def _gaps(column: ProtectedColumn) -> str:
    gaps = _clear_gaps(column)
    if not gaps:
        return f"These rows show no clear difference by {column.name}, though one may exist."
    return f"Its groups differ by more than chance: {'; '.join(gaps)}."


def _of_group(group: Group, measure: GroupMeasure) -> str:
    return f"{_text(group.estimates[measure.name].value, measure)} for {quoted(group.value)}"


def _stand_ins(column: ProtectedColumn) -> str:
    if column.of_all_columns is None:
        return "There are too few rows to look for columns that stand in for it."
    together = (
        f"its columns together tell the groups apart with a ROC AUC of {column.of_all_columns:.2f},"
        " where 0.5 is chance"
    )
    if not column.stand_ins:
        return f"No one column clearly stands in for {column.name}; {together}."
    named = [f"{one.column} ({one.roc_auc:.2f})" for one in column.stand_ins[:_MOST_NAMED]]
    if len(column.stand_ins) > _MOST_NAMED:
        named.append(f"{len(column.stand_ins) - _MOST_NAMED} more")
    verb = "stands" if len(named) == 1 else "stand"
    return f"Of the model's columns, {joined(named)} {verb} in for {column.name}; {together}."


def _grid(column: ProtectedColumn) -> Grid:
    rows = []
    for group in column.groups:
        cells = [_cell(group.estimates.get(measure.name), measure) for measure in column.measures]
        rows.append([group.value, f"{group.rows:,}", *cells])
    return Grid([column.name, "rows", *(measure.title for measure in column.measures)], rows)


def _cell(estimate: Estimate | None, measure: GroupMeasure) -> str:
    if estimate is None:
        return ""
    value, low, high = (_text(number, measure) for number in estimate[:3])
    return f"{value} ({low} to {high})"


def _text(value: float, measure: GroupMeasure) -> str:
    return f"{value:z.1%}" if measure.is_in_percent else shown(value, 3)
