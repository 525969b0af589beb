"""A fingerprint of a table's values and labels, whatever file they were spelled in."""

import hashlib
import json
from collections.abc import Sequence

import numpy as np
import pandas as pd


def digest_of(frame: pd.DataFrame, labels: np.ndarray, classes: Sequence[str]) -> str:
    digest = hashlib.sha256(json.dumps(list(classes)).encode())
    digest.update(labels.astype("<i4"))
    for _, cells in frame.items():
        if isinstance(cells.dtype, pd.CategoricalDtype):
            digest.update(json.dumps(cells.array.categories.tolist()).encode())
            digest.update(cells.array.codes.astype("<i4"))
        elif cells.dtype.kind == "M":
            digest.update(cells.to_numpy().astype("<i8"))
        else:
            values = cells.to_numpy() + 0.0  # one zero, and below, one NaN
            values[np.isnan(values)] = np.nan
            digest.update(values.astype("<f8", copy=False))
    return digest.hexdigest()[:32]
