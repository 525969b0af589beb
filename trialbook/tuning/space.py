"""What a search varies: a family's own ranges, or a user's function of an Optuna trial."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

from optuna.trial import BaseTrial, FixedTrial, FrozenTrial

from trialbook.errors import InputError, choices_for
from trialbook.families.custom import describe
from trialbook.families.family import Family, Shape
from trialbook.families.parameters import AUTO, Params, Range, Windows
from trialbook.families.registry import CUSTOM, get_family
from trialbook.tasks.task import Task
from trialbook.tuning.plain_trial import PlainTrial

_EARLY_TRIALS = 30


class Other(NamedTuple):
    """In a first trial: an encoding other than the best so far, by its place among the rest."""

    place: int


@dataclass(frozen=True)
class Space:
    family: Family
    shape: Shape
    fixed: Params
    ranges: dict[str, Range] = field(default_factory=dict)
    function: Callable[[Any], Params] | None = None  # in place of the family's ranges
    vary: tuple[str, ...] = ()  # the user chose what varies, and so means to see its whole range
    typed: tuple[str, ...] = ()  # the ranges that the user gave as LOW:HIGH
    label: str | None = None  # of a user's own estimator in a comparison
    head_start: tuple[Params, ...] = ()  # settings that did well on an earlier table: tried first
    earlier_weights: tuple[float, ...] = ()  # of the first of those, in the model that is renewed
    suited: tuple[Params, ...] = ()  # to the problem: tried before the family's own

    @classmethod
    def of_family(
        cls,
        family: Family,
        shape: Shape,
        given: Params,
        vary: Sequence[str] = (),
        function: Callable | None = None,
    ) -> Space:
        """`given` holds the fixed parameters, and those typed as ranges."""
        given = family.renamed(given)
        fixed = family.parse(
            {name: given[name] for name in given if not Range.is_typed(given[name])}
        )
        known = family.space(shape, fixed) | family.encodings(shape)
        if "class_weight" not in family.parameters:
            known.pop("class_weight", None)
        typed = {
            name: _typed_range(family, name, value, known.get(name))
            for name, value in given.items()
            if Range.is_typed(value)
        }
        for name in vary:
            if name not in known | typed:
                raise InputError(f"{family.name} cannot vary {name!r}. {choices_for(name, known)}")
            if name in fixed:
                raise InputError(f"{name} is both varied and fixed. Take it out of --vary or -P.")
        names = vary or [name for name in known if known[name].usual and name not in fixed]
        if function:  # the folds still decide on the target's logarithm
            names = [name for name in names if name == "target_transform"]
        ranges = {name: known[name] for name in known if name in names} | typed
        return cls(family, shape, fixed, ranges, function, tuple(vary), tuple(typed))

    @classmethod
    def of_estimator(
        cls, given: Any, task: Task, shape: Shape, params: Params, label: str | None = None
    ) -> Space:
        """`given` is an estimator, or a function from a trial to one."""
        family = get_family(CUSTOM, task.name)
        ranges = {
            name: Range.typed(name, value, None)
            for name, value in params.items()
            if Range.is_typed(value)
        }
        fixed = {name: value for name, value in params.items() if name not in ranges}
        if hasattr(given, "fit"):
            fixed |= family.parse({"estimator": given})
            return cls(family, shape, fixed, ranges, label=label)
        return cls(
            family, shape, fixed, ranges, lambda trial: {"estimator": given(trial)}, label=label
        )

    @property
    def name(self) -> str:
        return self.label or self.family.name

    @property
    def is_one_setting(self) -> bool:
        return not (self.ranges or self.function) and (
            bool(self.label) or not self.family.parameters
        )

    def params(self, trial: BaseTrial) -> Params:
        varied = self.family.renamed(self.function(PlainTrial(trial))) if self.function else {}
        for name, span in self.ranges.items():
            if name not in varied or name in self.typed:
                varied[name] = span.suggest(trial, name)
        return self._completed(self.family.parse(varied | self.fixed))

    def _completed(self, given: Params) -> Params:
        return self.family.complete(self.family.search_defaults(self.shape, given) | given)

    @cached_property
    def first_params(self) -> Params:
        """About what the first trial will have, to estimate its cost by."""
        likeliest = {name: choices[0] for name, choices in self.encodings.items()}
        return self._completed(likeliest | next(iter(self.first_trials), {}) | self.fixed)

    def replay(self, sampled: Params, number: int = 0) -> Params:
        return self.params(FixedTrial(sampled, number))

    @cached_property
    def encodings(self) -> dict[str, tuple[Any, ...]]:
        """The ways to prepare the table that are searched, and their choices."""
        return {
            name: self.ranges[name].choices
            for name in self.family.encodings(self.shape)
            if name in self.ranges
        }

    @cached_property
    def first_trials(self) -> list[Params]:
        """The family's known good settings, as far as they differ within this space. The first is
        also tried with each other encoding; a setting that names none takes the best so far."""
        earlier = self._within_ranges(self.head_start)
        known = [*self.suited, *self.family.first_trials(self.shape)]
        first, *rest = self._within_ranges(known) or [{}]
        with_others = [
            first | {name: Other(1)} for name, choices in self.encodings.items() if len(choices) > 1
        ]
        if not (first or self.encodings):
            return earlier
        return [*earlier, first, *with_others, *rest]

    def work(self, params: Params, rows: int) -> float:
        """Estimate one fit on so many of the table's rows."""
        return self.family.work(self.shape, params, self.family.rows_fitted(self.shape, rows))

    def _within_ranges(self, settings: Sequence[Params]) -> list[Params]:
        found: list[Params] = []
        for setting in settings:
            within = {
                name: setting[name] for name in setting if self.function or name in self.ranges
            }
            if within and within not in found:
                found.append(within)
        return found

    def windows(self, place: int, best: Params | None) -> Windows:
        """Windows are about time, so they apply only where the folds choose how long a fit runs."""
        unsampled = self.family.search_defaults(self.shape, self.fixed) | self.fixed
        is_early = len(self._within_ranges(self.head_start)) <= place < _EARLY_TRIALS
        if self.vary or AUTO not in unsampled.values() or not is_early:
            return {}
        windows = self.family.windows(best)
        return {name: windows[name] for name in windows if name in self.ranges.keys() - self.typed}

    @property
    def asked(self) -> list[list[str]]:
        """What the user said of the ranges, as against the family's own."""
        return [
            sorted(self.vary),
            [f"{name} {self.ranges[name].low}:{self.ranges[name].high}" for name in self.typed],
        ]

    def with_stored_ranges(self, stored: dict[str, list[Any]]) -> Space:
        """Take the ranges that `stored_ranges` gave, perhaps in a release that had others."""
        ranges = {}
        for name, values in stored.items():
            are_booleans = [isinstance(value, bool) for value in values]
            if are_booleans == [False, False, True]:  # a range of numbers, and not three choices
                low, high, log = values
                open_ended = self.ranges.get(name, Range()).open_ended
                ranges[name] = Range(low, high, log, open_ended=open_ended)
            else:
                ranges[name] = Range(choices=tuple(values))
        return replace(self, ranges=ranges)

    def stored_ranges(self) -> dict[str, list[Any]] | str:
        """Give the ranges in JSON's terms. A function's show only when it is called."""
        if self.function:
            return "a function"
        return {
            name: list(span.choices) or [span.low, span.high, span.log]
            for name, span in self.ranges.items()
        }

    def stored_fixed(self) -> str:
        return repr(dict(sorted(describe(self.fixed).items())))

    def changes(self, trial: FrozenTrial) -> tuple[Params, dict[str, Any]]:
        """The parameters and distributions that this space makes of an earlier trial's values."""
        again = FixedTrial(trial.params, trial.number)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Optuna warns of a value outside the new range
            return self.params(again), again.distributions


def _typed_range(family: Family, name: str, given: str, own: Range | None) -> Range:
    """Read `LOW:HIGH`. Each end must be a value that the parameter allows."""
    typed = Range.typed(name, given, own)
    low = family.parse({name: typed.low})[name]
    high = family.parse({name: typed.high})[name]
    if own and not own.choices and isinstance(low, int) != isinstance(own.low, int):
        return typed
    return replace(typed, low=low, high=high)
