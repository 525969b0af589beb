"""The form's values → one row's answer, and what moves it."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from trialbook.data.levels import UNSEEN
from trialbook.data.rows import Categories
from trialbook.errors import InputError, Notice
from trialbook.io.cells import as_text
from trialbook.models.profile import ColumnProfile
from trialbook.problems.interface import Answers
from trialbook.settings import Settings
from trialbook.web.forms import fields_of, takes_one_case
from trialbook.web.live_model import Loaded
from trialbook.web.plain_words import notes_of
from trialbook.web.shown import given_and_answered, reasons_in, text_of, title_of
from trialbook.workflows.predict import answered

_REASONS_SHOWN = 8


def answer_case(loaded: Loaded, values: Mapping[str, str]) -> dict[str, Any]:
    answers = loaded.answers
    model = answers.model
    if not takes_one_case(answers):
        raise InputError("This model answers whole files, and no single case.")
    if any(column.name not in values for column in answers.columns):
        return {"model": loaded.name}  # the page is of another version, and will ask for this one
    cells = {column.name: _cell(values[column.name], column.kind) for column in answers.columns}
    warnings: list[Notice] = []
    settings = Settings(explain=len(model.columns))
    (rows,) = answered(answers, pd.DataFrame([cells]), settings, warnings)
    _, outputs = given_and_answered(rows)

    plain, reasons = reasons_in(outputs)
    figures = {name: outputs[name].iloc[0] for name in plain}
    watched = "prediction"
    if model.task.classes:
        label = model.task.positive_class or as_text(figures["prediction"])
        watched = f"probability_{label}"
    effects = [(outputs[words].iloc[0], float(outputs[size].iloc[0])) for words, size in reasons]
    effects.sort(key=lambda effect: -abs(effect[1]))
    of_reading = [notice for notice in warnings if notice.code == "mixed_spelling"]
    return {
        "model": loaded.name,
        "watched": watched,
        "figures": {
            name: {"title": title_of(name, model), "text": text_of(name, value, model)}
            for name, value in figures.items()
        },
        "reasons": [
            {"words": words, "effect": size, "text": text_of("effect", size, model)}
            for words, size in effects[:_REASONS_SHOWN]
            if size
        ],
        "notes": [*_unusual(answers, cells), *notes_of(of_reading, loaded.may_be_outdated)],
    }


def warm_up(loaded: Loaded) -> None:
    """A model's first answer loads its libraries, for which no visitor should wait."""
    if takes_one_case(loaded.answers):
        answer_case(loaded, {one["name"]: one["value"] for one in fields_of(loaded.answers)})


def _cell(text: str, kind: str) -> Any:
    """A browser sends a number with a point, whatever the training table's decimal mark."""
    if kind == "number":
        with suppress(ValueError):
            return float(text or "nan")
    return text


def _is_new(level: str, profile: ColumnProfile) -> bool:
    return profile.matcher.match(Categories(np.zeros(1, int), [level]))[0] == UNSEEN


def _unusual(answers: Answers, cells: Mapping[str, Any]) -> Iterator[str]:
    """The tests of drift are for many rows, so these stand in for them."""
    profile = answers.model.profile
    for column in answers.columns:
        if not (profile and column.name in profile.columns):
            continue
        own = profile.columns[column.name]
        cell = cells[column.name]
        if not (as_text(cell) or own.missing):
            yield f"The model has never seen a case without {column.name}, so it is less sure."
        if isinstance(cell, float) and (cell < own.quantiles[0] or cell > own.quantiles[-1]):
            yield (
                f"The model has only seen {column.name} from {own.quantiles[0]:,.6g} to "
                f"{own.quantiles[-1]:,.6g}, so this answer is less sure."
            )
        if column.kind == "category" and cell and not column.ngrams and _is_new(cell, own):
            yield f"The model has never seen this {column.name}, so it cannot go by it."
