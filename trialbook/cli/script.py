"""The command line of a script in train/ or search/."""

import difflib
import os
import sys
from collections.abc import Callable
from typing import Any, NoReturn

import trialbook
from trialbook.cli import entry, flags, launched
from trialbook.families.registry import default_params
from trialbook.settings import NEWER_OPTIONS, SEARCH_TRIALS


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
        flags.add_metric(self._parser, "for two classes, a label metric tunes the threshold")
        self._run(lambda options: trialbook.train(family, **_without_defaults(family, options)))

    def search(self, family: Any, space: Callable[[Any], dict[str, Any]] | None = None) -> NoReturn:
        """Read the flags, call `trialbook.search(family, space=space, …)`, print and exit."""
        flags.add_study(self._parser, str(SEARCH_TRIALS))
        self._run(lambda options: trialbook.search(family, space=space, **options))

    def _run(self, call: Callable[[dict[str, Any]], Any]) -> NoReturn:
        flags.add_parameters(self._parser, "set any other parameter; so does --NAME VALUE")
        flags.add_table(self._parser)
        flags.add_answers(self._parser)
        flags.add_running(self._parser)

        def work() -> None:
            given = vars(self._parser.parse_intermixed_args(self._words()))
            if path := given.pop("path"):
                if "table" in given:
                    self._parser.refuse([path])
                given["table"] = path
            options = entry.as_options(given)
            declared = {name: options.pop(name) for name in self._parameters if name in options}
            options["params"] = declared | options.get("params", {})
            as_json = options.pop("json", False)
            entry.show(call(options), as_json)

        entry.conclude(["python", *sys.orig_argv[1 : len(sys.orig_argv) - len(sys.argv) + 1]], work)

    def _words(self) -> list[str]:
        """`mlflow run -P gamma=1` arrives as `--gamma 1`: an unknown flag is a model parameter,
        unless it is one slip away from a known flag."""
        known = [flag[2:] for flag in (*self._parser.flags, "--help", "--param")]
        words = iter(launched.bare_switches(sys.argv[1:]))
        found = []
        for word in words:
            flag, equals, value = word.partition("=")
            name = flag[2:].replace("_", "-")
            if not word.startswith("--") or name in known:
                found.append(word)
                continue
            value = value if equals else next(words, "")
            slip = difflib.get_close_matches(name, set(known) - NEWER_OPTIONS, cutoff=0.82)
            if slip or not value or value.startswith("--"):
                self._parser.refuse([word])
            found += ["-P", f"{name.replace('-', '_')}={value}"]
        return found


def _without_defaults(family: Any, options: dict[str, Any]) -> dict[str, Any]:
    """`mlflow run` passes every parameter that MLproject declares. One that is at its default was
    not asked for, and may not suit this task or booster."""
    if "MLFLOW_RUN_ID" not in os.environ or not isinstance(family, str):
        return options
    defaults = default_params(family)
    return options | {
        "params": {
            k: v for k, v in options["params"].items() if k not in defaults or v != str(defaults[k])
        }
    }
