"""What a search varies: a family's own ranges, or a user's function of an Optuna trial."""

import re
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from itertools import chain, count
from typing import Any, NamedTuple

from optuna.trial import BaseTrial, FixedTrial, FrozenTrial

from trialbook.data.split import THREE_PASSES_BELOW
from trialbook.errors import InputError, choices_for
from trialbook.evaluation.blend import BLEND
from trialbook.families.custom import describe
from trialbook.families.family import Family, Shape
from trialbook.families.parameters import AUTO, Params, Range, Windows
from trialbook.families.registry import (
    BASELINE,
    CUSTOM,
    FAMILIES,
    default_families,
    family_name,
    get_family,
)
from trialbook.settings import Settings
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

    @classmethod
    def of_family(
        cls,
        family: Family,
        shape: Shape,
        given: Params,
        vary: Sequence[str] = (),
        function: Callable | None = None,
    ) -> "Space":
        """`given` holds the fixed parameters, and those typed as ranges."""
        given = family.renamed(given)
        fixed = family.parse({k: v for k, v in given.items() if not Range.typed(k, v, None)})
        own = family.space(shape, fixed) | family.encodings(shape)
        known = {
            name: each
            for name, each in own.items()
            if name != "class_weight" or name in family.parameters
        }
        typed = {k: found for k, v in given.items() if (found := Range.typed(k, v, known.get(k)))}
        for name, each in typed.items():
            ends = [family.parse({name: end})[name] for end in (each.low, each.high)]
            typed[name] = (
                replace(each, low=ends[0], high=ends[1])
                if name not in known
                or known[name].choices
                or isinstance(ends[0], int) == isinstance(known[name].low, int)
                else each
            )
        for name in vary:
            if name not in known | typed:
                raise InputError(f"{family.name} cannot vary {name!r}. {choices_for(name, known)}")
            if name in fixed:
                raise InputError(f"{name} is both varied and fixed. Take it out of --vary or -P.")
        names = vary or [name for name, each in known.items() if each.usual and name not in fixed]
        if function:  # the folds still decide on the target's logarithm
            names = [name for name in names if name == "target_transform"]
        ranges = {name: known[name] for name in known if name in names} | typed
        return cls(family, shape, fixed, ranges, function, tuple(vary), tuple(typed))

    @classmethod
    def of_estimator(
        cls, given: Any, task: Task, shape: Shape, fixed: Params, label: str | None = None
    ) -> "Space":
        """`given` is an estimator, or a function from a trial to one."""
        family = get_family(CUSTOM, task.name)
        ranges = {k: found for k, v in fixed.items() if (found := Range.typed(k, v, None))}
        fixed = {name: value for name, value in fixed.items() if name not in ranges}
        if hasattr(given, "fit"):
            return cls(
                family, shape, fixed | family.parse({"estimator": given}), ranges, label=label
            )
        return cls(
            family, shape, fixed, ranges, lambda trial: {"estimator": given(trial)}, label=label
        )

    @property
    def name(self) -> str:
        return self.label or self.family.name

    @property
    def is_one_setting(self) -> bool:
        return self.label is not None and not (self.ranges or self.function)

    def params(self, trial: BaseTrial) -> Params:
        varied = self.family.renamed(self.function(PlainTrial(trial))) if self.function else {}
        ranges = {k: v for k, v in self.ranges.items() if k not in varied or k in self.typed}
        varied |= {name: each.suggest(trial, name) for name, each in ranges.items()}
        given = self.family.parse(varied | self.fixed)
        return self.family.complete(self.family.search_defaults(self.shape, given) | given)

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
        found: list[Params] = []
        for setting in self.family.first_trials(self.shape):
            within = {k: v for k, v in setting.items() if self.function or k in self.ranges}
            if within and within not in found:
                found.append(within)
        if not self.encodings:
            return found
        first = found[0] if found else {}
        others = [
            first | {name: Other(number)}
            for name, choices in self.encodings.items()
            for number in range(1, min(len(choices), 2))
        ]
        return [first, *others, *found[1:]]

    def windows(self, number: int, best: Params | None) -> Windows:
        """Windows are about time, so they apply only where the folds choose how long a fit runs."""
        chosen = AUTO in (self.family.search_defaults(self.shape, self.fixed) | self.fixed).values()
        if self.vary or not chosen or number >= _EARLY_TRIALS:
            return {}
        return {
            k: v
            for k, v in self.family.windows(best).items()
            if k in self.ranges and k not in self.typed
        }

    @property
    def asked(self) -> list[list[str]]:
        """What the user said of the ranges, as against the family's own."""
        return [
            sorted(self.vary),
            [f"{name} {self.ranges[name].low}:{self.ranges[name].high}" for name in self.typed],
        ]

    def with_stored_ranges(self, stored: dict[str, list[Any]]) -> "Space":
        """With the ranges that `definition` gave, perhaps in a release that had others."""
        ranges = {}
        for name, each in stored.items():
            own = self.ranges.get(name, Range())
            numeric = (
                len(each) == 3 and isinstance(each[2], bool) and not isinstance(each[0], bool | str)
            )
            ranges[name] = (
                Range(each[0], each[1], each[2], open_ended=own.open_ended)
                if numeric
                else Range(choices=tuple(each))
            )
        return replace(self, ranges=ranges)

    def definition(self) -> dict[str, Any]:
        """In JSON's terms. A function's ranges show only when it is called: see `changes`."""
        ranges = {
            name: list(each.choices) or [asdict(each)[end] for end in ("low", "high", "log")]
            for name, each in self.ranges.items()
        }
        return {
            f"the space of {self.name}": "a function" if self.function else ranges,
            f"what is fixed in {self.name}": repr(dict(sorted(describe(self.fixed).items()))),
        }

    def changes(self, trial: FrozenTrial) -> tuple[Params, dict[str, Any]]:
        """The parameters and distributions that this space makes of an earlier trial's values."""
        again = FixedTrial(trial.params, trial.number)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Optuna warns of a value outside the new range
            return self.params(again), again.distributions


