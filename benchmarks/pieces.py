"""What each piece adds to the blend: `python -m benchmarks.pieces [--seed N] [--tables STEM …]`.

Every family's first settings are cross-validated once on each table. The blend of them all is then
set beside blends that lack a piece, on the test rows. No clock has a say in the result.
"""

import argparse
import tempfile
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import geometric_mean
from unittest.mock import patch

import numpy as np

from benchmarks.copies import Copy, plain_copies
from trialbook.families.parameters import Params
from trialbook.families.registry import default_families, get_family
from trialbook.fitting.dataset import prepare_dataset
from trialbook.fitting.final_fit import FinalFitJob
from trialbook.fitting.job_context import JobContext
from trialbook.selection.blend import blend
from trialbook.settings import Settings
from trialbook.tasks.out_of_fold import OutOfFold
from trialbook.tasks.task import Task
from trialbook.tuning.runners import quieten_solvers
from trialbook.tuning.space import Space
from trialbook.tuning.trial import TrialJob

TABLES = (
    "titanic_train",
    "raisin_dataset",
    "parkinsons",
    "winequality-red",
    "mammography",
    "concrete",
    "chocolate_ratings",
    "ames",
    "california_housing",
    "bike_hourly",
)
_SETTINGS = {"lightgbm": 4, "svm": 3, "xgboost": 2}  # of each other family, one
_WORK = 1.5  # seconds of one core for a fold, about what a default comparison allows


@dataclass(frozen=True)
class Member:
    family: str
    place: int  # among its family's first settings
    params: Params
    held: OutOfFold
    test_outputs: np.ndarray


# Each says whether a member stays when the piece is taken out.
PIECES: dict[str, Callable[[Member], bool]] = {
    "generated columns": lambda member: member.params.get("generated_columns") != "arithmetic",
    "all but each family's first setting": lambda member: member.place == 0,
    "`lightgbm`": lambda member: member.family != "lightgbm",
    "`mlp`": lambda member: member.family != "mlp",
    "`forest`": lambda member: member.family != "forest",
    "`svm`": lambda member: member.family != "svm",
}


def members_of(context: JobContext) -> Iterator[Member]:
    stop = threading.Event()
    shape = replace(context.shape, in_comparison=True)
    for name in default_families(context.task.name):
        family = get_family(name, context.task.name)
        usual = Space.of_family(family, shape, {}).first_params
        for place, setting in enumerate(family.first_trials(shape)[: _SETTINGS.get(name, 1)]):
            result = TrialJob(name, family.complete(usual | setting), work=_WORK)(context, stop)
            assert result.held, result.record.reason
            fit = FinalFitJob(name, result.record.params, curves=False)(context, stop)
            yield Member(name, place, result.record.params, result.held, fit.test_outputs)


def blended_loss(members: list[Member], context: JobContext) -> float:
    weights, _ = blend([member.held for member in members], context.task)
    outputs = np.tensordot(weights, [member.test_outputs for member in members], 1)
    return context.task.loss_of(context.table.labels[context.split.test], outputs)


def losses_without(copy: Copy, seed: int) -> dict[str, float]:
    """Give the test loss without each piece, as a multiple of that with all."""
    settings = Settings(target=copy.target, task=copy.task, seed=seed, split="random")
    context = prepare_dataset(copy.path, settings).job_context()
    members = list(members_of(context))
    losses = {
        piece: blended_loss(list(filter(stays, members)), context)
        for piece, stays in PIECES.items()
    }
    with patch.object(type(context.task), "mixing_trust", Task.mixing_trust):
        losses["the limit on extreme rows"] = blended_loss(members, context)
    whole = blended_loss(members, context)
    return {piece: loss / whole for piece, loss in losses.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=11)
    parser.add_argument("--tables", nargs="+", default=TABLES, metavar="STEM")
    given = parser.parse_args()
    quieten_solvers()
    with tempfile.TemporaryDirectory() as folder:
        copies = plain_copies(Path(folder), wider=True)
        by_table = {name: losses_without(copies[name], given.seed) for name in given.tables}
    print("| without | all tables | worse on | most on |\n" + "| --- " * 4 + "|")
    for piece in by_table[given.tables[0]]:
        ratios = {name: losses[piece] for name, losses in by_table.items()}
        worse = sum(ratio > 1.0005 for ratio in ratios.values())
        most = max(ratios, key=lambda name: ratios[name])
        mean = geometric_mean(ratios.values())
        print(f"| {piece} | {mean:.3f}× | {worse} of {len(ratios)} | {most}, {ratios[most]:.3f}× |")


if __name__ == "__main__":
    main()
