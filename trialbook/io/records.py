"""Sources that name their own columns → Grid: a DataFrame, Parquet, JSON and ARFF."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from trialbook.errors import InputError, one_line
from trialbook.io import limits
from trialbook.io.body import in_pieces
from trialbook.io.cells import as_text, clean, listed
from trialbook.io.files import open_text
from trialbook.io.grid import Expectation, Grid

# liac-arff cuts the fraction off an "integer" and knows neither dates nor KEEL's ranges.
_ARFF_TYPE = re.compile(
    r"""^[ \t]*@attribute\s+('[^'\n]*'|"[^"\n]*"|[^\s{]+)\s*"""
    r"(?:(?P<number>integer|real|numeric)\b.*|(?P<date>date)\b.*|(?P<other>.*))",
    re.IGNORECASE | re.MULTILINE,
)


def as_frame(source: Any) -> Any:
    """A Polars or Arrow table as a pandas DataFrame. Anything else is left as it is."""
    if isinstance(source, pd.DataFrame) or not hasattr(source, "__arrow_c_stream__"):
        return source
    return pa.table(source).to_pandas(integer_object_nulls=True)


def from_frame(frame: pd.DataFrame, name: str) -> Grid:
    limits.check_shape(name, *frame.shape)
    labels = list(frame.columns)
    names = [
        " ".join(filter(None, map(as_text, label))) if isinstance(label, tuple) else as_text(label)
        for label in labels
    ]
    plain = frame.reset_index(drop=True)
    plain.attrs = {}
    cells = [column for _, column in plain.items()]
    grid = Grid(names, cells, np.arange(len(frame)) + 1, labels != list(range(len(labels))))
    grid.typed = True
    if not grid.has_header:
        grid.notes.append("The columns have no names, so they are column_1, column_2, …")
    grid.categories = {
        name
        for name, column in zip(names, cells, strict=True)
        if isinstance(column.dtype, pd.CategoricalDtype)
    }
    if index := [level for level in frame.index.names if level is not None]:
        grid.notes.append(
            f"The index ({listed(index)}) is not a column; reset_index() makes it one."
        )
    return grid


def read_parquet(path: Path, name: str, expected: Expectation) -> Iterator[Grid]:
    from pyarrow import parquet

    with path.open("rb") as file, parquet.ParquetFile(file) as source:
        facts = source.metadata
        limits.check_shape(name, facts.num_rows, facts.num_columns)
        groups = map(facts.row_group, range(facts.num_row_groups))
        limits.check_bytes(name, sum(group.total_byte_size for group in groups))
        # One long text repeated in every row is small on disk, and must stay small in memory.
        schema = source.schema_arrow
        texts = [field.name for field in schema if str(field.type) in ("string", "large_string")]
        # Spark's INT96 times would be read as nanoseconds, which wrap round after 2262.
        how = {"read_dictionary": texts, "coerce_int96_timestamp_unit": "us", "pre_buffer": False}
        with parquet.ParquetFile(file, metadata=facts, buffer_size=limits.MIB, **how) as reader:
            whole = not (expected.in_pieces and facts.num_rows)
            done = 0
            for table in [reader.read()] if whole else in_pieces(reader.iter_batches(8192)):
                grid = _parquet_grid(table, name, texts, expected)
                grid.row_numbers += done
                done += len(grid.row_numbers)
                yield grid


def _parquet_grid(table: pa.Table, name: str, texts: list[str], expected: Expectation) -> Grid:
    frame = table.to_pandas(split_blocks=True, self_destruct=True, integer_object_nulls=True)
    if any(level is not None and level not in frame.columns for level in frame.index.names):
        frame = pd.concat([frame.index.to_frame(), frame], axis=1)
    grid = from_frame(frame, name)
    grid.categories -= set(map(clean, texts))
    grid.notes = ["Read as Parquet."]
    if expected.verbatim:
        pairs = zip(frame.columns, grid.cells, strict=True)
        grid.cells = [cells.astype("str") if label in texts else cells for label, cells in pairs]
    return grid


def read_json(path: Path, name: str) -> Grid:
    """Records, one record a line, or any of the other shapes that pandas writes."""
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
    decoder = json.JSONDecoder()
    space = re.compile(r"\s*")
    documents = []
    end = 0
    try:
        while (start := space.match(text, end).end()) < len(text):  # type: ignore[union-attr]
            document, end = decoder.raw_decode(text, start)
            documents.append(document)
        frame = _json_frame(documents[0] if len(documents) == 1 else documents, name)
    except InputError:
        raise
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(
            f"{name} is not a table in JSON: {one_line(error)}. Give a list of records, "
            "or one record on each line, with no comments or code fence."
        ) from None
    grid = from_frame(frame, name)
    grid.notes = ["Read as JSON."]
    return grid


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
    records = [_flat(record) for record in document]
    limits.check_shape(
        name,
        len(records),
        len({key for record in records for key in record}),
        limits.MAX_PARSED_CELLS,
    )
    return pd.DataFrame(records, dtype=object)


def _flat(record: dict[str, Any]) -> dict[str, Any]:
    """Nested objects become columns such as "address.city". Ints with gaps stay ints."""
    flat: dict[str, Any] = {}
    for key, value in record.items():
        if isinstance(value, dict):
            flat |= {f"{key}.{inner}": cell for inner, cell in _flat(value).items()}
        else:
            flat[key] = value
    return flat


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
    grid = from_frame(pd.DataFrame(content["data"], columns=names), name)
    grid.categories = {clean(column) for column, kind in attributes if isinstance(kind, list)}
    grid.typed = False
    grid.notes = ["Read as ARFF."]
    return grid


def _plain_attribute(match: re.Match[str]) -> str:
    kind = "numeric" if match["number"] else "string" if match["date"] else match["other"]
    return f"@attribute {match[1]} {kind}"


def _arff_fault(error: Any) -> str:
    """liac-arff formats its message with %, which fails where the quoted cell has one."""
    return " ".join(error.message.replace("%d", str(error.line)).split()).rstrip(".")[:200]
