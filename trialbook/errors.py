"""What trialbook tells a user: errors that stop a command, and warnings that do not."""

import difflib
import re
from collections.abc import Iterable
from dataclasses import dataclass

from trialbook.lists import joined
from trialbook.logins import without_secrets

_MOST_CHOICES = 20
_NEAR = 0.7  # by the measure of difflib: about one slip in four letters


class InputError(ValueError):
    """A fault that the user can mend. The message is one line: value, rule and remedy."""

    def __init__(self, message: str) -> None:
        super().__init__(without_secrets(message))


@dataclass(frozen=True)
class Notice:
    """A warning. Its code is stable, and has an entry in docs/warnings.md."""

    code: str
    column: str | None
    message: str

    def __getitem__(self, field: str) -> str | None:
        """Read a field as from the JSON output: `notice["code"]`."""
        return vars(self)[field]


def near_spelling(given: str, known: Iterable[str]) -> str | None:
    """Find the name that `given` is a slip for, or is the start of."""
    folded = {name.casefold().lstrip("-"): name for name in known}
    word = given.casefold().lstrip("-")
    near = difflib.get_close_matches(word, folded, n=1, cutoff=_NEAR)
    near += [name for name in folded if len(word) > 2 and name.startswith(word)]
    return folded[near[0]] if near else None


def choices_for(given: str, known: Iterable[str]) -> str:
    """Give the remedy for a name that does not exist: a near one, or else what does exist."""
    names = list(known)
    near = near_spelling(given, names)
    if near:
        return f"Did you mean {near!r}?"
    return f"Choose from: {joined(names, None, _MOST_CHOICES)}."


def one_line(error: BaseException) -> str:
    """An exception's message on one line, fit to be shown or logged."""
    return " ".join(without_secrets(str(error)).split())


def inert(line: str) -> str:
    """A control character in a user's text would drive the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], line)


def root_reason(error: BaseException) -> str:
    """MLflow, Optuna and SQLAlchemy each wrap an error in theirs, with whole queries and URLs."""
    while isinstance(cause := error.__cause__ or error.__context__, Exception):
        error = cause
    reason = getattr(error, "strerror", None) or one_line(error) or type(error).__name__
    return reason[:300].rstrip(".")


def failure(error: BaseException) -> str:
    """Why a fit failed, on one line."""
    reason = one_line(error)[:1000]
    return reason if isinstance(error, InputError) else f"{type(error).__name__}: {reason}"
