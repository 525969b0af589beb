"""Text → words, in any script."""

import re
import unicodedata

# Thai, Lao, Burmese, Khmer, Japanese and Chinese, where each character counts as a word.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
UNSPACED = re.compile(f"[{_UNSPACED}]")
# The vowel signs of Indic and Semitic scripts are no `\w`. An emoji, ! and ? are words too.
_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
_WORD = f"(?:[^\\W{_UNSPACED}]|[{_MARKS}'])+|[{_UNSPACED}!?\u2600-\u27bf\U0001f300-\U0001faff]"
_ASCII_WORD = r"[\w']+|[!?]"

# Faces in punctuation, such as :-) and ^_^, which may follow a word but not run into one.
_EMOTICON = r"(?:[:;=]['^-]?(?:[()\[\]|*]|[dpo/\\](?!/))|</?3|\^[_.-]?\^|-_-|>[_.]<)(?!\w)"
# Flags; then currency signs, arrows, technical signs, shapes, stars, tiles and enclosed letters.
_SYMBOL = (
    "[\U0001f1e6-\U0001f1ff]{2}"
    "|[$%£¥\u20a0-\u20bf\u2190-\u21ff\u2300-\u23ff\u25a0-\u25ff\u2900-\u297f\u2b00-\u2bff"
    "\U0001f000-\U0001f2ff]"
)

# By whether symbols count as words.
_PATTERNS = {False: re.compile(_WORD), True: re.compile(f"{_EMOTICON}|{_WORD}|{_SYMBOL}")}
_ASCII_PATTERNS = {
    False: re.compile(_ASCII_WORD, re.ASCII),
    True: re.compile(f"{_ASCII_WORD}|{_EMOTICON}|[$%]", re.ASCII),
}


def words_of(text: str, symbols: bool = True) -> list[str]:
    """Split a text into words. Up to format 2, emoticons and some `symbols` were none."""
    if text.isascii():
        return _ASCII_PATTERNS[symbols].findall(text.lower())
    plain = unicodedata.normalize("NFKC", text).casefold().replace("’", "'")
    return _PATTERNS[symbols].findall(plain)
