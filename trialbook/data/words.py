"""Text → words, in any script."""

import re
import unicodedata

# Thai, Lao, Burmese, Khmer, Japanese and Chinese, where each character counts as a word.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
UNSPACED = re.compile(f"[{_UNSPACED}]")
# The vowel signs of Indic and Semitic scripts are no `\w`. An emoji, ! and ? are words too.
_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
_WORD = re.compile(
    f"(?:[^\\W{_UNSPACED}]|[{_MARKS}'])+|[{_UNSPACED}!?\u2600-\u27bf\U0001f300-\U0001faff]"
)
_ASCII_WORD = re.compile(r"[\w']+|[!?]", re.ASCII)


def words_of(text: str) -> list[str]:
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold().replace("’", "'"))
