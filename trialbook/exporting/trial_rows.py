"""Made-up rows on which an export would go wrong if it could: ordinary ones with hard cells."""

from typing import Any

import numpy as np

from trialbook.data.rows import Categories, TypedRows, as_days
from trialbook.data.table import Column
from trialbook.exporting.description.inputs import UNSEEN_LEVEL
from trialbook.exporting.description.whole_model import Description
from trialbook.features.dates import DAYS
from trialbook.features.numbers import NumberEncoder
from trialbook.features.plain import PlainEncoder
from trialbook.io.cells import MISSING
from trialbook.io.dates import DATE_TYPE
from trialbook.models.model import Model
from trialbook.models.profile import made_up_rows

_ROWS = 3000
_PLAIN_ROWS = 500  # the first, which are left as they were made up
_ODD_SHARE = 0.1  # of the other rows' cells are gaps, unseen or extreme
_EDGE_SHARE = 0.4  # are on a split's edge, or any of the category's levels
_SECONDS_A_DAY = 86_400
_FIRST_SECOND = -62_135_596_800
_ODD_NUMBERS = (np.nan, np.nan, np.nan, 0.0, -1.0, 1e-300, 1e39, -1e39, 1e300, np.inf, -np.inf)
# Besides gaps: the years 1, 1900 and 9999, the last second before 1970, and 29 February 2000.
_ODD_SECONDS = (np.nan, np.nan, _FIRST_SECOND, -2_208_988_800, 253_402_214_400, -1, 951_782_400)
_ODD_LEVELS = ("", "", "NA", "None", UNSEEN_LEVEL, "\ue000 Zürich 東京 🙂")


def trial_rows(model: Model, description: Description) -> dict[str, np.ndarray]:
    """Give the rows as the file's inputs."""
    random = np.random.default_rng(0)
    plain = made_up_rows(model.columns, model.profile, _ROWS)
    edges = _edges(description)
    inputs = {}
    for column in model.columns:
        values = _as_input(plain[column.name])
        odd: Any = _ODD_SECONDS if column.kind == "date" else _ODD_NUMBERS
        on_edge: Any = edges.get(column.name, [])
        if column.name in description.spellings:
            odd = _ODD_LEVELS
            on_edge = description.spellings[column.name]
        draws = np.append(np.ones(_PLAIN_ROWS), random.random(_ROWS - _PLAIN_ROWS))
        for share, choices in ((_ODD_SHARE + _EDGE_SHARE, on_edge), (_ODD_SHARE, odd)):
            if len(choices):
                chosen = random.choice(np.array(choices, values.dtype), _ROWS)
                values = np.where(draws < share, chosen, values)
        inputs[column.name] = values
    return inputs


def as_typed(inputs: dict[str, np.ndarray], columns: tuple[Column, ...]) -> TypedRows:
    """Give the same rows as the model takes them."""
    typed: dict[str, Any] = {}
    for column in columns:
        values = inputs[column.name]
        if values.dtype == object:
            levels, codes = np.unique(values, return_inverse=True)
            is_gap = np.isin(levels, list(MISSING))
            typed[column.name] = Categories(np.where(is_gap[codes], -1, codes), levels.tolist())
        elif column.kind == "date":
            typed[column.name] = np.round(values * 1e6).astype(DATE_TYPE)
        else:
            typed[column.name] = np.where(np.isinf(values), np.nan, values)
    return TypedRows(typed, len(values))


def _as_input(values: Any) -> np.ndarray:
    if isinstance(values, Categories):
        return np.array([*values.names, ""], object)[values.codes]
    if values.dtype.kind == "M":
        return np.round(as_days(values) * _SECONDS_A_DAY)
    return values


def _edges(description: Description) -> dict[str, list[float]]:
    """Give each column's values at which an answer jumps, with their nearest neighbours."""
    found: dict[str, list[float]] = {}
    for preparation, matrix in description.matrices.items():
        encoder = preparation.encoder(NumberEncoder) or preparation.encoder(PlainEncoder)
        for at, number in enumerate(encoder.numbers if encoder else ()):
            if number.earlier or number.levels or number.part not in (None, DAYS):
                continue
            values = np.concatenate([[], *(own[features == at] for features, own in matrix.edges)])
            if isinstance(encoder, NumberEncoder):
                near = _with_neighbours(values.clip(-1e38, 1e38).astype(np.float32))
                values = near * encoder.scales[at] + encoder.means[at]
                values = np.append(values, encoder.fences[:, at])
            else:
                values = _with_neighbours(values)
            if number.part == DAYS:
                values = np.round(values * _SECONDS_A_DAY).clip(_FIRST_SECOND, 1e11)
            found.setdefault(number.column, []).extend(values.tolist())
    return found


def _with_neighbours(values: np.ndarray) -> np.ndarray:
    values = np.unique(values)
    return np.concatenate([values, *(np.nextafter(values, end) for end in (-1e38, 1e38))])
