"""What a search varies: a family's own ranges, or a user's function of an Optuna trial."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from optuna.trial import BaseTrial, FixedTrial, FrozenTrial

from trialbook.errors import InputError, choices_for
from trialbook.families.family import Family, Shape
from trialbook.families.parameters import AUTO, Params, Range, Windows

_EARLY_TRIALS = 30


@dataclass(frozen=True)
class Space:
    family: Family
    shape: Shape
    fixed: Params
    ranges: dict[str, Range] = field(default_factory=dict)
    function: Callable[[BaseTrial], Params] | None = None  # in place of `ranges`
    named: bool = False  # the user chose what varies, and so means to see its whole range

    @classmethod
    def of_family(cls, family: Family, shape: Shape, fixed: Params, vary: Sequence[str]) -> "Space":
        known = family.space(shape, fixed)
        for name in vary:
            if name not in known:
                raise InputError(f"{family.name} cannot vary {name!r}. {choices_for(name, known)}")
            if name in fixed:
                raise InputError(f"{name} is both varied and fixed. Take it out of --vary or -P.")
        names = vary or [name for name, each in known.items() if each.usual and name not in fixed]
        ranges = {name: known[name] for name in known if name in names}
        return cls(family, shape, fixed, ranges, named=bool(vary))

    def params(self, trial: BaseTrial) -> Params:
        if self.function:
            varied = self.function(trial)
        else:
            varied = {name: each.suggest(trial, name) for name, each in self.ranges.items()}
        given = self.family.parse(varied | self.fixed)
        return self.family.complete(self.family.search_defaults(self.shape, given) | given)

    def replay(self, sampled: Params, number: int = 0) -> Params:
        return self.params(FixedTrial(sampled, number))

    @property
    def first_trials(self) -> list[Params]:
        """The family's known good settings, as far as they differ within this space."""
        found: list[Params] = []
        for setting in self.family.first_trials(self.shape):
            within = {k: v for k, v in setting.items() if self.function or k in self.ranges}
            if within and within not in found:
                found.append(within)
        return found

    def windows(self, number: int, best: Params | None) -> Windows:
        """Windows are about time, so they apply only where the folds choose how long a fit runs."""
        chosen = AUTO in (self.family.search_defaults(self.shape, self.fixed) | self.fixed).values()
        if self.named or not chosen or number >= _EARLY_TRIALS:
            return {}
        return {k: v for k, v in self.family.windows(best).items() if k in self.ranges}

    def definition(self) -> dict[str, Any]:
        """In JSON's terms. A function's ranges show only when it is called: see `changes`."""
        ranges = {
            name: list(each.choices) or [asdict(each)[end] for end in ("low", "high", "log")]
            for name, each in self.ranges.items()
        }
        return {
            f"the space of {self.family.name}": "a function" if self.function else ranges,
            f"what is fixed in {self.family.name}": repr(dict(sorted(self.fixed.items()))),
        }

    def changes(self, trial: FrozenTrial) -> tuple[Params, dict[str, Any]]:
        """The parameters and distributions that this space makes of an earlier trial's values."""
        again = FixedTrial(trial.params, trial.number)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Optuna warns of a value outside the new range
            return self.params(again), again.distributions
