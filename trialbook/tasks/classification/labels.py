"""The target's cells → classes, kept as written."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from trialbook.data.lookalikes import lookalike_warning
from trialbook.data.table import LabelType
from trialbook.errors import InputError
from trialbook.io import limits
from trialbook.io.cells import (
    MISSING,
    SHEET_ERRORS,
    as_text,
    distinct,
    is_gap,
    listed,
    rows_named,
    spread,
)
from trialbook.io.grid import Grid
from trialbook.io.numerals import read_numerals

_NEVER_A_LABEL = SHEET_ERRORS | {"", "?"}
_OTHER_TARGET = "Name the column of classes with --target"


@dataclass(frozen=True)
class Labels:
    codes: np.ndarray  # (rows,) positions in `classes`; -1 for a row with no label
    classes: tuple[str, ...]
    type: LabelType


def read_labels(grid: Grid, target: str) -> Labels:
    cells = grid.cells[grid.names.index(target)]
    codes, values = distinct(cells)
    texts = _texts(values, cells)
    classes = set(texts) - _NEVER_A_LABEL
    others = {label for label in classes if not is_gap(label) or label.lower() in ("none", "nil")}
    if len(others) > 1 and _text_type(others) != "str":  # NA among 0 and 1 is no third class
        classes = others
    ordered = _sorted(classes)
    labels = _positions(codes, texts, {label: at for at, label in enumerate(ordered)})
    _check_classes(grid, target, ordered, int((labels >= 0).sum()))
    _report_unlabelled(grid, target, labels, set(texts) - classes)
    if doubtful := sorted(classes & MISSING):
        grid.warn(
            "label_looks_missing",
            target,
            f"In {target!r}, {listed(doubtful)} is kept as a class. If it means that a row has "
            "no label, leave those cells blank.",
        )
    grid.warnings += lookalike_warning(target, ordered, "classes")
    kept = [value for value, text in zip(values, texts, strict=True) if text in classes]
    declared_text = grid.typed and any(isinstance(v, str) for v in kept)
    return Labels(labels, ordered, "str" if declared_text else _text_type(classes))


def match_labels(grid: Grid, target: str, classes: Sequence[str], name: str) -> np.ndarray:
    """A second table's labels as positions among the training classes; -1 for none."""
    cells = grid.cells[grid.names.index(target)]
    codes, values = distinct(cells)
    texts = _texts(values, cells)
    positions = {label: at for at, label in enumerate(classes)}
    numbers = {_as_float(label): at for label, at in positions.items()}
    unknown = []
    for text in sorted(set(texts) - set(positions)):
        number = _as_float(text) if len(numbers) == len(classes) else None
        if number is not None and number in numbers:  # 1.0 for 1, as a column with gaps is saved
            positions[text] = numbers[number]
        elif text not in MISSING:
            unknown.append(text)
    if unknown:
        raise InputError(
            f"In {name}, {target!r} has {listed(unknown)}, which no training row has; the classes "
            f"are {listed(classes, 10)}. Spell the labels alike, or remove those rows."
        )
    labels = _positions(codes, texts, positions)
    if (labels < 0).all():
        raise InputError(f"{name} has no labels in {target!r}. Test rows need theirs.")
    _report_unlabelled(grid, target, labels, set(texts) - set(positions))
    return labels


def _texts(values: list[Any], cells: pd.Series) -> list[str]:
    """Typed floats lose their ".0" only if all are whole, so that 1.0 stays beside 1.5."""
    if all(isinstance(v, float) for v in values) and not all(v.is_integer() for v in values):
        exact = np.float32 if cells.dtype == np.float32 else float
        return [str(exact(value)) for value in values]
    return [as_text(value) for value in values]


def _positions(codes: np.ndarray, texts: list[str], positions: dict[str, int]) -> np.ndarray:
    return spread(np.array([positions.get(text, -1) for text in texts], np.intp), codes, -1)


def _as_float(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) and "_" not in text else None


def _sorted(classes: set[str]) -> tuple[str, ...]:
    if all(_as_float(label) is not None for label in classes):
        return tuple(sorted(classes, key=lambda label: (float(label), label)))
    return tuple(sorted(classes))


def _text_type(classes: set[str]) -> LabelType:
    def survives(convert: Callable[[str], object]) -> bool:
        try:
            return all(_as_float(c) is not None and str(convert(c)) == c for c in classes)
        except ValueError:
            return False

    if classes <= {"True", "False"}:
        return "bool"
    if survives(int) and all(abs(int(label)) < 2**63 for label in classes):
        return "int"
    return "float" if survives(float) else "str"


def _check_classes(grid: Grid, target: str, classes: Sequence[str], rows: int) -> None:
    count = len(classes)
    if count < 2:
        found = f"only one class, {listed(classes)}" if count else "no labels"
        raise InputError(f"The target {target!r} has {found}, and needs two. {_OTHER_TARGET}.")
    numbers = read_numerals(classes[:5000]).under(".")
    if not np.isnan(numbers).any() and target not in grid.categories:
        fractions = bool((numbers != np.floor(numbers)).any())
        numbered = numbers.min() in (0, 1) and numbers.max() <= 1.2 * count  # class 1, 2, 3, …
        many = count > 30 and not numbered
        if (fractions and count > min(20, max(3, rows / 4))) or (many and rows < 20 * count):
            raise InputError(
                f"The target {target!r} is continuous, with {count:,} different numbers in "
                f"{rows:,} rows, and trialbook predicts classes. {_OTHER_TARGET}, or bin this one."
            )
        if many:
            grid.warn(
                "target_looks_continuous",
                target,
                f"Each of the {count:,} different numbers in {target!r} is taken as a class. "
                "If they are amounts, bin them, or name another column with --target.",
            )
    if count > max(3, rows / 2):
        raise InputError(
            f"The target {target!r} has {count:,} different values in {rows:,} rows, nearly a "
            f"class for each row. {_OTHER_TARGET}."
        )
    if count > limits.MAX_CLASSES:
        raise InputError(
            f"The target {target!r} has {count:,} classes; the limit is {limits.MAX_CLASSES:,}. "
            f"{_OTHER_TARGET}, or merge the rare ones."
        )


def _report_unlabelled(grid: Grid, target: str, labels: np.ndarray, markers: set[str]) -> None:
    rows = grid.row_numbers[labels < 0]
    if len(rows):
        written = f" (blank or {listed(sorted(markers - {''}))})" if markers - {""} else ""
        grid.warn(
            "unlabelled_rows",
            target,
            f"{len(rows):,} of {len(labels):,} rows have no label in {target!r}{written} and are "
            f"left out: {rows_named(rows)}. Fill in their labels to use them.",
        )
