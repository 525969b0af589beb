"""Which of the tables' columns features may be made of, by the options and by hindsight."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from trialbook.errors import InputError, Notice, choices_for
from trialbook.io.cells import folded
from trialbook.related.layout import Layout, Place
from trialbook.settings import Settings


@dataclass(frozen=True)
class ColumnUse:
    """A name stands for that column of every table, unless it is written `table.column`."""

    requested: set[str]  # folded, as is the next
    dropped: set[str]
    hindsight: Mapping[Place, str]
    protected: tuple[str, ...]  # as given

    @classmethod
    def of(
        cls, settings: Settings, layout: Layout, hindsight: Mapping[Place, str], is_strict: bool
    ) -> ColumnUse:
        """Unless it `is_strict`, a column that was dropped need not be in the tables."""
        _check_names(settings.features, layout, "--features")
        if is_strict:
            _check_names(settings.drop, layout, "--drop")
        _check_names(settings.protected, layout, "--protected")
        requested = set(map(folded, settings.features))
        kept = {place: why for place, why in hindsight.items() if not spellings(place) & requested}
        return cls(requested, set(map(folded, settings.drop)), kept, settings.protected)

    def allows(self, origins: set[Place], name: str) -> bool:
        """A derived column may read one that is dropped, but none that is protected or knows
        the future."""
        names = {folded(name)}
        if names.union(*map(spellings, origins)) & set(map(folded, self.protected)):
            return False
        for place in origins:
            if name in (place.column, str(place)):
                names |= spellings(place)
        is_wanted = not self.requested or bool(names & self.requested)
        return is_wanted and not names & self.dropped and origins.isdisjoint(self.hindsight)

    @property
    def warnings(self) -> list[Notice]:
        return [
            Notice(
                "knows_the_future",
                place.column,
                f"{str(place)!r} is left out: it {why}, so it may know the future. If it was just "
                "the same at every earlier time, name it in --features, with the others to use.",
            )
            for place, why in self.hindsight.items()
            if not self.requested and not spellings(place) & self.dropped
        ]


def _check_names(given: Sequence[str], layout: Layout, flag: str) -> None:
    names = [name for view in layout.views for name in view.known_names]
    names += [name for columns in layout.tables.values() for name in columns]
    for name in given:
        if folded(name) not in map(folded, names):
            remedy = choices_for(str(name), dict.fromkeys(names))
            raise InputError(f"{flag} {name!r} is not a column of the tables. {remedy}")


def spellings(place: Place) -> set[str]:
    return {folded(place.column), folded(str(place))}
