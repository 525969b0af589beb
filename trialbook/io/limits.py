"""How large a table may be. Each limit is checked before the memory that it guards is spent."""

from trialbook.errors import InputError

MIB = 2**20
MAX_BYTES = 2048 * MIB  # after decompression
MAX_PARSED_BYTES = 512 * MIB  # JSON, ARFF and a workbook's XML, whose cells become Python objects
MAX_EXPANSION = 1000  # unpacked size over packed size, once past ANY_EXPANSION_BYTES
ANY_EXPANSION_BYTES = 128 * MIB
MAX_LINE_BYTES = 16 * MIB
MAX_ROWS = 20_000_000
MAX_COLUMNS = 25_000
MAX_CELLS = 250_000_000
MAX_PARSED_CELLS = 30_000_000
MAX_CLASSES = 1_000
MAX_CATEGORIES = 100_000  # in one feature
PIECE_BYTES = 8 * MIB  # of the rows that `predict` holds at a time


def check_bytes(name: str, size: int, limit: int | None = None) -> None:
    limit = limit or MAX_BYTES
    if size > limit:
        raise InputError(
            f"{name} holds more than {limit // MIB:,} MiB of data, the limit for its format. "
            "Use a sample of its rows, or fewer columns."
        )


def check_expansion(name: str, packed: int, unpacked: int) -> None:
    if unpacked > max(ANY_EXPANSION_BYTES, packed * MAX_EXPANSION):
        raise InputError(
            f"{name} expands to more than {MAX_EXPANSION:,} times its size, which is the limit. "
            "If it really is a table, unpack it first."
        )


def check_shape(name: str, rows: int, columns: int, cells: int | None = None) -> None:
    for count, limit, unit, remedy in (
        (columns, MAX_COLUMNS, "columns", "Keep only the columns that matter."),
        (rows, MAX_ROWS, "rows", "Use a sample of its rows."),
        (rows * columns, cells or MAX_CELLS, "cells", "Use fewer rows or columns."),
    ):
        if count > limit:
            raise InputError(f"{name} has {count:,} {unit}; the limit is {limit:,}. {remedy}")
