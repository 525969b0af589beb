"""Records within records become columns such as "address.city", whatever they came in."""

from collections.abc import Collection
from typing import Any

import pandas as pd


def flat_record(record: dict[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in record.items():
        if isinstance(value, dict):
            flat |= {f"{key}.{inner}": cell for inner, cell in flat_record(value).items()}
        else:
            flat[key] = value
    return flat


def unnested(frame: pd.DataFrame, known: Collection[str] | None = None) -> pd.DataFrame:
    """Replace each column of records by their fields.

    With the `known` names of a training table, only the columns that were opened there are opened.
    """
    candidates = list(range(frame.shape[1]))
    if known is not None:
        parents = {parent for name in known if "." in name for parent in _parents(name)}
        candidates = [at for at, label in enumerate(frame.columns) if label in parents]
    found = {at: _fields(frame.iloc[:, at], known) for at in candidates}
    opened = {at: fields for at, fields in found.items() if fields is not None}
    if not opened:
        return frame
    parts = [
        opened[at].drop(columns=frame.columns, errors="ignore")
        if at in opened
        else frame.iloc[:, at]
        for at in range(frame.shape[1])
    ]
    flat = pd.concat(parts, axis=1)
    flat.attrs = frame.attrs
    return flat


def _fields(cells: pd.Series, known: Collection[str] | None) -> pd.DataFrame | None:
    """Give the fields of a column of records, or None for any other column."""
    prefix = f"{cells.name}."
    if known is not None and cells.name not in known and cells.isna().all():
        names = [name for name in known if name.startswith(prefix)]
        return pd.DataFrame(None, index=cells.index, columns=names, dtype=object)
    if cells.dtype.kind not in "OV" or isinstance(cells.dtype, pd.StringDtype):
        return None
    values = cells.tolist()
    if not any(isinstance(value, dict) for value in values):
        return None
    records = [{} if _is_null(value) else flat_record({cells.name: value}) for value in values]
    fields = pd.DataFrame(records, index=cells.index, dtype=object)
    return unnested(fields, known) if known else fields


def _parents(name: str) -> list[str]:
    return [name[:at] for at, character in enumerate(name) if character == "."]


def _is_null(value: Any) -> bool:
    return pd.api.types.is_scalar(value) and pd.isna(value)
