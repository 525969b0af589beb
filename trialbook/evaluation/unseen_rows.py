"""Which later rows are fair to score on: those that no model at hand was fitted on."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd

from trialbook.data.rows import TypedRows
from trialbook.errors import InputError, Notice
from trialbook.evaluation.logged_run import LoggedRun
from trialbook.evaluation.recipe import settings_of
from trialbook.fitting.dataset import read
from trialbook.fitting.later_data import LaterData
from trialbook.models.model import Model

FEWEST_ROWS = 20  # that are worth scoring, once the fitted ones are left out


class KnownModel(Protocol):
    """A model, with what is known of how it was made."""

    @property
    def model(self) -> Model: ...

    @property
    def uri(self) -> str: ...

    @property
    def scored_by(self) -> Mapping[str, Any]: ...

    @property
    def run(self) -> LoggedRun | None: ...


class UnseenRows(NamedTuple):
    kept: np.ndarray  # positions in the later table
    fitted: np.ndarray  # those that are left out
    warnings: list[Notice]


def unseen_rows(
    later: LaterData, models: Sequence[KnownModel], rows: Sequence[TypedRows]
) -> UnseenRows:
    """`rows` are the table's, as each of the models reads them."""
    labelled = later.labelled
    is_fitted = np.zeros(len(labelled), bool)
    warnings = []
    for known, typed in zip(models, rows, strict=True):
        found = _fitted_by(known, later, typed)
        if found is None:
            message = (
                f"{known.uri} is from a release that did not record which rows it was fitted on, "
                "and its run does not show them. If any are among these, its score is too good. "
                "Give it later rows only."
            )
            warnings.append(Notice("fitted_rows_unknown", None, message))
        else:
            is_fitted |= found
    if is_fitted.any():
        who = "the model was" if len(models) == 1 else "one of the models was"
        count = f"{is_fitted.sum():,} of the {len(labelled):,} labelled rows"
        if np.count_nonzero(~is_fitted) < FEWEST_ROWS:
            raise InputError(
                f"Too few rows are new: {who} fitted on {count}, and a score on those says "
                f"nothing. Give at least {FEWEST_ROWS} rows that came after its training."
            )
        message = f"{count} are left out, since {who} fitted on them."
        warnings.append(Notice("fitted_rows", None, message))
    return UnseenRows(labelled[~is_fitted], labelled[is_fitted], warnings)


def _fitted_by(known: KnownModel, later: LaterData, rows: TypedRows) -> np.ndarray | None:
    """Say for each labelled row whether the model was fitted on it, if that can be known."""
    model = known.model
    if not (model.fitted_rows and model.profile):
        return _fitted_by_run(known.run, later) if known.run else None
    labelled = later.labelled
    identifiers = later.typed_as(model.fitted_rows.identifiers)
    if identifiers is not None:
        identifiers = identifiers.take(labelled)
    return model.fitted_rows.among(rows.take(labelled), model.columns, model.profile, identifiers)


def _fitted_by_run(run: LoggedRun, later: LaterData) -> np.ndarray | None:
    """A run of format 2 stored a hash of each test row, and of each row of its folds."""
    if run.test is None:
        return None
    settings = settings_of(run.recipe)
    try:
        table = read(later.source, settings)
    except InputError:  # it is not laid out as the training table was
        return None
    hashes = pd.Series(table.content_keys, table.row_numbers)
    is_test = hashes.isin(run.test["row_hash"])
    is_fitted = is_test & settings.refit
    if run.folds is not None:
        is_fitted |= hashes.isin(run.folds["row_hash"])
    in_place = hashes.reindex(run.test["row"], fill_value=0).to_numpy() == run.test["row_hash"]
    if in_place.all() and not run.recipe["test_data"]:  # the training table is its first rows
        is_fitted |= ~is_test & (np.arange(len(table)) < run.recipe["table"]["rows"])
    elif run.folds is None and (is_test.any() or run.recipe["test_data"]):
        return None
    return is_fitted.reindex(later.grid.row_numbers[later.labelled], fill_value=False).to_numpy()
