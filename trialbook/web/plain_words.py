"""Messages for someone who has the page's controls, and no terminal."""

import re
from collections.abc import Iterable

from trialbook.errors import Notice
from trialbook.inspection.drift import SCORE_IT

# The page's labels, by the flags that they stand for.
LABELS = {
    "--as-of": "As of",
    "--date-order": "Dates",
    "--decimal": "Decimal mark",
    "--encoding": "Encoding",
    "--future": "Plan",
    "--header-row": "Row of the headings",
    "--related": "the other files",
    "--separator": "Separator",
    "--sheet": "Sheet",
    "--skip-rows": "Rows to skip",
    "--so-far": "Column of the time so far",
    "--top": "Only the top",
}
_ASK = "Ask the model's owner about this."
_FLAG = re.compile(r"(?<![\w'-])--[a-z][a-z-]*")
_FOR_A_TERMINAL = re.compile(rf"{_FLAG.pattern}|`|DataFrame")


def in_plain_words(message: str) -> str:
    """A flag becomes its control. Advice that needs any other, or a command, is left out."""
    message = message.replace(SCORE_IT, "Ask the model's owner to check that it still does well.")
    message = re.sub(r"(?<=\b[Pp])ass(?= --)", "ick", message)
    message = _FLAG.sub(
        lambda flag: f"“{LABELS[flag[0]]}”" if flag[0] in LABELS else flag[0], message
    )
    first, *others = re.split(r"(?<=[.?]) (?=[A-Z])", message)
    kept = [_without_commands(sentence) for sentence in others]
    return " ".join([first, *dict.fromkeys(kept)])


def _without_commands(sentence: str) -> str:
    ways = [way for way in sentence.rstrip(".").split(", or ") if not _FOR_A_TERMINAL.search(way)]
    if not _FOR_A_TERMINAL.search(sentence):
        return sentence
    plain = ", or ".join(ways)
    return f"{plain[0].upper()}{plain[1:]}." if plain else _ASK


def notes_of(warnings: Iterable[Notice], may_be_outdated: bool) -> list[str]:
    notes = [in_plain_words(notice.message) for notice in warnings]
    if may_be_outdated:
        notes.append("It could not be checked whether there is a newer version of the model.")
    return list(dict.fromkeys(notes))
