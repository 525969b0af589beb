"""Messages for someone who has the page's controls, and no terminal."""

import re
from collections.abc import Iterable

from trialbook.errors import Notice
from trialbook.inspection.drift import SCORE_IT
from trialbook.reporting.wording.phrases import capitalised

# The page's labels, by the flags that they stand for.
_LABELS = {
    "--as-of": "As of",
    "--date-order": "Dates",
    "--decimal": "Decimal mark",
    "--encoding": "Encoding",
    "--future": "Plan",
    "--header-row": "Row of the headings",
    "--separator": "Separator",
    "--sheet": "Sheet",
    "--skip-rows": "Rows to skip",
    "--so-far": "Column of the time so far",
    "--top": "Only the top",
}
_PHRASES = {
    SCORE_IT: "Ask the model's owner to check that it still does well.",
    "with --related": "in its own box",
    "train again": "ask the model's owner to renew it",
    "pass --date-order dmy or mdy": "say under “Dates” which comes first",
    "pass --": "use --",
    "Pass --": "Use --",
}
_FLAG = re.compile(r"(?<![\w'-])--[a-z][a-z-]*")
_FOR_A_TERMINAL = re.compile(rf"{_FLAG.pattern}|`|DataFrame|in a request")


def in_plain_words(message: str, instead: str = "Ask the model's owner about this.") -> str:
    """A flag becomes its control. Advice that needs any other, or a command, makes way."""
    for phrase, plain in _PHRASES.items():
        message = message.replace(phrase, plain)
    message = _FLAG.sub(_as_label, message)
    first, *others = re.split(r"(?<=[.?]) (?=[A-Z-])", message)
    kept = [_without_commands(sentence) or instead for sentence in others]
    return " ".join(filter(None, [first, *dict.fromkeys(kept)]))


def _as_label(flag: re.Match[str]) -> str:
    return f"“{_LABELS[flag[0]]}”" if flag[0] in _LABELS else flag[0]


def _without_commands(sentence: str) -> str:
    if not _FOR_A_TERMINAL.search(sentence):
        return sentence
    ways = [way for way in sentence.rstrip(".").split(", or ") if not _FOR_A_TERMINAL.search(way)]
    return f"{capitalised(', or '.join(ways))}." if ways else ""


def notes_of(warnings: Iterable[Notice], may_be_outdated: bool) -> list[str]:
    notes = [in_plain_words(notice.message) for notice in warnings]
    if may_be_outdated:
        notes.append("It could not be checked whether there is a newer version of the model.")
    return list(dict.fromkeys(notes))
