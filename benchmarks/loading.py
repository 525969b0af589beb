"""Time `trialbook.check` against `pandas.read_csv` on generated files, each in a fresh process.

Run `python -m benchmarks.loading`. It exits 1 if checking takes more than twice as long.
"""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from trialbook.settings import Settings
from trialbook.workflows.check import check

COLUMNS = 50
ALLOWED_RATIO = 2
CASES = ("numbers", "mixed")


def write_case(path: Path, case: str, rows: int) -> None:
    """`numbers`: floats at full precision. `mixed`: an identifier, dates, categories and gaps."""
    rng = np.random.default_rng(0)

    def levels(count: int) -> pa.Array:
        return pa.array([f"level {at}" for at in range(count)]).take(rng.integers(0, count, rows))

    columns: dict[str, Any] = {}
    if case == "mixed":
        columns["id"] = [f"C{at:08}" for at in rng.permutation(rows)]
        columns["day"] = np.datetime64("2020-01-01") + rng.integers(0, 2000, rows).astype("m8[D]")
        for count in (2, 3, 5, 8, 12, 20, 50, 200, 1000, 10_000):
            columns[f"category_{count}"] = levels(count)
        for at in range(10):
            columns[f"count_{at}"] = rng.poisson(4**at, rows)
    while len(columns) < COLUMNS - 1:
        values = rng.normal(size=rows)
        if case == "mixed":
            values = pa.array(values.round(4), mask=rng.random(rows) < 0.02)
        columns[f"x{len(columns)}"] = values
    columns["label"] = levels(3)
    csv.write_csv(pa.table(columns), path, csv.WriteOptions(quoting_style="none"))


def load_and_check(path: Path) -> None:
    check(path, Settings())


def measure(read: Callable[[Path], object], path: Path) -> tuple[float, float]:
    """Seconds, and the process's peak memory in MB."""
    start = time.perf_counter()
    read(path)
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, peak * (1 if sys.platform == "darwin" else 1024) / 1e6


def in_fresh_process(function: Callable[..., Any], *arguments: object) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=5, help="the fastest one counts")
    flags = parser.parse_args()
    print("| table | file | pandas.read_csv | trialbook | ratio |\n|---|---|---|---|---|")
    ratios = []
    for case in CASES:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"{case}.csv")
            in_fresh_process(write_case, path, case, flags.rows)
            size = path.stat().st_size / 1e6
            runs = [
                [in_fresh_process(measure, read, path) for read in (pd.read_csv, load_and_check)]
                for _ in range(flags.repeats)
            ]
        theirs, ours = (min(results) for results in zip(*runs, strict=True))
        ratios.append(ours[0] / theirs[0])
        figures = " | ".join(f"{seconds:.1f} s, {peak:,.0f} MB" for seconds, peak in (theirs, ours))
        print(f"| {case} | {size:,.0f} MB | {figures} | {ratios[-1]:.2f} |", flush=True)
    return int(max(ratios) > ALLOWED_RATIO)


if __name__ == "__main__":
    sys.exit(main())
