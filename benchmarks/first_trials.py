"""Derive a family's first settings on half of the tables, and judge them on the other half.

Run `python -m benchmarks.first_trials FAMILY`; each takes 5 to 15 minutes. Random settings are
scored on two folds of every table of 1,000 rows or more. They are then taken one at a time, each
the one that most improves the blend of those before it, allowing for its time.
"""

import argparse
import tempfile
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import optuna

from benchmarks.copies import Copy, plain_copies
from trialbook.data.split import Folds
from trialbook.families.parameters import Params
from trialbook.families.registry import default_families, get_family
from trialbook.fitting.dataset import prepare_dataset
from trialbook.rounding import significant
from trialbook.settings import Settings
from trialbook.tasks.task import Task
from trialbook.tuning.runners import quieten_solvers
from trialbook.tuning.sampler import TrialSampler
from trialbook.tuning.space import Space
from trialbook.tuning.trial import TrialJob

_FOLDS = 2
_MOST_ROWS = 12_000
_SECONDS = 4
_TIME_PENALTY = 0.01  # twice the time must lower the loss by 0.7%
_SHARES = np.linspace(0, 1, 6)
_LENGTH = 4


@dataclass(frozen=True)
class Scored:
    """All settings on one table."""

    task: Task
    labels: np.ndarray
    outputs: list[np.ndarray | None]  # None where it ran out of time
    seconds: list[float]

    def loss_and_seconds(self, order: Sequence[int]) -> tuple[float, float]:
        """Of these settings, each mixed into the blend of the earlier ones."""
        loss = partial(self.task.loss_of, self.labels)
        known = [each for each in self.outputs if each is not None]
        blend = max(known, key=loss)
        for new in (self.outputs[at] for at in order):
            if new is not None:
                blend = min((share * new + (1 - share) * blend for share in _SHARES), key=loss)
        return loss(blend) / min(map(loss, known)), sum(self.seconds[at] for at in order)


def scored(name: str, copy: Copy, count: int) -> tuple[list[Params], Scored] | None:
    """The family's own first settings, then random ones, which are the same for every table."""
    settings = Settings(target=copy.target, task=copy.task, seed=7, split="random")
    context = prepare_dataset(copy.path, settings).job_context()
    context.folds = Folds(context.folds.rows[:_FOLDS], _FOLDS)
    if name not in default_families(copy.task):
        return None
    space = Space.of_family(get_family(name, copy.task), context.shape, {})
    candidates = []
    results = []
    for number, given in enumerate([*space.family.first_trials(space.shape), *[{}] * count]):
        given = given | {option: choices[0] for option, choices in space.encodings.items()}
        windows = space.family.windows({"eta": 0.08, "rounds": 90})
        sampler = TrialSampler(0, number, given, {} if "eta" in given else windows)
        asked = optuna.create_study(sampler=sampler).ask()
        job = TrialJob(name, space.params(asked), rows=_MOST_ROWS, seconds=_SECONDS)
        results.append(job(context, threading.Event()))
        candidates.append({k: v for k, v in asked.params.items() if k not in space.encodings})
    labels = np.concatenate([context.table.labels[held] for _, held in context.folds.rows])
    outputs = [each.held.pooled().outputs if each.held else None for each in results]
    return candidates, Scored(context.task, labels, outputs, [r.record.seconds for r in results])


def judged(order: Sequence[int], tables: Sequence[Scored]) -> tuple[float, float]:
    """The loss beside each table's best single setting, and the seconds: geometric means."""
    losses, seconds = zip(*(table.loss_and_seconds(order) for table in tables), strict=True)
    return geometric_mean(losses), geometric_mean(seconds)


def derived(tables: Sequence[Scored]) -> list[int]:
    def cost(order: list[int]) -> float:
        loss, seconds = judged(order, tables)
        return loss * seconds**_TIME_PENALTY

    order: list[int] = []
    for _ in range(_LENGTH):
        others = (at for at in range(len(tables[0].seconds)) if at not in order)
        order = min(([*order, at] for at in others), key=cost)
    return order


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("family")
    parser.add_argument("--settings", type=int, default=24, help="how many random ones to try")
    given = parser.parse_args()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    quieten_solvers()
    with tempfile.TemporaryDirectory() as folder:
        copies = sorted(
            plain_copies(Path(folder), wider=True).values(), key=lambda c: (c.task, c.rows)
        )
        found = [scored(given.family, copy, given.settings) for copy in copies if copy.rows >= 1000]
    candidates = max((each[0] for each in found if each), key=lambda each: len(each[-1]))
    tables = [each[1] for each in found if each]
    order = derived(tables[::2])
    unseen = tables[1::2]
    own = len(candidates) - given.settings
    for at in order:
        print(
            at,
            {
                k: significant(v, 2) if isinstance(v, float) else v
                for k, v in candidates[at].items()
            },
        )
    random = np.random.default_rng(0)
    draws = [own + random.permutation(given.settings) for _ in range(10)]
    print("\n| on unseen tables | derived | the family's own | random |\n" + "| --- " * 4 + "|")
    for count in (1, 2, _LENGTH):
        lists = [[order], [list(range(own))], draws]
        cells = (np.mean([judged(one[:count], unseen) for one in each], axis=0) for each in lists)
        print(f"| the first {count} |", " | ".join(f"{x:.3f} in {s:.1f} s" for x, s in cells), "|")


if __name__ == "__main__":
    main()
