"""--monotone for a forecast, which binds the coming values of a known column."""

from collections.abc import Mapping

from trialbook.data.conform import locate
from trialbook.errors import InputError
from trialbook.problems.series.history import History


def bound_columns(monotone: Mapping[str, int], history: History) -> dict[str, int]:
    """Check the option, and give it under the columns' exact names."""
    known = history.layout.known
    places = locate([column.name for column in known], list(monotone))
    bound = {}
    for given, direction in monotone.items():
        if given not in places:
            raise InputError(
                f"--monotone names {given!r}, which is not a --known column. A forecast can only "
                "be bound to a column that has a plan, so name it in --known too."
            )
        name = known[places[given]].name
        levels = history.levels.get(name, ())
        if len(levels) > 2:
            raise InputError(
                f"--monotone names {name!r}, which has {len(levels):,} different values in no "
                "order. Write them as numbers, or name a category of two levels."
            )
        bound[name] = direction
    return bound
