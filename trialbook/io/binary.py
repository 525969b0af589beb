"""Tables in binary formats → Grid, and the names of the formats that hold none that we can read."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pyarrow as pa

from trialbook.errors import InputError, one_line
from trialbook.io import limits
from trialbook.io.body import in_pieces
from trialbook.io.cells import clean
from trialbook.io.files import first_bytes
from trialbook.io.grid import Expectation, Grid
from trialbook.io.options import ReadOptions
from trialbook.io.records import from_frame

_BATCH_ROWS = 8192

_STATISTICAL = {
    "Stata": rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01",
    "SPSS": rb"\$FL[23]@",
    "SAS": rb"\0{12}\xc2\xea\x81\x60",
    "SAS transport": rb"HEADER RECORD\*{7}LIB(?:RARY|V8)",
}
# How the files begin that cannot be read, by what to call them.
_UNREADABLE = {
    "a Python pickle, which could run any code": rb"\x80[\x02-\x05]",
    "an HDF5 file": rb"\x89HDF\r\n",
    "a MATLAB file": rb"MATLAB \d\.\d MAT-file",
    "a NumPy array": rb"\x93NUMPY",
    "an R data file": rb"(?:RD[XA]\d\n)?X\n\0\0\0[\x02\x03]",
    "a SAS CPORT file": rb"\*\*COMPRESSED\*\*|LIB CONTROL ",
    "an Avro file": rb"Obj\x01",
    "a DuckDB database": rb".{8}DUCK[\0-\xff]\0\0",
    "an Access database": rb"\0\x01\0\0Standard (?:Jet|ACE) DB",
    "a dBase file": rb"[\x03\x30\x83\x8b].[\x01-\x0c][\x01-\x1f].{8}\0\0",
    "a PDF document": rb"%PDF-\d",
    "a picture": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a",
    "a 7-Zip or RAR archive": rb"7z\xbc\xaf|Rar!\x1a",
    "a tar archive": rb".{257}ustar[\0 ]",
}


def read_binary(
    path: Path, name: str, options: ReadOptions, expected: Expectation
) -> Iterable[Grid] | None:
    """Read a file of a binary format, or refuse it by name. Give None for any other file."""
    start = first_bytes(path)
    if start.startswith(b"PAR1\x15"):
        return _read_parquet(path, name, expected)
    for title, signature, read in _READERS:
        if re.match(signature, start, re.DOTALL):
            with _damage_reported(name, title):
                frame = read(path)
            grid = from_frame(frame, name, expected)
            grid.notes = [f"Read as {title}."]
            return [grid]
    for title, signature in _STATISTICAL.items():
        if re.match(signature, start, re.DOTALL):
            from trialbook.io.statistical import read_statistical

            with _damage_reported(name, title):
                return [read_statistical(title, path, name, options, expected)]
    for what, signature in _UNREADABLE.items():
        if re.match(signature, start, re.DOTALL):
            raise InputError(f"{name} is {what}. Save the table in it as CSV, Excel or Parquet.")
    return None


@contextmanager
def _damage_reported(name: str, title: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # each library has errors of its own for a damaged file
        reason = one_line(error)[:200].rstrip(".")
        raise InputError(
            f"{name} cannot be read as {title}: {reason}. Save it again, or as CSV or Parquet."
        ) from None


def _read_parquet(path: Path, name: str, expected: Expectation) -> Iterator[Grid]:
    from pyarrow import parquet

    with path.open("rb") as file, parquet.ParquetFile(file) as source:
        facts = source.metadata
        limits.check_shape(name, 0 if expected.of_any_size else facts.num_rows, facts.num_columns)
        if not expected.of_any_size:
            groups = map(facts.row_group, range(facts.num_row_groups))
            limits.check_bytes(name, sum(group.total_byte_size for group in groups))
        schema = source.schema_arrow
        texts = [field.name for field in schema if str(field.type) in ("string", "large_string")]
        reader = parquet.ParquetFile(
            file,
            metadata=facts,
            buffer_size=limits.MIB,
            pre_buffer=False,
            # One long text repeated in every row is small on disk, and must stay small in memory.
            read_dictionary=texts,
            # Spark's INT96 times would be read as nanoseconds, which wrap round after 2262.
            coerce_int96_timestamp_unit="us",
        )
        with reader:
            if (expected.in_pieces or expected.of_any_size) and facts.num_rows:
                tables = in_pieces(reader.iter_batches(_BATCH_ROWS))
            else:
                tables = iter([reader.read()])
            done = 0
            for table in tables:
                grid = _parquet_grid(table, name, texts, expected)
                grid.row_numbers += done
                done += len(grid.row_numbers)
                yield grid


def _parquet_grid(table: pa.Table, name: str, texts: list[str], expected: Expectation) -> Grid:
    frame = _as_pandas(table)
    if expected.verbatim:
        for at, label in enumerate(frame.columns):
            if label in texts:
                frame.isetitem(at, frame.iloc[:, at].astype("str"))
    grid = from_frame(frame, name, expected)
    grid.categories -= set(map(clean, texts))
    grid.notes = ["Read as Parquet."]
    return grid


def _as_pandas(table: pa.Table) -> pd.DataFrame:
    """A named index that pandas stored becomes a column."""
    frame = table.to_pandas(split_blocks=True, self_destruct=True, integer_object_nulls=True)
    if any(level is not None and level not in frame.columns for level in frame.index.names):
        return pd.concat([frame.index.to_frame(), frame], axis=1)
    return frame


def _read_feather(path: Path) -> pd.DataFrame:
    from pyarrow import feather

    with path.open("rb") as file:
        return _as_pandas(feather.read_table(file))


def _read_arrow_stream(path: Path) -> pd.DataFrame:
    with path.open("rb") as file:
        return _as_pandas(pa.ipc.open_stream(file).read_all())


def _read_orc(path: Path) -> pd.DataFrame:
    from pyarrow import orc

    with path.open("rb") as file:
        return _as_pandas(orc.read_table(file))


_READERS: list[tuple[str, bytes, Callable[[Path], pd.DataFrame]]] = [
    ("Feather", rb"ARROW1\0|FEA1\0", _read_feather),
    ("an Arrow stream", rb"\xff{4}...\0", _read_arrow_stream),
    ("ORC", rb"ORC[\0-\x08\x0b\x0c\x0e-\x1f]|ORC.[\0-\x08\x0e-\x1f]", _read_orc),
]
