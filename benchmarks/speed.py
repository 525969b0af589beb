"""Our speed beside the hand-written recipe in ../shared/peers. See docs/performance.md.

Run `python -m benchmarks.speed` on a machine with nothing else to do; name some of the parts to
run only those. Each measurement goes to standard error as it is made.
"""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from statistics import geometric_mean, median

from benchmarks import descent, tracking_cost
from benchmarks.copies import SHARED
from benchmarks.processes import TRIALBOOK, timed
from benchmarks.rows import Inputs, Row, loss, noted, print_parts, spread, table_flags, times

SEEDS = (42, 1, 2)
TRIALS = 30
_REPEATS = 5

# The family, the table, how many times faster we mean to be, and on how many seeds if not all.
_SEARCHES = (
    ("xgboost", "adult", 10, 1),
    ("xgboost", "mammography", 4, None),
    ("xgboost", "winequality-red", 4, None),
    ("logistic", "adult", 5, 1),
)


def searches(given: Inputs) -> Iterator[Row]:
    for family, name, factor, seeds in _SEARCHES:
        ours = []
        theirs = []
        jobs: tuple[object, ...] = ("--jobs", 2)
        for seed in given.seeds[:seeds]:
            common = (*table_flags(given.copies[name], seed), "--trials", TRIALS)
            recipe = (sys.executable, SHARED / "peers" / "plain_recipe.py", "--family", family)
            theirs.append(noted(*recipe, *common, *jobs))
            if len(theirs) == 1:  # the recipe's default takes over if it is faster
                with suppress(subprocess.TimeoutExpired):
                    theirs[0] = noted(*recipe, *common, timeout=theirs[0].seconds)
                    jobs = ()
            flags = ("--split", "random", "--no-plots", "--json")
            ours.append(noted(*TRIALBOOK, "search", family, *common, *flags))
        pairs = list(zip(ours, theirs, strict=True))
        faster = [peer.seconds / our.seconds for our, peer in pairs]
        ratio = geometric_mean(loss(our) / loss(peer) for our, peer in pairs)
        counts = [our.result["trials"] for our in ours]
        complete, pruned = ([each[state] for each in counts] for state in ("complete", "pruned"))
        yield Row(
            f"`search {family}`, {name}",
            f"{times(ours)}; {spread(complete, '.0f')} complete, {spread(pruned, '.0f')} pruned",
            times(theirs),
            f"{spread(faster, '.1f')}× faster; test loss {ratio:.3f}×",
            f"{factor}×; 1.01×",
            median(faster) >= factor and ratio <= 1.01,
        )


def gd(given: Inputs) -> Iterator[Row]:
    fits, products = zip(*descent.measure(given.copies["letterdata"].path, _REPEATS), strict=True)
    ratios = [fit / alone for fit, alone in zip(fits, products, strict=True)]
    both = (f"{spread(each, '.2f')} s" for each in (fits, products))
    result = f"{spread(ratios, '.2f')}× the time"
    yield Row("`gd`, letterdata", next(both), next(both), result, "2×", median(ratios) <= 2)


def tracking(_: Inputs) -> Iterator[Row]:
    extras = tracking_cost.measure()
    result = f"{spread(extras, '.1f')} ms more a trial"
    most = tracking_cost.ALLOWED_MS
    yield Row("tracking 100 trials, Iris", "", "", result, f"{most} ms", median(extras) <= most)


def start(_: Inputs) -> Iterator[Row]:
    for words, status in (("--help", 0), ("compare --trails 5", 2)):
        ours = [timed(*TRIALBOOK, *words.split(), status=status).seconds for _ in range(_REPEATS)]
        bare = [timed(sys.executable, "-c", "pass").seconds for _ in range(_REPEATS)]
        extra = median(ours) - median(bare)
        ours_text, bare_text = (f"{spread(each, '.2f')} s" for each in (ours, bare))
        work = f"`trialbook {words}`"
        yield Row(work, ours_text, bare_text, f"{extra:.2f} s more", "0.3 s", extra <= 0.3)


if __name__ == "__main__":
    print_parts(__doc__, (searches, gd, tracking, start), SEEDS)
