"""The form's values → one row's answer, and what moves it."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from trialbook.data.levels import UNSEEN
from trialbook.data.rows import is_missing
from trialbook.errors import InputError, Notice
from trialbook.io.cells import as_text
from trialbook.models.model import Model
from trialbook.settings import Settings
from trialbook.web.forms import as_written, fields_of, takes_one_case
from trialbook.web.live_model import Loaded
from trialbook.web.plain_words import notes_of
from trialbook.web.shown import given_and_answered, reasons_in, text_of, title_of
from trialbook.workflows.predict import answered

_REASONS_SHOWN = 8
_NO_EFFECT = 1e-3  # of the largest, below which a bar would not show


def answer_case(loaded: Loaded, values: Mapping[str, str]) -> dict[str, Any]:
    answers = loaded.answers
    model = answers.model
    if not takes_one_case(answers):
        raise InputError("This model answers whole files, and no single case.")
    if any(column.name not in values for column in answers.columns):
        return {"model": loaded.name}  # the page is of another version, and will ask for this one
    cells = pd.DataFrame([{column.name: values[column.name] for column in answers.columns}])
    warnings: list[Notice] = []
    settings = Settings(explain=len(model.columns))
    (rows,) = answered(answers, cells, settings, warnings)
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
            if abs(size) > _NO_EFFECT * abs(effects[0][1])
        ],
        "notes": [*_unusual(model, cells), *notes_of(of_reading, loaded.may_be_outdated)],
    }


def warm_up(loaded: Loaded) -> None:
    """A model's first answer loads its libraries, for which no visitor should wait."""
    if takes_one_case(loaded.answers):
        answer_case(loaded, {one["name"]: one["value"] for one in fields_of(loaded.answers)})


def _unusual(model: Model, cells: pd.DataFrame) -> Iterator[str]:
    """The tests of drift are for many rows, so these stand in for them."""
    row, _ = model.read(cells)
    profiles = model.profile.columns if model.profile else {}
    for column in (column for column in model.columns if column.name in profiles):
        name = column.name
        profile = profiles[name]
        if is_missing(row[name])[0]:
            if not profile.missing:
                yield f"The model has never seen a case without {name}, so it is less sure."
        elif column.kind == "number":
            low, high = profile.quantiles[0], profile.quantiles[-1]
            if not low <= row[name][0] <= high:
                seen = f"{as_written(low, column, 6)} to {as_written(high, column, 6)}"
                yield f"The model has only seen {name} from {seen}, so it is less sure."
        elif profile.levels and not column.ngrams and UNSEEN in profile.matcher.match(row[name]):
            yield f"The model has never seen this {name}, so it cannot go by it."
