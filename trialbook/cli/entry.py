"""What the command line and the scripts do around a call: arguments, output and exit status."""

import errno
import json
import os
import shlex
import sys
import time
from collections.abc import Callable
from typing import Any, NoReturn

from trialbook.cli import launched
from trialbook.cli.flags import parameters
from trialbook.errors import InputError, Notice, inert, one_line
from trialbook.logins import without_secrets
from trialbook.reporting.results import warning_lines

_IMPORTED = time.monotonic()


def as_options(flags: dict[str, Any]) -> dict[str, Any]:
    """Parsed flags → keyword arguments of the public functions."""
    options = {name: value for name, value in flags.items() if value is not None}
    if "params" in options:
        options["params"] = parameters(options["params"])
    if "MLFLOW_RUN_ID" in os.environ:
        launched.return_to_caller(options)
    return options


def show(result: Any, as_json: bool) -> int:
    """Print a command's result, and give its exit status."""
    print(json.dumps(result.to_dict()) if as_json else result.summary(), flush=True)
    warn(result.warnings if as_json else result.printed_warnings())
    return result.exit_status


def warn(warnings: list[Notice]) -> None:
    for line in warning_lines(warnings):
        print(line, file=sys.stderr)


def status_of(work: Callable[[], int]) -> int:
    """Do the work, say what stopped it if anything did, and give the exit status."""
    try:
        status = work()
        sys.stdout.flush()
    except InputError as error:
        print(f"error: {inert(one_line(error))}", file=sys.stderr)
        return 2
    except KeyboardInterrupt as stop:
        print(f"\n{str(stop) or 'Stopped.'}", file=sys.stderr)
        return getattr(stop, "status", 130)
    except BrokenPipeError:  # whatever reads our output has had enough
        return 141
    except OSError as error:
        if error.errno != errno.ENOSPC:
            raise
        print("error: The disk is full. Free some space, and try again.", file=sys.stderr)
        return 2
    return status


def conclude(program: list[str], work: Callable[[], int]) -> NoReturn:
    """Do the work as this process's whole job, and end it."""
    from trialbook.runtime.background import collect_less_often
    from trialbook.tracking.invocation import COMMAND_LINE

    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    collect_less_often()
    # OpenMP threads that spin while they wait make XGBoost many times slower whenever another
    # process, such as our tracker, has a core. It is read when NumPy or XGBoost is imported.
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    command = launched.command_as_typed() or [*program, *sys.argv[1:]]
    COMMAND_LINE.set((shlex.join(map(without_secrets, command)), _IMPORTED))
    status = status_of(work)
    sys.stderr.flush()
    # Not sys.exit: an abandoned fit may still be running, and Python's own tidying takes long.
    os._exit(status)
