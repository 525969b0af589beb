"""Break running studies on purpose, and count the trials that are lost, doubled or stuck.

Run `python -m benchmarks.faults`. It exits 1 if there is any. It needs PostgreSQL's programs.
"""

import argparse
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.durability import services
from benchmarks.durability.faults import FAULTS, crowd, kills, team
from benchmarks.durability.study_audit import Audit


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    found = Counter[str]()

    def report(what: str, faults: Counter[str]) -> None:
        found.update(faults)
        print(f"{what}:", ", ".join(f"{faults[kind]} {kind}" for kind in FAULTS), flush=True)

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        faults, damage = kills(folder / "kills", given.kills, random.Random(given.seed))
        report(f"{given.kills} kills", faults)
        print("  of which", ", ".join(f"{count} left {what}" for what, count in damage.items()))
        report("4 processes on one study, one killed", crowd(folder / "crowd", 4, 200))
        with (
            services.postgres("optuna", "mlflow") as (storage, backend),
            services.mlflow_server(folder / "server", backend) as server,
        ):
            faults = team(folder, Audit("team", storage, services.as_user(server)), server, 100)
        report("a killed Dask worker and a restarted server, on PostgreSQL", faults)
    sys.exit(bool(found))


if __name__ == "__main__":
    main()
