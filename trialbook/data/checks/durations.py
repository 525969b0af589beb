"""A target that looks like a duration, beside a column that says which have not ended yet."""

from trialbook.data.evidence.names import names_a_duration, names_an_ending
from trialbook.data.table import Table
from trialbook.errors import Notice


def unfinished_durations(table: Table) -> list[Notice]:
    is_scale = not table.classes or (table.label_type != "str" and len(table.classes) > 2)
    if not (is_scale and names_a_duration(table.target)) or table.labels.min() < 0:
        return []
    for column in table.columns:
        cells = table.frame[column.name]
        if not names_an_ending(column.name):
            continue
        is_date_or_blank = column.kind == "date" and column.missing
        if is_date_or_blank or 2 in (cells.nunique(), cells.nunique(dropna=False)):
            message = (
                f"{table.target!r} looks like a duration, and {column.name!r} like whether it has "
                "ended. One that goes on is only a lower bound, so the predictions would be too "
                f"short. If so, pass --event {column.name!r}."
            )
            return [Notice("unfinished_durations", column.name, message)]
    return []
