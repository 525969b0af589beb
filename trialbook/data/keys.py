"""What a row is known by from one run to the next: its identifier, or else its cells."""

import hashlib

import numpy as np

from trialbook.data.table import Table
from trialbook.errors import InputError
from trialbook.io.cells import as_text, distinct, rows_named


def identifiers(table: Table, name: str) -> np.ndarray:
    """The --id column as text, which is the same however the column was typed."""
    codes, values = distinct(table.frame[name])
    if (codes < 0).any():
        raise InputError(
            f"--id {name!r} is empty in {rows_named(table.row_numbers[codes < 0])}. Give every "
            "row an identifier."
        )
    texts = np.array([as_text(value) for value in values], object)
    if len(values) < len(codes):
        repeated = np.bincount(codes).argmax()
        raise InputError(
            f"--id {name!r} has {texts[repeated]!r} in "
            f"{rows_named(table.row_numbers[codes == repeated])}, and must name one row. Remove "
            "the repeats, or use --group for a column that several rows share."
        )
    return texts[codes]


def draws(keys: np.ndarray, seed: int, purpose: str) -> np.ndarray:
    """A number in [0, 1) for each key, which depends on no other key."""
    salt = f"{seed}/{purpose}/"
    hashed = b"".join(
        hashlib.blake2b(f"{salt}{key}".encode(), digest_size=8).digest() for key in keys
    )
    return (np.frombuffer(hashed, "<u8") >> np.uint64(11)) / 2.0**53
