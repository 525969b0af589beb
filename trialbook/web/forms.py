"""What the page asks for: a field for each column, and a place for each table."""

import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from trialbook.data.rows import from_days
from trialbook.data.table import Column
from trialbook.io.cells import as_text
from trialbook.io.numerals import DURATION
from trialbook.io.writing import write_table
from trialbook.models.profile import ColumnProfile
from trialbook.problems.interface import Answers
from trialbook.rounding import significant
from trialbook.web.live_model import Loaded
from trialbook.web.plain_words import in_plain_words

# The options of `predict` that a visitor may give. None names a file, a database or SQL.
FILE_OPTIONS = (
    *("explain", "top", "as_of", "so_far"),
    *("sheet", "encoding", "separator", "decimal", "date_order", "header_row", "skip_rows"),
)
MAIN = "main"
PLANS = ("plan_1", "plan_2")

_HINT_DIGITS = 4
_MOST_LEVELS = 2000  # that a field offers
_MOST_CHOICES = 100  # beyond which a level is typed, and not picked


@dataclass(frozen=True)
class Slot:
    """A table that can be uploaded."""

    key: str
    title: str
    columns: list[str]
    examples: list[dict[str, Any]] = field(default_factory=list)  # rows of its template
    table: str | None = None  # the name that the model knows it by
    is_required: bool = True


def slots_of(answers: Answers) -> list[Slot]:
    schema = answers.schema()
    names = [column["name"] for column in schema["columns"]]
    if schema["task"] == "forecast":
        return [Slot(MAIN, "History", names), *_plans(answers)]
    if "table" not in schema:
        return [Slot(MAIN, "Your rows", names, answers.example_request()["dataframe_records"])]
    # The related tables may be further sheets of the main one's workbook.
    slots = [Slot(MAIN, schema["table"], names, table=schema["table"])]
    for table, columns in schema["related"].items():
        own = [column["name"] for column in columns]
        slots.append(Slot(f"related {table}", table, own, table=table, is_required=False))
    return slots


def _plans(answers: Answers) -> list[Slot]:
    """A plan that names no series holds for all of them."""
    schema = answers.schema()
    roles = {column["name"]: column["role"] for column in schema["columns"]}
    if "known" not in roles.values():
        return []
    names = [name for name, role in roles.items() if role in ("time", "known")]
    records = answers.example_request()["dataframe_records"]
    coming = [record for record in records if record[schema["target"]] is None]
    titles = ("Plan", "Another plan, to compare")
    return [
        Slot(key, title, names, coming, is_required=False)
        for key, title in zip(PLANS, titles, strict=True)
    ]


def template(slot: Slot) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "template.xlsx")
        write_table(pd.DataFrame(slot.examples, columns=slot.columns), path)
        return path.read_bytes()


def takes_one_case(answers: Answers) -> bool:
    schema = answers.schema()
    return schema["task"] != "forecast" and "table" not in schema


def page_facts(loaded: Loaded) -> dict[str, Any]:
    answers = loaded.answers
    opening = loaded.opening
    told = [answer for answer in opening.answered if answer.question != "What next?"]
    slots = [
        {
            "key": slot.key,
            "title": slot.title,
            "columns": slot.columns,
            "required": slot.is_required,
        }
        for slot in slots_of(answers)
    ]
    return {
        "model": loaded.name,
        "target": answers.model.target,
        "headline": opening.headline,
        "is_doubtful": opening.tone == "bad",
        "about": [[one.question, in_plain_words(" ".join(one.sentences), "")] for one in told],
        "has_report": loaded.report is not None,
        "slots": slots,
        "options": list(answers.schema()["params"]),
        "fields": fields_of(answers) if takes_one_case(answers) else [],
    }


def fields_of(answers: Answers) -> list[dict[str, Any]]:
    training = answers.model.profile
    (example,) = answers.example_request()["dataframe_records"]
    fields = []
    for column in answers.columns:
        profile = training.columns.get(column.name) if training else None
        one = {"name": column.name} | _field(column, profile, example[column.name])
        if training and profile and profile.missing > training.rows / 2:
            one["value"] = ""  # a typical case has none
        fields.append(one)
    return fields


def _field(column: Column, profile: ColumnProfile | None, example: Any) -> dict[str, Any]:
    if column.kind == "text":
        return {"type": "words", "value": ""}
    if column.spelling.get("condition") and not profile:
        return {"type": "choice", "value": "True", "levels": ["True", "False"]}
    if column.kind == "category":
        levels = (profile and profile.levels) or []
        is_picked = 0 < len(levels) <= _MOST_CHOICES and not column.ngrams
        return {
            "type": "choice" if is_picked else "text",
            "value": levels[0] if levels else "",
            "levels": levels[:_MOST_LEVELS],
        }
    if column.kind == "date":
        return _date_field(profile, example)
    if column.spelling.get("unit") == DURATION or not profile:
        return {"type": "text", "value": as_text(example)}
    low, high = (as_written(end, column, _HINT_DIGITS) for end in _usual_ends(profile))
    scale = 100 if column.is_percentage else 1
    slider = {
        "range": [scale * end for end in profile.usual_range],
        "is_whole": bool(column.spelling.get("whole")),
        "mark": column.spelling.get("decimal", "."),
        "unit": "%" if column.is_percentage else "",
    }
    # A field of the type `number` would drop a decimal comma without a word.
    value = as_written(example, column)
    return {"type": "text", "value": value, "hint": f"usually {low} to {high}", "slider": slider}


def as_written(number: float, column: Column, digits: int = 12) -> str:
    """Write it as the training table did."""
    text = as_text(significant(100 * number if column.is_percentage else number, digits))
    text = text.replace(".", column.spelling.get("decimal", "."))
    return f"{text}%" if column.is_percentage else text


def _date_field(profile: ColumnProfile | None, example: str) -> dict[str, Any]:
    if not profile:
        return {"type": "date", "value": example[: len("2024-12-31")]}
    has_clock = any(days % 1 for days in profile.quantiles)
    days = np.array([profile.median, *_usual_ends(profile)])
    middle, first, last = from_days(days).astype("datetime64[m]" if has_clock else "datetime64[D]")
    return {
        "type": "datetime-local" if has_clock else "date",
        "value": str(middle),
        "hint": f"in training, mostly {first} to {last}".replace("T", " "),
    }


def _usual_ends(profile: ColumnProfile) -> tuple[float, float]:
    """Nine in ten of the training rows lie between them."""
    low, *_, high = profile.quantiles[1:-1] or profile.quantiles * 2
    return (low, high) if low < high else profile.usual_range
