"""Which later rows are fair to score on: those that no model at hand was fitted on, and whose
labels overlap none that it was."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from trialbook.data.rows import TypedRows
from trialbook.data.split import Split
from trialbook.data.split_plan import span_in_words
from trialbook.data.table import Table
from trialbook.errors import InputError, Notice
from trialbook.evaluation.known_model import KnownModel
from trialbook.evaluation.logged_run import LoggedRun
from trialbook.evaluation.model_pair import FEWEST_ROWS, TooFewNewRows, TooSoon
from trialbook.evaluation.recipe import precedent_of, settings_of
from trialbook.fitting.dataset import read
from trialbook.fitting.later_data import LaterData
from trialbook.io.cells import listed


class UnseenRows(NamedTuple):
    kept: np.ndarray  # positions in the later table
    left_out: np.ndarray
    within_gap: int  # how many of those no model was fitted on
    warnings: list[Notice]

    @property
    def is_uncertain(self) -> bool:
        return any(notice.code == "fitted_rows_unknown" for notice in self.warnings)


class _Gap(NamedTuple):
    rows: np.ndarray  # whether each labelled row lies within it
    span: str
    remedy: str


def unseen_rows(
    later: LaterData,
    models: Sequence[KnownModel],
    rows: Sequence[TypedRows],
    split: Split | None = None,
) -> UnseenRows:
    """`rows` are the table's, as each of the models reads them. If the table is a challenger's own,
    only the test rows of its `split` count."""
    labelled = later.labelled
    is_fitted = np.zeros(len(labelled), bool)
    warnings = []
    for known, typed in zip(models, rows, strict=True):
        by_this_one = _fitted_by(known, later, typed)
        if by_this_one is None:
            message = (
                f"{known.uri} is from a release that did not record which rows it was fitted on, "
                "and its run does not show them. If any are among these, its score is too good. "
                "Give it later rows only."
            )
            warnings.append(Notice("fitted_rows_unknown", None, message))
        else:
            is_fitted |= by_this_one
    gaps, of_gaps = _gaps(later, models, split)
    warnings += of_gaps
    counts = np.isin(labelled, labelled if split is None else split.test)
    is_within = np.zeros(len(labelled), bool)
    for gap in gaps:
        is_within |= gap.rows & ~is_fitted
    labelled = labelled[counts]
    is_fitted = is_fitted[counts]
    is_within = is_within[counts]
    is_new = ~is_fitted & ~is_within

    who = "the model was" if len(models) == 1 else "one of the models was"
    if is_within.any():
        gap = max(gaps, key=lambda gap: gap.rows.sum())
        count = f"{is_within.sum():,} of the {len(labelled):,} labelled rows"
        cause = (
            f"lie within the gap of {gap.span} of the rows that {who} fitted on, so their labels "
            "overlap"
        )
        if is_new.sum() < FEWEST_ROWS:
            others = f", and {is_fitted.sum():,} are among those rows" if is_fitted.any() else ""
            raise TooSoon(f"Too few rows are new: {count} {cause}{others}. {gap.remedy}")
        warnings.append(Notice("fitted_rows", None, f"{count} are left out. They {cause}."))
    if is_fitted.any():
        count = f"{is_fitted.sum():,} of the {len(labelled):,} labelled rows"
        if is_new.sum() < FEWEST_ROWS:
            raise TooFewNewRows(
                f"Too few rows are new: {who} fitted on {count}, and a score on those says "
                f"nothing. Give at least {FEWEST_ROWS} rows that came after its training."
            )
        message = f"{count} are left out, since {who} fitted on them."
        warnings.append(Notice("fitted_rows", None, message))
    return UnseenRows(labelled[is_new], labelled[~is_new], int(is_within.sum()), warnings)


def _gaps(
    later: LaterData, models: Sequence[KnownModel], split: Split | None
) -> tuple[list[_Gap], list[Notice]]:
    """The models have one label, so one that was trained with no gap is held to the other's."""
    timed = [(known, known.model.fitted_times) for known in models if known.model.fitted_times]
    spans = [times.gap for _, times in timed] + ([split.plan.window] if split else [])
    gaps = []
    warnings = []
    for known, times in timed:
        span = next(filter(None, [times.gap, *spans]), None)
        if not span or not len(later.labelled) or _are_all_strangers(known, later):
            continue
        names = tuple(column.name for column in times.columns)
        typed = later.typed_as(times.columns)
        overlap = None if typed is None else times.overlap(typed.take(later.labelled), span)
        span = span_in_words(span, names)
        if overlap:
            when = f"{listed(names)} is {overlap.ends} or later"
            remedy = f"Give at least {FEWEST_ROWS} rows whose {when}."
            gaps.append(_Gap(overlap.rows, span, remedy))
        elif times.gap:
            message = (
                f"The rows have no times in {listed(names)}. If any lie within the gap of {span} "
                f"after the training of {known.uri}, its score is too good. Add their times."
            )
            warnings.append(Notice("fitted_rows_unknown", names[0], message))
    return gaps, warnings


