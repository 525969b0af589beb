"""Us beside the peers in ../shared/peers: prints the table in docs/performance.md.

Run `make benchmark` on a machine with nothing else to do. It takes about an hour; name some of
the parts to run only those. Each measurement goes to standard error as it is made.
"""

import argparse
import subprocess
import sys
import tempfile
import venv
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median

from benchmarks import descent, tracking_cost
from benchmarks.copies import SHARED, Copy, plain_copies
from benchmarks.processes import TRIALBOOK, Timed, timed

SEEDS = (42, 1, 2)
TRIALS = 30
_REPEATS = 5
_FLAML_ENVIRONMENT = Path(sys.prefix, "flaml")

# The family, the table, how many times faster we mean to be, and on how many seeds if not all.
_SEARCHES = (
    ("xgboost", "adult", 10, 1),
    ("xgboost", "mammography", 4, None),
    ("xgboost", "winequality-red", 4, None),
    ("logistic", "adult", 5, 1),
)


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


def searches(given: Inputs) -> Iterator[Row]:
    for family, name, factor, seeds in _SEARCHES:
        ours, theirs = [], []
        jobs: tuple[object, ...] = ("--jobs", 2)
        for seed in given.seeds[:seeds]:
            common = (*_table(given.copies[name], seed), "--trials", TRIALS)
            recipe = (sys.executable, SHARED / "peers" / "plain_recipe.py", "--family", family)
            theirs.append(_noted(*recipe, *common, *jobs))
            if len(theirs) == 1:  # the recipe's default takes over if it is faster
                with suppress(subprocess.TimeoutExpired):
                    theirs[0], jobs = _noted(*recipe, *common, timeout=theirs[0].seconds), ()
            ours.append(_noted(*TRIALBOOK, "search", family, *common, "--no-plots", "--json"))
        pairs = list(zip(ours, theirs, strict=True))
        faster = [peer.seconds / our.seconds for our, peer in pairs]
        loss = geometric_mean(_loss(our) / _loss(peer) for our, peer in pairs)
        counts = [our.result["trials"] for our in ours]
        complete, pruned = ([each[state] for each in counts] for state in ("complete", "pruned"))
        yield Row(
            f"`search {family}`, {name}",
            f"{_times(ours)}; {_spread(complete, '.0f')} complete, {_spread(pruned, '.0f')} pruned",
            _times(theirs),
            f"{_spread(faster, '.1f')}× faster; test loss {loss:.3f}×",
            f"{factor}×; 1.01×",
            median(faster) >= factor and loss <= 1.01,
        )


def flaml(given: Inputs) -> Iterator[Row]:
    copies = given.copies
    peer = (_flaml_python(), SHARED / "peers" / "flaml_peer.py")
    largest = sorted(copies, key=lambda name: copies[name].rows)[-2:]
    ratios = []
    for name, copy in copies.items():
        seconds, ours, theirs = 60 if name in largest else 20, [], []
        for seed in given.seeds:
            common = (*_table(copy, seed), "--seconds", seconds)
            theirs.append(_noted(*peer, *common))
            ours.append(_noted(*TRIALBOOK, "compare", *common, "--no-plots", "--json"))
        own = [_loss(our) / _loss(peer) for our, peer in zip(ours, theirs, strict=True)]
        ratios += own
        yield Row(
            f"`compare --seconds {seconds}`, {name}",
            _times(ours),
            _times(theirs),
            f"test loss {geometric_mean(own):.3f}×; lower in {sum(r < 1 for r in own)}",
            f"ends by {1.1 * seconds + 5:.0f} s",
            all(our.seconds <= 1.1 * seconds + 5 for our in ours),
        )
    lower = sum(ratio < 1 for ratio in ratios)
    result = f"test loss {geometric_mean(ratios):.3f}×; lower in {lower} of {len(ratios)}"
    met = geometric_mean(ratios) <= 0.9 and lower >= 0.75 * len(ratios)
    yield Row("`compare`, all tables", "", "", result, "0.90×; 75%", met)


