"""What the command line and the scripts do around a call: arguments, output and exit status."""

import json
import os
import shlex
import sys
import time
from collections.abc import Callable
from typing import Any, NoReturn

from trialbook.cli.flags import LAST_COLUMN, SWITCHES, parameters
from trialbook.problems import InputError, Notice, one_line, without_passwords

_IMPORTED = time.monotonic()
_LISTS = ("features", "drop", "plot_features", "vary", "families")


def arguments() -> list[str]:
    """`mlflow run -P no_plots=true` arrives as `--no_plots true`, where a switch takes no value."""
    words: list[str] = []
    for word in sys.argv[1:]:
        if not (words and words[-1].replace("_", "-") in SWITCHES):
            words.append(word)
        elif word.lower() == "false":
            words.pop()
        elif word.lower() != "true":
            words.append(word)
    return words


def as_options(flags: dict[str, Any]) -> dict[str, Any]:
    """Parsed flags → keyword arguments of the public functions."""
    from trialbook.tracking.location import callers_folder

    options = dict(flags)
    if options.get("target") == LAST_COLUMN:
        del options["target"]
    if "params" in options:
        options["params"] = parameters(options["params"])
    if "MLFLOW_RUN_ID" in os.environ:
        # `mlflow run` gives each flag one word, and runs us in the project's folder.
        for name in options.keys() & set(_LISTS):
            options[name] = [part.strip() for word in options[name] for part in word.split(",")]
        for name in options.keys() & {"table", "test_data"}:
            path = callers_folder() / os.path.expanduser(options[name])
            if path.exists() or not (options[name] == "iris" or os.path.exists(options[name])):
                options[name] = str(path)
    return options


def show(result: Any, as_json: bool) -> None:
    from trialbook.workflows.summaries import summary

    print(json.dumps(result.to_dict()) if as_json else summary(result), flush=True)
    warn(result.warnings)


def warn(warnings: list[Notice]) -> None:
    from trialbook.workflows.summaries import warning_lines

    for line in warning_lines(warnings):
        print(line, file=sys.stderr)


def conclude(program: list[str], work: Callable[[], None]) -> NoReturn:
    """Do the work, and end the process with its exit status."""
    status = 0
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    try:
        from trialbook.background import collect_less_often
        from trialbook.workflows.call import COMMAND_LINE

        collect_less_often()
        COMMAND_LINE.set((without_passwords(shlex.join([*program, *sys.argv[1:]])), _IMPORTED))
        work()
        sys.stdout.flush()
    except InputError as error:
        print(f"error: {one_line(error)}", file=sys.stderr)
        status = 2
    except KeyboardInterrupt as stop:
        print(f"\n{stop or 'Stopped.'}", file=sys.stderr)
        status = getattr(stop, "status", 130)
    except BrokenPipeError:  # whatever reads our output has had enough
        status = 141
    sys.stderr.flush()
    # Not sys.exit: an abandoned fit may still be running, and Python's own tidying takes long.
    os._exit(status)
