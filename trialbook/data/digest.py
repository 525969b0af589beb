"""A fingerprint of a table's values and labels, whatever file they were spelled in."""

import hashlib
import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd

_BLOCK = 2**16  # values that stay in the processor's cache


def digest_of(columns: Sequence[str], labels: np.ndarray, classes: Sequence[str]) -> str:
    digest = hashlib.sha256(json.dumps(list(classes)).encode())
    for part in _parts_of(labels):
        digest.update(part.astype("<i4" if part.dtype.kind == "i" else "<f8").data)
    digest.update(bytes.fromhex("".join(columns)))
    return digest.hexdigest()[:32]


def digests_of_columns(frame: pd.DataFrame) -> list[str]:
    with ThreadPoolExecutor(2) as pool:  # hashing lets go of the interpreter's lock
        columns = [cells for _, cells in frame.items()]
        return [digest.hex() for digest in pool.map(_column_digest, columns)]


def _column_digest(cells: pd.Series) -> bytes:
    if isinstance(cells.dtype, pd.CategoricalDtype):
        import pyarrow as pa
        import pyarrow.compute as pc

        levels = pa.table({"levels": cells.array.categories})[0].cast(pa.large_string())
        joined = pc.binary_join(
            pa.LargeListArray.from_arrays([0, len(levels)], levels.combine_chunks()),
            pa.scalar("\0", pa.large_string()),
        )
        digest = hashlib.sha256(joined[0].as_buffer() or b"")
        digest.update(np.ascontiguousarray(cells.array.codes).data)
        return digest.digest()
    if cells.dtype.kind == "M":
        return hashlib.sha256(cells.to_numpy().astype("<i8").data).digest()
    digest = hashlib.sha256()
    values = cells.to_numpy()
    for start in range(0, len(values), _BLOCK):
        block = values[start : start + _BLOCK] + 0.0  # so that there is one zero, and one NaN
        np.copyto(block, np.nan, where=np.isnan(block))
        digest.update(block.data)
    return digest.digest()


def hashes_of_rows(frame: pd.DataFrame, labels: np.ndarray) -> np.ndarray:
    """Hash each row's cells and label. Equal rows are told apart by their order."""
    hashes = np.zeros(len(labels), np.uint64)
    for values in (*_parts_of(labels), *(frame[name].values for name in sorted(frame))):
        hashes = hashes * np.uint64(1_000_003) ^ pd.util.hash_array(values)
    copies = pd.Series(hashes).groupby(hashes, sort=False).cumcount().to_numpy(np.uint64)
    return (hashes + copies).view(np.int64)


def bytes_of(labels: np.ndarray) -> bytes:
    return b"".join(part.tobytes() for part in _parts_of(labels))


def _parts_of(labels: np.ndarray) -> list[np.ndarray]:
    """A target of several columns is an array of records. Of those, take what the user gave."""
    if not labels.dtype.names:
        return [labels]
    return [labels[name] for name in labels.dtype.names if not name.startswith("_")]
