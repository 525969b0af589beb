"""Uploaded tables → their answers, to be shown and to be downloaded."""

import base64
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Any, NamedTuple

import pandas as pd

from trialbook.errors import InputError, Notice
from trialbook.inspection.reasons import ON_PROGRESS
from trialbook.io.cells import counted
from trialbook.problems.interface import Answers
from trialbook.settings import Settings
from trialbook.web.download import download_of
from trialbook.web.forms import MAIN, PLANS, Slot, slots_of
from trialbook.web.live_model import Loaded
from trialbook.web.plain_words import notes_of
from trialbook.web.plans import chart_of, side_by_side, totals_in_words
from trialbook.web.shown import legend_of_reasons, shown_table
from trialbook.workflows.predict import answered

_LONGEST_NAME = 50  # characters, so that any file system takes it
_LONGEST_ENDING = 10


class Upload(NamedTuple):
    name: str  # as the visitor's browser gave it
    path: Path


def answer_files(
    loaded: Loaded,
    uploads: Mapping[str, Upload],
    options: dict[str, str],
    tell: Callable[[dict[str, Any]], None],
) -> None:
    answers = loaded.answers
    slots = slots_of(answers)
    if MAIN not in uploads:
        raise InputError(f"Choose a file under “{slots[0].title}”.")
    paths = {slot.key: _named(uploads[slot.key], slot) for slot in slots if slot.key in uploads}
    related = [paths[slot.key] for slot in slots[1:] if slot.table and slot.key in paths]
    settings = replace(_settings(options, answers), related=related or None)

    tell({"step": "Reading and answering"})
    ON_PROGRESS.set(lambda done, total: tell({"step": "Finding reasons", "of": [done, total]}))
    warnings: list[Notice] = []
    plans = [paths.get(key) for key in (PLANS if PLANS[1] in paths else PLANS[:1])]
    tables: list[pd.DataFrame] = []
    for plan in plans:
        tables += answered(answers, paths[MAIN], replace(settings, future=plan), warnings)
    table = side_by_side(*tables) if len(tables) > 1 else tables[0]

    tell({"step": "Laying out the table"})
    result = {
        "model": loaded.name,
        "summary": _summary(answers, tables, uploads[MAIN].name, settings),
        "legend": _legend(answers, len(tables)) if settings.explain else "",
        "notes": notes_of(warnings, loaded.may_be_outdated),
        "chart": chart_of(tables, answers.schema()) if _is_forecast(answers) else None,
        "columns": shown_table(table, answers.model),
    }
    tell({"result": result})

    tell({"step": "Preparing the download"})
    keeps_rows = not (_is_forecast(answers) or settings.top or _is_of_log(answers))
    file, notes = download_of(table, paths[MAIN], answers.model, settings.reading, keeps_rows)
    name = f"{Path(uploads[MAIN].name).stem} with answers{file.suffix}"
    content = base64.b64encode(file.read_bytes()).decode()
    tell({"download": {"name": name, "base64": content, "notes": notes}})


def _summary(answers: Answers, tables: list[pd.DataFrame], name: str, settings: Settings) -> str:
    first = "likeliest" if answers.model.task.classes else "highest"
    ranked = f", the {first} first" if settings.top else ""
    totals = totals_in_words(tables) if _is_forecast(answers) else []
    return " ".join([f"{counted(len(tables[0]), 'answer')} for {name}{ranked}.", *totals])


def _legend(answers: Answers, plans: int) -> str:
    of_which = " The reasons are those of the other plan." if plans > 1 else ""
    return legend_of_reasons(answers.model) + of_which


def _is_forecast(answers: Answers) -> bool:
    return answers.schema()["task"] == "forecast"


def _is_of_log(answers: Answers) -> bool:
    return "as_of" in answers.schema()["params"]


def _settings(options: Mapping[str, str], answers: Answers) -> Settings:
    """A log's answers are a list to work down, so they are always ranked."""
    given: dict[str, Any] = {"top": "100%"} if _is_of_log(answers) else {}
    given |= options
    if "skip_rows" in given:
        given["skip_rows"] = re.split(r"[,;\s]+", given["skip_rows"].strip())
    return Settings.of(given, "predict")


def _named(upload: Upload, slot: Slot) -> Path:
    """Messages call a file by its name, and a model knows its related tables by theirs."""
    given = PurePath(upload.name)
    stem, suffix = (
        re.sub(r"[^\w .-]", "_", part) for part in (slot.table or given.stem, given.suffix)
    )
    folder = upload.path.with_name(f"{upload.path.name} named")
    folder.mkdir()
    name = (stem[:_LONGEST_NAME].strip(". ") or "table") + suffix[:_LONGEST_ENDING]
    return upload.path.rename(folder / name)
