"""Undoing what `mlflow run` does to a command: it moves to the project's folder, and gives every
flag exactly one word."""

import os
from pathlib import Path
from typing import Any

from trialbook.cli.flags import SWITCHES
from trialbook.tracking.location import callers_folder, launcher

_LISTS = {"features", "drop", "plot_features", "vary", "families", "kind", "by", "tag", "skip_rows"}


def bare_switches(given: list[str]) -> list[str]:
    """`-P no_plots=true` arrives as `--no_plots true`, where a switch takes no value."""
    words: list[str] = []
    for word in given:
        follows_switch = words and words[-1].replace("_", "-") in SWITCHES
        if not follows_switch or word.lower() not in ("true", "false"):
            words.append(word)
        elif word.lower() == "false" and words.pop() == "--header":
            words.append("--no-header")
    return words


def return_to_caller(options: dict[str, Any]) -> None:
    """Split the lists among the options, and work in the folder where `mlflow run` was typed,
    so that relative paths mean what they did there. A table that only the project has is kept."""
    for name in options.keys() & _LISTS:
        options[name] = [part.strip() for word in options[name] for part in word.split(",")]
    caller = callers_folder()
    for name in options.keys() & {"table", "test_data", "labels"}:
        options[name] = os.path.expanduser(options[name])
        if os.path.isfile(options[name]) and not (caller / options[name]).exists():
            options[name] = os.path.abspath(options[name])
    os.chdir(caller)


def command_as_typed() -> list[str] | None:
    """The `mlflow run …` that started this process, if that is what did."""
    words = found.command if (found := launcher()) else []
    for position, word in enumerate(words):
        if Path(word).name == "mlflow" and words[position + 1 : position + 2] == ["run"]:
            return ["mlflow", *words[position + 1 :]]
    return None
