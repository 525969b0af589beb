"""Sources that name their own columns → Grid: a DataFrame, JSON and ARFF."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from trialbook.errors import InputError, one_line
from trialbook.io import limits
from trialbook.io.cells import as_text, clean, listed
from trialbook.io.files import open_text
from trialbook.io.grid import Expectation, Grid
from trialbook.io.nesting import flat_record, unnested

_NOT_SPACE = re.compile(r"\S")
# liac-arff cuts the fraction off an "integer" and knows neither dates nor KEEL's ranges.
_ARFF_TYPE = re.compile(
    r"""^[ \t]*@attribute\s+('[^'\n]*'|"[^"\n]*"|[^\s{]+)\s*"""
    r"(?:(?P<number>integer|real|numeric)\b.*|(?P<date>date)\b.*|(?P<other>.*))",
    re.IGNORECASE | re.MULTILINE,
)


def as_frame(source: Any) -> Any:
    """Give a Polars or Arrow table as a pandas DataFrame, and anything else as it is."""
    if isinstance(source, pd.DataFrame) or not hasattr(source, "__arrow_c_stream__"):
        return source
    import pyarrow as pa

    return pa.table(source).to_pandas(integer_object_nulls=True)


def from_frame(frame: pd.DataFrame, name: str, expected: Expectation) -> Grid:
    frame = unnested(frame.reset_index(drop=True), expected.names or None).set_axis(frame.index)
    limits.check_shape(name, *frame.shape)
    labels = list(frame.columns)
    names = [_name_of(label) for label in labels]
    plain = frame.reset_index(drop=True)
    plain.attrs = {}
    cells = [column for _, column in plain.items()]
    has_header = labels != list(range(len(labels)))
    grid = Grid(names, cells, np.arange(len(frame)) + 1, has_header, typed=True)
    if not has_header:
        grid.notes.append("The columns have no names, so they are column_1, column_2, …")
    grid.categories = {
        name
        for name, column in zip(names, cells, strict=True)
        if isinstance(column.dtype, pd.CategoricalDtype)
    }
    index = [level for level in frame.index.names if level is not None]
    if index:
        grid.notes.append(
            f"The index ({listed(index)}) is not a column; reset_index() makes it one."
        )
    return grid


def _name_of(label: Any) -> str:
    if isinstance(label, tuple):
        return " ".join(filter(None, map(as_text, label)))
    return as_text(label)


def read_json(path: Path, name: str, expected: Expectation) -> Grid:
    """Read records, one record a line, or any of the other shapes that pandas writes."""
    limits.check_bytes(name, path.stat().st_size, limits.MAX_PARSED_BYTES)
    with path.open("rb") as raw:
        commas = sum(block.count(b",") for block in iter(lambda: raw.read(limits.MIB), b""))
    if commas > limits.MAX_PARSED_CELLS:
        raise InputError(
            f"{name} has about {commas:,} values; the limit for JSON is "
            f"{limits.MAX_PARSED_CELLS:,}. Save it as CSV or Parquet."
        )
    with open_text(path) as file:
        text = file.read()
    try:
        documents = list(_json_documents(text))
        frame = _json_frame(documents[0] if len(documents) == 1 else documents, name)
    except InputError:
        raise
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(
            f"{name} is not a table in JSON: {one_line(error)}. Give a list of records, "
            "or one record on each line, with no comments or code fence."
        ) from None
    grid = from_frame(frame, name, expected)
    grid.notes = ["Read as JSON."]
    return grid


def _json_documents(text: str) -> Iterator[Any]:
    decoder = json.JSONDecoder()
    start = _NOT_SPACE.search(text)
    while start:
        document, end = decoder.raw_decode(text, start.start())
        yield document
        start = _NOT_SPACE.search(text, end)


def _json_frame(document: Any, name: str) -> pd.DataFrame:
    if isinstance(document, dict):
        values = list(document.values())
        tables = [v for v in values if isinstance(v, list) and v and isinstance(v[0], dict)]
        if isinstance(document.get("columns"), list) and "data" in document:
            return pd.DataFrame(document["data"], columns=document["columns"], dtype=object)
        if len(tables) == 1:
            document = tables[0]
        elif values and all(isinstance(value, dict) for value in values):
            by_row = all(map(str.isdigit, document)) and not all(map(str.isdigit, values[0]))
            if not by_row:
                return pd.DataFrame(document, dtype=object)
            document = values
        elif values and not tables and all(isinstance(value, list) for value in values):
            return pd.DataFrame(document, dtype=object)
        elif tables:
            raise ValueError(f"it holds {len(tables)} lists of records")
        else:
            document = [document]
    if all(isinstance(row, list) for row in document):
        limits.check_shape(name, len(document), max(map(len, document), default=0))
        return pd.DataFrame(document, dtype=object)
    if not all(isinstance(row, dict) for row in document):
        raise ValueError("some of its items are not records")
    records = [flat_record(record) for record in document]
    width = len({key for record in records for key in record})
    limits.check_shape(name, len(records), width, limits.MAX_PARSED_CELLS)
    return pd.DataFrame(records, dtype=object)


def read_arff(path: Path, name: str) -> Grid:
    import arff

    limits.check_bytes(name, path.stat().st_size, limits.MAX_PARSED_BYTES)
    text, width = _ARFF_TYPE.subn(_plain_attribute, path.read_text(encoding="utf-8-sig"))
    limits.check_shape(name, text.count("\n"), width, limits.MAX_PARSED_CELLS)
    try:
        content = arff.loads(re.sub(r"(?im)^[ \t]*@relation\s.*", "@relation table", text, count=1))
    except (arff.ArffException, ValueError) as error:
        reason = one_line(error) if isinstance(error, ValueError) else _arff_fault(error)
        raise InputError(f"{name} is not valid ARFF: {reason}. Correct that line.") from None
    attributes = content["attributes"]
    names = [attribute for attribute, _ in attributes]
    grid = from_frame(pd.DataFrame(content["data"], columns=names), name, Expectation())
    grid.categories = {clean(column) for column, kind in attributes if isinstance(kind, list)}
    grid.typed = False
    grid.notes = ["Read as ARFF."]
    return grid


def _plain_attribute(match: re.Match[str]) -> str:
    if match["number"]:
        return f"@attribute {match[1]} numeric"
    if match["date"]:
        return f"@attribute {match[1]} string"
    return f"@attribute {match[1]} {match['other']}"


def _arff_fault(error: Any) -> str:
    """liac-arff formats its message with %, which fails where the quoted cell has one."""
    return " ".join(error.message.replace("%d", str(error.line)).split()).rstrip(".")[:200]
