"""A row of the tables in docs/performance.md, and the measured runs that go into one."""

import argparse
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path
from statistics import geometric_mean, median

from benchmarks.copies import Copy, plain_copies, unseen_copies
from benchmarks.processes import Timed, timed
from trialbook.rounding import shown


@dataclass(frozen=True)
class Inputs:
    copies: dict[str, Copy]
    seeds: Sequence[int]


@dataclass(frozen=True)
class Row:
    work: str
    ours: str
    peer: str
    result: str
    target: str
    met: bool


Part = Callable[[Inputs], Iterator[Row]]


def table_flags(copy: Copy, seed: int) -> tuple[object, ...]:
    return copy.path, "--target", copy.target, "--seed", seed


def noted(*command: object, timeout: float | None = None) -> Timed:
    run = timed(*command, timeout=timeout)
    words = " ".join(Path(str(word)).name for word in command[1:])
    print(f"{run.seconds:6.1f} s, test loss {loss(run):.5g}: {words}", file=sys.stderr, flush=True)
    return run


def loss(run: Timed, kind: str = "test") -> float:
    metrics = run.result.get("metrics", run.result)
    return metrics.get(f"{kind}_log_loss", metrics.get(f"{kind}_rmse"))


def times(runs: Sequence[Timed]) -> str:
    losses = shown(geometric_mean(map(loss, runs)))
    return f"{spread([run.seconds for run in runs], '.1f')} s; test {losses}"


def spread(values: Sequence[float], form: str) -> str:
    """The median, and the range where there is one."""
    ends = f" ({min(values):{form}}–{max(values):{form}})" if len(values) > 1 else ""
    return f"{median(values):{form}}{ends}"


def print_parts(about: str | None, parts: Sequence[Part], seeds: Sequence[int]) -> None:
    """The command line of a benchmark. It exits 1 if a target is missed."""
    by_name = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=about)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(by_name))
    parser.add_argument("--seeds", type=int, nargs="+", default=seeds, metavar="SEED")
    parser.add_argument("--tables", nargs="+", metavar="STEM", help="only these of the shared")
    parser.add_argument("--unseen", action="store_true", help="other tables than the shared")
    given = parser.parse_args()
    all_met = True
    print("| work | trialbook | peer | result | target | met |\n" + "| --- " * 6 + "|")
    with tempfile.TemporaryDirectory() as folder:
        copies = plain_copies(Path(folder), wider=True)
        if given.unseen:
            copies = unseen_copies(Path(folder))
        inputs = Inputs({name: copies[name] for name in given.tables or copies}, given.seeds)
        for row in (row for name in given.parts or by_name for row in by_name[name](inputs)):
            met = ("yes" if row.met else "**no**") if row.target else ""
            print("|", " | ".join([*astuple(row)[:-1], met]), "|", flush=True)
            all_met &= row.met
    sys.exit(not all_met)