def gd(given: Inputs) -> Iterator[Row]:
    fits, products = zip(*descent.measure(given.copies["letterdata"].path, _REPEATS), strict=True)
    ratios = [fit / alone for fit, alone in zip(fits, products, strict=True)]
    times = (f"{_spread(each, '.2f')} s" for each in (fits, products))
    result = f"{_spread(ratios, '.2f')}× the time"
    yield Row("`gd`, letterdata", next(times), next(times), result, "2×", median(ratios) <= 2)


def tracking(_: Inputs) -> Iterator[Row]:
    extras = tracking_cost.measure()
    result, most = f"{_spread(extras, '.1f')} ms more a trial", tracking_cost.ALLOWED_MS
    yield Row("tracking 100 trials, Iris", "", "", result, f"{most} ms", median(extras) <= most)


def start(_: Inputs) -> Iterator[Row]:
    for words, status in (("--help", 0), ("compare --trails 5", 2)):
        ours = [timed(*TRIALBOOK, *words.split(), status=status).seconds for _ in range(_REPEATS)]
        bare = [timed(sys.executable, "-c", "pass").seconds for _ in range(_REPEATS)]
        extra = median(ours) - median(bare)
        ours_text, bare_text = (f"{_spread(each, '.2f')} s" for each in (ours, bare))
        work = f"`trialbook {words}`"
        yield Row(work, ours_text, bare_text, f"{extra:.2f} s more", "0.3 s", extra <= 0.3)


PARTS: dict[str, Callable[[Inputs], Iterator[Row]]] = {
    part.__name__: part for part in (searches, gd, tracking, start, flaml)
}


def _table(copy: Copy, seed: int) -> tuple[object, ...]:
    return copy.path, "--target", copy.target, "--seed", seed


def _noted(*command: object, timeout: float | None = None) -> Timed:
    run = timed(*command, timeout=timeout)
    words = " ".join(Path(str(word)).name for word in command[1:])
    print(f"{run.seconds:6.1f} s, test loss {_loss(run):.4f}: {words}", file=sys.stderr, flush=True)
    return run


def _loss(run: Timed, kind: str = "test") -> float:
    return run.result.get("metrics", run.result).get(f"{kind}_log_loss")


def _times(runs: Sequence[Timed]) -> str:
    kinds = [kind for kind in ("cv", "test") if _loss(runs[0], kind)]
    losses = [f"{kind} {geometric_mean(_loss(run, kind) for run in runs):.4f}" for kind in kinds]
    return "; ".join([f"{_spread([run.seconds for run in runs], '.1f')} s", *losses])


def _spread(values: Sequence[float], form: str) -> str:
    """The median, and the range where there is one."""
    ends = f" ({min(values):{form}}–{max(values):{form}})" if len(values) > 1 else ""
    return f"{median(values):{form}}{ends}"


def _flaml_python() -> Path:
    python = _FLAML_ENVIRONMENT / "bin" / "python"
    venv.create(_FLAML_ENVIRONMENT, symlinks=True)
    install = ("-m", "uv", "pip", "install", "--quiet", "--compile-bytecode", "flaml[automl]")
    subprocess.run([sys.executable, *install, "--python", str(python)], check=True)
    return python


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--seeds", type=int, nargs="+", default=SEEDS, metavar="SEED")
    given = parser.parse_args()
    parts = [PARTS[name] for name in given.parts or PARTS]
    print("| work | trialbook | peer | result | target | met |\n" + "| --- " * 6 + "|")
    all_met = True
    with tempfile.TemporaryDirectory() as folder:
        inputs = Inputs(plain_copies(Path(folder)), given.seeds)
        for row in (row for part in parts for row in part(inputs)):
            cells = (row.work, row.ours, row.peer, row.result, row.target)
            print("|", " | ".join([*cells, "yes" if row.met else "**no**"]), "|", flush=True)
            all_met &= row.met
    sys.exit(not all_met)


if __name__ == "__main__":
    main()
