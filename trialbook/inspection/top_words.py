"""The words that count most: how far a model's answer moves when a text is just that word."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pandas as pd

from trialbook.data.rows import Categories
from trialbook.data.split import subsample
from trialbook.data.words import UNSPACED, words_of
from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.models.profile import made_up_rows

_TEXTS = 3000  # in which words are counted
_LONGEST_TEXT = 5000  # characters
_MOST_WORDS = 600
_FEWEST_TEXTS = 3  # that have a word
_OTHER_ROWS = 3  # made up, for the other columns
_SHOWN = 10  # in each direction


def top_words(evaluated: EvaluatedModel) -> pd.DataFrame | None:
    """List the most telling words of each column of text, if the model reads any.

    A word's `effect` is its change from the median word's answer. With more than two classes, it
    is for the class that the word raises most.
    """
    parts = []
    for column in evaluated.model.columns:
        counts = _common_terms(evaluated, column.name) if column.ngrams else {}
        if not counts:
            continue
        found = _effects(evaluated, column.name, counts)
        # A rare word's effect is mostly chance, and it moves few rows.
        found = found.iloc[np.argsort(-found["effect"] * np.log(found["texts"]), kind="stable")]
        parts.append(found[found["effect"] > 0].head(_SHOWN))
        if evaluated.task.main_output is not None:
            parts.append(found[found["effect"] < 0].tail(_SHOWN))
    return pd.concat(parts, ignore_index=True) if any(map(len, parts)) else None


def _common_terms(evaluated: EvaluatedModel, name: str) -> dict[str, int]:
    """Count the training texts that have each of the commonest words."""
    values = evaluated.table.rows[name][subsample(evaluated.split.train, _TEXTS)]
    counts: Counter[str] = Counter()
    for code in values.codes[values.codes >= 0]:
        counts.update(dict.fromkeys(_terms(values.names[code]), 1))
    return {
        term: count for term, count in counts.most_common(_MOST_WORDS) if count >= _FEWEST_TEXTS
    }


def _effects(evaluated: EvaluatedModel, name: str, counts: dict[str, int]) -> pd.DataFrame:
    model = evaluated.model
    table = evaluated.table
    terms = list(counts)
    others = made_up_rows(model.columns, model.profile, _OTHER_ROWS)
    rows = others.take(np.tile(np.arange(_OTHER_ROWS), len(terms)))
    rows.columns[name] = Categories(np.arange(len(terms)).repeat(_OTHER_ROWS), terms)
    outputs = model.outputs(rows).reshape(len(terms), _OTHER_ROWS, -1).mean(axis=1)
    changes = outputs - np.median(outputs, axis=0)
    towards = model.task.explained_output(outputs, model.decision)
    if model.task.main_output is None:
        towards = changes.argmax(axis=1)
    return pd.DataFrame(
        {
            "column": name,
            "word": terms,
            "texts": counts.values(),
            "effect": changes[np.arange(len(terms)), towards],
            "towards": np.array(model.task.output_names(table.target))[towards],
        }
    )


def _terms(text: str) -> list[str]:
    """List a text's words; in a script without spaces, its pairs of characters too."""
    words = words_of(text[:_LONGEST_TEXT])
    pairs = [pair for pair in pairwise(words) if all(map(UNSPACED.match, pair))]
    return words + list(map("".join, pairs))
