"""How a trial's time and a search's peak memory grow with the table.

Run `python -m benchmarks.growth`. It exits 1 if either grows more than 12 times for a table 10
times the size, or if a search takes 4 GiB. Memory is that of the command and its tracker together.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import mlflow

from benchmarks.generated import generated
from benchmarks.processes import TRIALBOOK, peak_gib

# Rows, columns and a category's levels, before and after.
STEPS = {
    "100,000 → 1,000,000 rows × 50": ((100_000, 50, 0), (1_000_000, 50, 0)),
    "10,000 rows × 100 → 1,000": ((10_000, 100, 0), (10_000, 1000, 0)),
    "100,000 rows, 1,000 → 10,000 levels": ((100_000, 50, 1000), (100_000, 50, 10_000)),
}
# Rounds are fixed, because more rows would also choose more rounds.
FAMILIES = {"logistic": (), "xgboost": ("-P", "rounds=50")}
ALLOWED_GROWTH = 12
ALLOWED_GIB = 4


def search(family: str, table: Path) -> tuple[float, float]:
    """The first trial's seconds, with the preparation of its folds, and the peak GiB of two."""
    command = [*TRIALBOOK, "search", family, str(table), "--trials", "2", "--no-plots"]
    with tempfile.TemporaryDirectory() as folder:
        peak = peak_gib(*command, *FAMILIES[family], folder=folder)
        client = mlflow.MlflowClient(f"sqlite:///{folder}/mlflow.db")
        (first,) = client.search_runs(["0"], "tags.`trial.number` = '0'")
    return first.data.metrics["fit_seconds"], peak


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    print("| table | family | a trial | peak memory |\n" + "| --- " * 4 + "|")
    met = True
    for title, sizes in STEPS.items():
        with tempfile.TemporaryDirectory() as folder:
            tables = [Path(folder, name) for name in ("small.parquet", "large.parquet")]
            for size, table in zip(sizes, tables, strict=True):
                generated(*size).to_parquet(table)
            for family in FAMILIES:
                (short, small), (long, large) = (search(family, table) for table in tables)
                print(
                    f"| {title} | {family} | {short:.1f} → {long:.1f} s, {long / short:.1f}× "
                    f"| {small:.2f} → {large:.2f} GiB, {large / small:.1f}× |",
                    flush=True,
                )
                met &= max(long / short, large / small) <= ALLOWED_GROWTH and large < ALLOWED_GIB
    sys.exit(not met)


if __name__ == "__main__":
    main()
