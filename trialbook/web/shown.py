"""A table of answers as the page shows it. The download has `predict`'s own names and digits."""

import re
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from trialbook.data.kinds import type_columns
from trialbook.errors import InputError
from trialbook.io.cells import as_text, cut_short
from trialbook.io.dialect import DIALECT, Dialect
from trialbook.io.grid import Grid
from trialbook.io.options import ReadOptions
from trialbook.models.model import Model
from trialbook.reporting.wording.phrases import percent, quoted
from trialbook.rounding import shown

_LONGEST_CELL = 80  # characters
_NAMING_COLUMNS = 3  # so few only name a row, and all stand before its answers
_TITLES = {
    "prediction_plan_1": "first plan",
    "prediction_plan_2": "other plan",
    "prediction_low": "likely from",
    "prediction_high": "likely up to",
    "prediction_set": "could be",
    "prediction_limit": "the most that can be shown",
    "prediction_quantile": "quantile",
}


def given_and_answered(table: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Part a result's columns. Beside earlier answers, `predict` has added `_new` to its own."""
    matches = [re.fullmatch("prediction(?:_new)*(?:_plan_1)?", str(name)) for name in table]
    first = max(at for at, match in enumerate(matches) if match)
    suffix = "_new" * table.columns[first].count("_new")
    answers = table.iloc[:, first:].rename(columns=lambda name: name.removesuffix(suffix))
    return table.iloc[:, :first], answers


def reasons_in(answers: pd.DataFrame) -> tuple[list[str], list[tuple[str, str]]]:
    """Give the names of the plain answers, and of each reason with its effect."""
    effect = "reason_effect" if "reason_effect_1" in answers else "effect"
    places = [at for at in range(1, answers.shape[1]) if f"reason_{at}" in answers]
    reasons = [(f"reason_{at}", f"{effect}_{at}") for at in places]
    of_reasons = {name for pair in reasons for name in pair}
    return [name for name in answers if name not in of_reasons], reasons


def is_share(name: str, model: Model) -> bool:
    if name == "effect":
        return bool(model.task.classes)
    return name.startswith(("probability_", "survival_"))


def title_of(name: str, model: Model) -> str:
    answer, _, plan = name.partition("_plan_")
    if plan and answer in _TITLES:
        return f"{_TITLES[f'prediction_plan_{plan}']}, {_TITLES[answer]}"
    kind, _, label = name.partition("_")
    if kind == "probability":
        return f"chance of {quoted(label)}"
    if kind == "survival":
        return f"chance of lasting beyond {label}"
    if name == "prediction":
        return model.task.prediction_in_words(model.target)
    return _TITLES.get(name, name.replace("_", " "))


def text_of(name: str, value: Any, model: Model) -> str:
    if name == "prediction_set":
        return value.replace("|", " or ") or "none of them"
    is_label = name == "prediction" and bool(model.task.classes)
    if is_label or not isinstance(value, float) or np.isnan(value):
        return as_text(value)
    if name != "effect":
        return percent(value) if is_share(name, model) else shown(value)
    if is_share(name, model):
        return f"{value:+z.1%}"
    return f"+{shown(value, 3)}" if value > 0 else shown(value, 3)


def legend_of_reasons(model: Model) -> str:
    positive = model.task.positive_class
    if not model.task.classes:
        return "A reason's number is what it adds to the answer."
    label = "the predicted answer" if positive is None else quoted(positive)
    return f"A reason's number is what it adds to the chance of {label}."


def shown_table(table: pd.DataFrame, model: Model) -> list[dict[str, Any]]:
    """Each column lists its different texts in their order, and each row's place among them.

    So the page sorts by the places, and need not know how numbers and dates are written.
    """
    rows, answers = given_and_answered(table)
    plain, reasons = reasons_in(answers)
    columns = []
    for name in plain:
        codes, values = pd.factorize(answers[name], sort=True)
        texts = [text_of(name, value, model) for value in values.tolist()]
        is_what_is_left = name == "prediction" and "prediction_limit" in answers
        title = f"{model.target} left" if is_what_is_left else title_of(name, model)
        columns.append(_column(title, texts, codes, is_answer=True))
    for place, (words, effect) in enumerate(reasons, 1):
        sizes = [text_of("effect", size, model) for size in answers[effect].tolist()]
        codes, values = pd.factorize(answers[words].map(_shortened) + " (" + sizes + ")", sort=True)
        columns.append(_column(f"reason {place}", values.tolist(), codes, is_answer=True))
    dialect = table.attrs.get(DIALECT, Dialect())
    given = [_of_cells(str(name), cells, dialect) for name, cells in rows.items()]
    first = len(given) if len(given) <= _NAMING_COLUMNS else 1
    return [*given[:first], *columns, *given[first:]]


def _of_cells(name: str, cells: pd.Series, dialect: Dialect) -> dict[str, Any]:
    codes, values = pd.factorize(cells.astype(object).map(as_text))
    texts = values.tolist()
    grid = Grid([name], [pd.Series(texts, dtype=object)], np.arange(len(texts)))
    keys = pd.Series([text.casefold() or None for text in texts])
    with suppress(InputError):  # cells that can be read two ways are sorted as text
        typed, (column,) = type_columns(grid, ReadOptions(decimal=dialect.decimal), [name])
        keys = typed[name] if column.kind in ("number", "date") else keys
    order = keys.sort_values(kind="stable").index.to_numpy()
    places = np.where(values == "", -1, order.argsort())
    return _column(name, [texts[at] for at in order], places[codes], is_answer=False)


def _shortened(text: str) -> str:
    return cut_short(text, _LONGEST_CELL)


def _column(title: str, texts: list[str], places: np.ndarray, is_answer: bool) -> dict[str, Any]:
    """An empty cell has the place -1."""
    texts = texts if is_answer else list(map(_shortened, texts))
    return {"title": title, "texts": texts, "places": places.tolist(), "is_answer": is_answer}
