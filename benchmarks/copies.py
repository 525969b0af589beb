"""Plain copies of the public tables, which both we and the peers are given."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import trialbook

SHARED = Path(__file__).resolve().parents[2] / "shared"


@dataclass(frozen=True)
class Copy:
    path: Path
    target: str
    rows: int


def plain_copies(folder: Path) -> dict[str, Copy]:
    """A CSV file with a header for each table, without identifiers or free text, by its stem.

    Of two files with one stem, which hold the same rows, the first is taken.
    """
    copies: dict[str, Copy] = {}
    for entry in json.loads((SHARED / "tables" / "manifest.json").read_text()):
        stem = entry["file"].partition(".")[0].lower()
        if stem in copies:
            continue
        table = trialbook.load_table(SHARED / "tables" / entry["file"], target=entry["target"])
        used = [each["name"] for each in trialbook.check(table).columns if each["used"]]
        frame = table.frame[[column.name for column in table.columns if column.name in used]]
        frame[table.target] = np.array(table.classes)[table.labels]
        copies[stem] = Copy(folder / f"{stem}.csv", table.target, len(table))
        frame.to_csv(copies[stem].path, index=False, float_format="%.15g")
    return copies
