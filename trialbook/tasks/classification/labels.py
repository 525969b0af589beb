"""The target's cells → classes, kept as written."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from trialbook.data.lookalikes import lookalike_warning
from trialbook.data.table import LabelType, Target
from trialbook.data.unlabelled import report_unlabelled
from trialbook.errors import InputError
from trialbook.io import limits
from trialbook.io.cells import (
    MISSING,
    SHEET_ERRORS,
    Labelled,
    as_text,
    distinct,
    is_gap,
    listed,
    match_loosely,
    spread,
)
from trialbook.io.grid import Grid
from trialbook.io.options import ReadOptions
from trialbook.tasks.scales import are_amounts, mostly_numbers, report_numbers_as_classes

_NEVER_A_LABEL = SHEET_ERRORS | {"", "?"}
_OTHER_TARGET = "Name the column of classes with --target"


def read_labels(
    grid: Grid, target: str, options: ReadOptions, stated: bool = False
) -> Target | None:
    """Give None for numbers too many to be classes, unless --task has `stated` that they are."""
    cells = grid.cells[grid.names.index(target)]
    codes, values = distinct(cells)
    may_be_amounts = not stated and target not in grid.categories and mostly_numbers(values)
    if may_be_amounts and len(values) > 2 * limits.MAX_CLASSES:
        return None
    texts = _texts(values, cells)
    classes = set(texts) - _NEVER_A_LABEL
    others = {label for label in classes if not is_gap(label) or label.lower() in ("none", "nil")}
    if len(others) > 1 and _text_type(others) != "str":  # NA among 0 and 1 is no third class
        classes = others
    ordered = _sorted(classes)
    labels = _positions(codes, texts, {label: at for at, label in enumerate(ordered)})
    rows = int((labels >= 0).sum())
    if may_be_amounts:
        counts = np.bincount(labels[labels >= 0])
        if are_amounts(ordered, counts):
            return None
        report_numbers_as_classes(grid, target, ordered, counts)
    _check_classes(target, ordered, rows)
    report_unlabelled(grid, target, labels >= 0, set(texts) - classes)
    doubtful = sorted(classes & MISSING)
    if doubtful:
        grid.warn(
            "label_looks_missing",
            target,
            f"In {target!r}, {listed(doubtful)} is kept as a class. If it means that a row has "
            "no label, leave those cells blank.",
        )
    grid.warnings += lookalike_warning(target, ordered, "classes")
    kept = [value for value, text in zip(values, texts, strict=True) if text in classes]
    declared_text = grid.typed and any(isinstance(v, str) for v in kept)
    label_type = "str" if declared_text else _text_type(classes)
    return Target("classification", labels, labels >= 0, ordered, label_type)


def match_labels(grid: Grid, target: str, classes: Sequence[str], name: str) -> Target:
    """Read a second table's labels as positions among the training classes."""
    cells = grid.cells[grid.names.index(target)]
    codes, values = distinct(cells)
    texts = _texts(values, cells)
    positions = {label: at for at, label in enumerate(classes)}
    for value in values:  # training read a scale as its codes, and these rows hold only its ends
        if isinstance(value, Labelled) and as_text(value.code) in classes:
            positions.setdefault(value.label, positions[as_text(value.code)])
    positions |= match_loosely(set(texts) - set(positions) - MISSING, classes)
    unknown = sorted(set(texts) - set(positions) - MISSING)
    if unknown:
        raise InputError(
            f"In {name}, {target!r} has {listed(unknown)}, which no training row has; the classes "
            f"are {listed(classes, 10)}. Spell the labels alike or, for a new class, train "
            "again with such rows."
        )
    labels = _positions(codes, texts, positions)
    if (labels < 0).all():
        raise InputError(f"{name} has no labels in {target!r}. Test rows need theirs.")
    report_unlabelled(grid, target, labels >= 0, set(texts) - set(positions))
    return Target("classification", labels, labels >= 0, tuple(classes))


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


def _check_classes(target: str, classes: Sequence[str], rows: int) -> None:
    count = len(classes)
    if count < 2:
        found = f"only one class, {listed(classes)}" if count else "no labels"
        raise InputError(f"The target {target!r} has {found}, and needs two. {_OTHER_TARGET}.")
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
