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

_TEXTS = 3000
_MOST_WORDS = 600
_FEWEST_TEXTS = 3
_SHOWN = 10  # in each direction


def top_words(evaluated: EvaluatedModel) -> pd.DataFrame | None:
    """The other columns are held at a few made-up rows. A word's `effect` is its change from a
    text of common words; with more than two classes, for the class that it raises most."""
    model = evaluated.model
    table = evaluated.table
    parts = []
    for column in (each for each in model.columns if each.ngrams):
        values = table.rows[column.name][subsample(evaluated.split.train, _TEXTS)]
        counts = Counter(
            term
            for code in values.codes
            if code >= 0
            for term in dict.fromkeys(_terms(values.names[code]))
        )
        if not (
            common := [
                (term, n) for term, n in counts.most_common(_MOST_WORDS) if n >= _FEWEST_TEXTS
            ]
        ):
            continue
        terms, texts = (list(each) for each in zip(*common, strict=True))
        others = made_up_rows(model.columns, model.profile, 3)
        rows = others.take(np.tile(np.arange(len(others)), len(terms)))
        rows.columns[column.name] = Categories(np.arange(len(terms)).repeat(len(others)), terms)
        outputs = model.outputs(rows).reshape(len(terms), len(others), -1).mean(axis=1)
        changes = outputs - np.median(outputs, axis=0)
        towards = (
            changes.argmax(axis=1)
            if changes.shape[1] > 2
            else model.task.explained_output(outputs, model.decision)
        )
        effect = changes[np.arange(len(terms)), towards]
        found = pd.DataFrame(
            {"column": column.name, "word": terms, "texts": texts, "effect": effect}
        )
        found["towards"] = np.array(table.classes or [table.target])[towards]
        # A rare word's effect is mostly luck, and it moves few rows.
        found = found.iloc[np.argsort(-effect * np.log(texts), kind="stable")]
        parts.append(
            pd.concat(
                [
                    found[found["effect"] > 0].head(_SHOWN),
                    found[found["effect"] < 0].tail(_SHOWN * (changes.shape[1] <= 2)),
                ]
            )
        )
    return pd.concat(parts, ignore_index=True) if parts and sum(map(len, parts)) else None


def _terms(text: str) -> list[str]:
    """Words; in a script without spaces, pairs of characters too."""
    words = words_of(text[:5000])
    return words + [a + b for a, b in pairwise(words) if UNSPACED.match(a) and UNSPACED.match(b)]
