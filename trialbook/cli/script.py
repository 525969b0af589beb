"""The command line of a script in train/ or search/."""

import difflib
import os
import sys
from collections.abc import Callable
from typing import Any, NoReturn

import trialbook
from trialbook.cli import entry, flags, launched
from trialbook.families.registry import default_params


class Script:
    """Gives a script the shared flags, the summary and the exit status of `trialbook` itself."""

    def __init__(self, description: str | None) -> None:
        self._parser = flags.Parser(description=description)
        self._parser.flag("--data", "the table's file (Iris)", dest="table", metavar="FILE")
        self._parser.add_argument("path", nargs="?", default=None, metavar="TABLE", help="the same")
        self._parameters: list[str] = []

    def parameter(self, name: str, help: str) -> None:
        """Declare a flag for one of the model's parameters. Left out, it has its default."""
        self._parameters.append(name)
        self._parser.flag(f"--{name.replace('_', '-')}", help, metavar="VALUE")

    def train(self, family: Any) -> NoReturn:
        """Read the flags, call `trialbook.train(family, …)`, print the result and exit."""
        self._run("train", family)

    def search(self, family: Any, space: Callable[[Any], dict[str, Any]] | None = None) -> NoReturn:
        """Read the flags, call `trialbook.search(family, space=space, …)`, print and exit."""
        self._run("search", family, space=space)

    def _run(self, command: str, family: Any, **keywords: Any) -> NoReturn:
        self._parser.add_parameters("set any other parameter; so does --NAME VALUE")
        self._parser.add_options(command)

        def work() -> int:
            options = self._options(family)
            if command == "train" and "MLFLOW_RUN_ID" in os.environ:
                options["params"] = _without_defaults(family, options["params"])
            as_json = options.pop("json", False)
            return entry.show(getattr(trialbook, command)(family, **options, **keywords), as_json)

        script_words = sys.orig_argv[1 : len(sys.orig_argv) - len(sys.argv) + 1]
        entry.conclude(["python", *script_words], work)

    def _options(self, family: Any) -> dict[str, Any]:
        given = vars(self._parser.parse_intermixed_args(self._words(family)))
        path = given.pop("path")
        if path and "table" in given:
            self._parser.refuse([path])
        if path:
            given["table"] = path
        options = entry.as_options(given)
        declared = {name: options.pop(name) for name in self._parameters if name in options}
        return options | {"params": declared | options.get("params", {})}

    def _words(self, family: Any) -> list[str]:
        """`mlflow run -P gamma=1` arrives as `--gamma 1`: an unknown flag is a model's parameter.

        No parameter of our own families is one slip away from a flag, so there that is a slip.
        """
        known = [flag[2:] for flag in (*self._parser.flags, "--help", "--param")]
        words = iter(launched.bare_switches(sys.argv[1:], self._parser))
        found = []
        for word in words:
            flag, equals, value = word.partition("=")
            name = flag[2:].replace("_", "-")
            if not word.startswith("--") or name in known:
                found.append(word)
                continue
            if not equals:
                value = next(words, "")
            is_slip = isinstance(family, str) and difflib.get_close_matches(
                name, known, cutoff=0.82
            )
            if is_slip or not value or value.startswith("--"):
                self._parser.refuse([word])
            found += ["-P", f"{name.replace('-', '_')}={value}"]
        return found


def _without_defaults(family: Any, params: dict[str, str]) -> dict[str, str]:
    """`mlflow run` passes every parameter that MLproject declares. One that is at its default was
    not asked for, and may not suit this task or booster."""
    if not isinstance(family, str):
        return params
    defaults = {name: str(value) for name, value in default_params(family).items()}
    return {name: value for name, value in params.items() if value != defaults.get(name)}