def _are_all_strangers(known: KnownModel, later: LaterData) -> bool:
    """Other customers share no labels with the fitted ones, whatever their times."""
    times = known.model.fitted_times
    assert times
    assert known.model.profile
    typed = later.typed_as(times.entity)
    if typed is None or times.entities is None:
        return False
    return not times.entities.among(typed, times.entity, known.model.profile).any()


def _fitted_by(known: KnownModel, later: LaterData, rows: TypedRows) -> np.ndarray | None:
    """Say for each labelled row whether the model was fitted on it, if that can be known."""
    model = known.model
    if not (model.fitted_rows and model.profile):
        return _fitted_by_run(known.run, later, rows) if known.run else None
    labelled = later.labelled
    identifiers = later.typed_as(model.fitted_rows.identifiers)
    if identifiers is not None:
        identifiers = identifiers.take(labelled)
    return model.fitted_rows.among(rows.take(labelled), model.columns, model.profile, identifiers)


def _fitted_by_run(run: LoggedRun, later: LaterData, rows: TypedRows) -> np.ndarray | None:
    """A run of format 2 stored a hash of each test row, and of each row of its folds."""
    if run.test is None:
        return None
    table = _as_then_read(run, later, rows)
    if table is None:
        return None
    hashes = pd.Series(table.content_keys, table.row_numbers)
    is_test = hashes.isin(run.test["row_hash"])
    is_fitted = is_test & run.recipe["worked_out"]["refit"]
    if run.folds is not None:
        is_fitted |= hashes.isin(run.folds["row_hash"])
    in_place = hashes.reindex(run.test["row"], fill_value=0).to_numpy() == run.test["row_hash"]
    if in_place.all() and not run.recipe["test_data"]:  # the training table is its first rows
        is_fitted |= ~is_test & (np.arange(len(table)) < run.recipe["table"]["rows"])
    elif run.folds is None and (is_test.any() or run.recipe["test_data"]):
        return None
    return is_fitted.reindex(later.grid.row_numbers[later.labelled], fill_value=False).to_numpy()


def _as_then_read(run: LoggedRun, later: LaterData, rows: TypedRows) -> Table | None:
    """Read the later table as the run would have. Its model still reads its own columns so."""
    settings = precedent_of(run, "evaluate").for_reading(settings_of(run.recipe))
    try:
        table = read(later.source, replace(settings, weight=None))
    except InputError:  # it is not laid out as the training table was
        return None
    places = pd.Index(later.grid.row_numbers).get_indexer(pd.Index(table.row_numbers))
    frame = table.frame.assign(**rows.take(places).to_frame())
    for column in table.columns:
        then = run.recipe["columns"].get(column.name)
        is_read_anew = then and column.name not in rows.columns
        if is_read_anew and (column.kind == "number") != (then["kind"] == "number"):
            return None
    return replace(table, frame=frame)
