"""What tracking adds to a 100-trial search on Iris, whole process against whole process.

Run `python -m benchmarks.tracking_cost`. It exits 1 if the median is over 10 ms a trial.
"""

import argparse
import statistics
import sys
from pathlib import Path

from benchmarks.processes import TRIALBOOK, timed

TRIALS = 100
ALLOWED_MS = 10
_PAIRS = 11  # a pair's difference is small beside the noise in either run
_UNTRACKED = (sys.executable, "-P", Path(__file__).with_name("untracked.py"))
_SEARCH = ("search", "logistic", "--trials", TRIALS, "--no-plots", "--json")


def measure(repeats: int = _PAIRS) -> list[float]:
    """The extra milliseconds a trial, for each pair of runs. Every run starts with no store."""
    extras = []
    for pair in range(repeats):
        turn = -1 if pair % 2 else 1  # each side goes first in every other pair
        runs = [timed(*program, *_SEARCH) for program in (TRIALBOOK, _UNTRACKED)[::turn]]
        tracked, untracked = runs[::turn]
        if tracked.result["trials"] != untracked.result["trials"]:
            raise RuntimeError("The two searches did not run the same trials.")
        extras.append(1000 * (tracked.seconds - untracked.seconds) / TRIALS)
    return extras


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=_PAIRS)
    extras = measure(parser.parse_args().repeats)
    median = statistics.median(extras)
    print(f"{median:.1f} ms more a trial ({min(extras):.1f} to {max(extras):.1f})")
    sys.exit(median > ALLOWED_MS)


if __name__ == "__main__":
    main()
