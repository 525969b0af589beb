"""Columns of the tables as they stand for a subject at its cut-off, for options that name one."""

from collections.abc import Iterable

from trialbook.related.design import Design
from trialbook.related.features import LAST_VALUE, Feature
from trialbook.sql.expression import find_name


def looked_up_trait(design: Design, name: str) -> Feature | None:
    subjects = design.layout.subjects
    column = find_name(name, subjects.known_names)
    if not column or subjects.table in {place.table for place in subjects.origins([column])}:
        return None
    return Feature("looked_up", column=column)


def traits(design: Design, names: Iterable[str]) -> dict[str, Feature]:
    """Look each up, or else take its last value in a log. A name that no table has is left out."""
    found = {name: looked_up_trait(design, name) or _last_value(design, name) for name in names}
    return {name: feature for name, feature in found.items() if feature}


def totals(design: Design) -> dict[str, Feature]:
    """Give each number of an entity's own log, summed over the last horizon and over all time."""
    layout = design.layout
    numbers = [name for name, column in layout.main.columns.items() if column.kind == "number"]
    features = [
        Feature("total", 0, "number", name, span=span)
        for name in numbers
        if name not in (layout.entity, layout.main.time)
        for span in (design.horizon, None)
    ]
    return {feature.in_words(design): feature for feature in features}


def _last_value(design: Design, name: str) -> Feature | None:
    for place, history in enumerate(design.layout.histories):
        column = find_name(name, design.layout.logs[history.log].known_names)
        if column:
            return Feature(LAST_VALUE, place, column=column)
    return None
