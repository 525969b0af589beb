"""The `trialbook` command with one piece taken out: `python benchmarks/without.py PIECE WORDS…`."""

import sys
from collections.abc import Callable, Iterator
from typing import Any
from unittest.mock import patch

from trialbook.cli.main import main


def _family(name: str) -> Callable[[], Iterator[Any]]:
    def patches() -> Iterator[Any]:
        from trialbook.tuning import space

        usual = space.default_families
        yield patch.object(space, "default_families", lambda task: {*usual(task)} - {name})

    return patches


def _encoders() -> Iterator[Any]:
    from trialbook.families.family import Family
    from trialbook.families.mlp import NeuralNet

    def only_the_target(family: Any, shape: Any, usual: Any = Family.encodings) -> Any:
        return {k: v for k, v in usual(family, shape).items() if k == "target_transform"}

    for kind in (Family, NeuralNet):
        yield patch.object(kind, "encodings", only_the_target)


def _further_trials() -> Iterator[Any]:
    yield patch("trialbook.tuning.search._BLENDED_TRIALS", 1)


def _fold_means() -> Iterator[Any]:
    yield from _further_trials()
    yield patch("trialbook.families.stepwise.StepwiseFamily.averages_folds", False)
    yield patch("trialbook.tuning.budget.Budget.skips_refit", lambda *_: False)


def _member_refits() -> Iterator[Any]:
    yield patch("trialbook.tuning.budget._BLEND_SHARE", 0)
    yield patch("trialbook.tuning.budget.Budget.member_refit_seconds", lambda *_: None)


def _first_settings() -> Iterator[Any]:
    for name in ("lightgbm.LightGBM", "xgboost.XGBoost", "mlp.NeuralNet"):
        yield patch(f"trialbook.families.{name}.first_trials", lambda *_: [])


def _time_shares() -> Iterator[Any]:
    yield patch("trialbook.tuning.budget.Budget._share", lambda self, _: 1 / len(self._searches))


PIECES = {
    "mlp": _family("mlp"),
    "lightgbm": _family("lightgbm"),
    "the encoders": _encoders,
    "further trials in the blend": _further_trials,
    "those and the folds' mean": _fold_means,
    "refitting the blend's members": _member_refits,
    "the first settings": _first_settings,
    "the shares of time": _time_shares,
}

if __name__ == "__main__":
    for each in PIECES.get(sys.argv.pop(1), tuple)():
        each.start()
    main()
