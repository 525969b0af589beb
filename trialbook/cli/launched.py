"""Undoing what `mlflow run` does to a command: it moves to the project's folder, and gives every
flag exactly one word."""

import os
import sys
from pathlib import Path
from typing import Any

from trialbook.cli.flags import Parser
from trialbook.logins import without_secrets
from trialbook.options.rules import Source
from trialbook.settings import OPTIONS
from trialbook.tracking.launcher import launcher
from trialbook.tracking.location import callers_folder

_LISTS = {name for name, option in OPTIONS.items() if option.rule.takes_several}
_FILES = {"table", *(name for name, option in OPTIONS.items() if isinstance(option.rule, Source))}


_PASSWORD_LOGGED = (
    "warning: `mlflow run` has itself logged -P {name}, with its password or key, before "
    "trialbook started. Change that, and give the new one in PGPASSWORD or ~/.pgpass."
)


def bare_switches(given: list[str], parser: Parser) -> list[str]:
    """`-P no_plots=true` arrives as `--no_plots true`, where a switch takes no value.

    `false` gives the opposite switch if there is one, and otherwise the default.
    """
    words: list[str] = []
    for word in given:
        switch = words[-1].replace("_", "-") if words else None
        if switch not in parser.switches or word.lower() not in ("true", "false"):
            words.append(word)
        elif word.lower() == "false":
            opposite = f"--no-{words.pop()[2:]}"
            if opposite in parser.switches:
                words.append(opposite)
    return words


def return_to_caller(options: dict[str, Any]) -> None:
    """Split the lists among the options, and work in the folder where `mlflow run` was typed,
    so that relative paths mean what they did there. A table that only the project has is kept."""
    for name in options.keys() & _LISTS:
        options[name] = [part.strip() for word in options[name] for part in _items(name, word)]
    for name, value in options.items():
        if isinstance(value, str) and "://" in value and without_secrets(value) != value:
            parameter = "data" if name == "table" else name
            print(_PASSWORD_LOGGED.format(name=parameter), file=sys.stderr)
    caller = callers_folder()
    for name in options.keys() & _FILES:
        if name in _LISTS:
            options[name] = [_located(path, caller) for path in options[name]]
        else:
            options[name] = _located(options[name], caller)
    os.chdir(caller)


def _items(name: str, word: str) -> list[str]:
    """SQL has commas of its own, within brackets and quotes."""
    if name != "derive":
        return word.split(",")
    items: list[str] = []
    for part in word.split(","):
        is_open = items and (
            items[-1].count("(") > items[-1].count(")") or items[-1].count("'") % 2
        )
        if is_open:
            items[-1] += f",{part}"
        else:
            items.append(part)
    return items


def _located(path: str, caller: Path) -> str:
    path = os.path.expanduser(path)
    is_only_ours = os.path.isfile(path) and not (caller / path).exists()
    return os.path.abspath(path) if is_only_ours else path


def command_as_typed() -> list[str] | None:
    """The `mlflow run …` that started this process, if that is what did."""
    found = launcher()
    words = found.command if found else []
    for position, word in enumerate(words):
        if Path(word).name == "mlflow" and words[position + 1 : position + 2] == ["run"]:
            return ["mlflow", *words[position + 1 :]]
    return None