def spaces_to_compare(given: Any, task: Task, shape: Shape, settings: Settings) -> list[Space]:
    """Of our families by name, in their usual order, and then of the user's own estimators and
    functions, which a mapping may name. With none, all of ours that serve the task."""
    shape = replace(shape, hurried=bool(settings.seconds) or shape.rows < THREE_PASSES_BELOW)
    several = (
        given
        if isinstance(given, Iterable) and not isinstance(given, str) and not hasattr(given, "fit")
        else [given]
    )
    pairs = (
        list(given.items()) if isinstance(given, Mapping) else [(None, each) for each in several]
    )
    ours = (
        {family_name(each) for _, each in pairs if isinstance(each, str)}
        if pairs
        else default_families(task.name)
    )
    spaces = [
        Space.of_family(get_family(name, task.name), shape, {}) for name in FAMILIES if name in ours
    ]
    for name, each in (pair for pair in pairs if not isinstance(pair[1], str)):
        if isinstance(each, type) or not (callable(each) or hasattr(each, "fit")):
            raise InputError(
                f"families has {each!r}. Give names, instances of estimators, or functions from an "
                "Optuna trial to one."
            )
        named = str(name or getattr(each, "__name__", type(each).__name__))
        stem = re.sub(r"[^\w-]+", "", named, flags=re.ASCII) or CUSTOM
        taken = {*FAMILIES, BASELINE, BLEND, *(space.name for space in spaces)}
        labels = chain([stem], (f"{stem}_{n}" for n in count(2)))
        label = next(label for label in labels if label not in taken)
        spaces.append(Space.of_estimator(each, task, shape, {}, label))
    able = [space.family for space in spaces if space.family.runs_on_gpu]
    if settings.device != "cpu" and not able:
        raise InputError(
            f"None of these families runs on {settings.device}. Add xgboost, or leave out --device."
        )
    for family in [] if settings.scheduler else able:  # there the workers check
        family.check_device(settings.device)
    return spaces
