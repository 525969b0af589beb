"""Prepared folds, kept so that trials can share them."""

from collections.abc import Callable

from trialbook.families.fold_data import FoldData
from trialbook.features.encoder import Encoding

_KEPT_SIZES = 2  # of the encoding in use: a sample of the rows, and all of them
_KEPT_CELLS = 30_000_000  # of other encodings


class FoldCache:
    def __init__(self) -> None:
        # By encoding and number of rows, the most recently used last; then by fold.
        self._kept: dict[tuple[Encoding, int | None], dict[int, FoldData]] = {}

    def get(
        self, index: int, encoding: Encoding, rows: int | None, prepare: Callable[[], FoldData]
    ) -> FoldData:
        folds = self._kept.pop((encoding, rows), {})
        self._kept[encoding, rows] = folds
        if index not in folds:
            self._make_room(encoding)
            folds[index] = prepare()
        return folds[index]

    def clear(self) -> None:
        self._kept = {}

    def _make_room(self, in_use: Encoding) -> None:
        sizes = 0
        cells = 0
        for key, folds in reversed(list(self._kept.items())):
            if key[0] == in_use:
                sizes += 1
                is_kept = sizes <= _KEPT_SIZES
            else:
                cells += sum(fold.x.size + fold.held_x.size for fold in folds.values())
                is_kept = cells <= _KEPT_CELLS
            if not is_kept:
                del self._kept[key]
