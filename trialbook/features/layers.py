"""Prepared rows, repeated once for each question about them, with columns that say which it is.

Trees get the layer's number. A linear family gets a column for each layer and, where the layers
have slopes of their own, a further copy of all columns for each, which is 0 in the other layers.
"""

import numpy as np
from scipy import sparse

from trialbook.features.encoder import Encoding, Feature, Matrix


def in_layers(x: Matrix, is_wanted: np.ndarray, encoding: Encoding) -> Matrix:
    """`is_wanted` is (rows, layers). A row's layers follow one another."""
    rows, layers = np.nonzero(is_wanted)
    repeated = x.iloc[rows] if encoding.kind == "columns" else x[rows]
    if not _tells_layer(encoding):
        return repeated
    if encoding.kind == "native":
        return _side_by_side([repeated, layers[:, None].astype(x.dtype)])
    marks = np.eye(encoding.layers)[layers]
    blocks = [repeated, marks]
    if encoding.has_slopes_by_layer:
        blocks += [sparse.diags(mark) @ repeated for mark in marks.T]
    return _side_by_side(blocks)


def layer_features(encoded: list[Feature], encoding: Encoding) -> list[Feature]:
    """List the columns that `in_layers` adds to the encoded ones."""
    if not _tells_layer(encoding):
        return []
    if encoding.kind == "native":
        return [Feature("(layer)", ())]
    names = [f"(layer {layer + 1})" for layer in range(encoding.layers)]
    added = [Feature(name, ()) for name in names]
    for name in names if encoding.has_slopes_by_layer else ():
        added += [feature._replace(name=f"{feature.name} {name}") for feature in encoded]
    return added


def _tells_layer(encoding: Encoding) -> bool:
    return encoding.layers > 1 and encoding.kind in ("native", "scaled")


def _side_by_side(blocks: list[Matrix]) -> Matrix:
    return sparse.hstack(blocks, "csr") if sparse.issparse(blocks[0]) else np.hstack(blocks)
