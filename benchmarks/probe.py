"""Measure the processor time that `--split auto` adds to preparing a table.

Run `python -m benchmarks.probe TABLE:TARGET ...`.
"""

import sys
import time

import trialbook
from trialbook.data.table import Table
from trialbook.fitting.dataset import prepare_dataset
from trialbook.settings import Settings


def seconds_to_prepare(table: Table, split: str) -> float:
    started = time.process_time()
    prepare_dataset(table, Settings(split=split))
    return time.process_time() - started


def main() -> None:
    trialbook.check()  # so that no import is timed
    print("| table | rows | split | the probe's seconds |\n|---|---|---|---|")
    for given in sys.argv[1:]:
        path, _, target = given.rpartition(":")
        table = trialbook.load_table(path, target=target)
        kind = prepare_dataset(table, Settings()).split.kind
        added = seconds_to_prepare(table, "auto") - seconds_to_prepare(table, "random")
        print(f"| {table.name} | {len(table):,} | {kind} | {added:.2f} |")


if __name__ == "__main__":
    main()
