"""Texts → counts of their words, pairs of words and runs of characters.

The counts are hashed, so they learn nothing and are made once for all folds. Which of them are
kept, and how they are weighed, is fitted within each fold.
"""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy import sparse

from trialbook.data.rows import Categories
from trialbook.data.words import words_of

BUCKETS = 2**22  # for words, and as many again for characters
_TEXTS_AT_ONCE = 5000
_MOST_CHARACTERS = 20_000  # of one text


def word_ngrams(text: str, symbols: bool = True) -> list[str]:
    words = words_of(text[:_MOST_CHARACTERS], symbols)
    return words + list(map(" ".join, pairwise(words)))


def hashed(documents: Iterable[Iterable[str]]) -> sparse.csr_matrix:
    from sklearn.feature_extraction import FeatureHasher

    hasher = FeatureHasher(BUCKETS, input_type="string", dtype=np.float32, alternate_sign=False)
    return hasher.transform(documents)


def ngram_counts(values: Categories, characters: bool, symbols: bool) -> sparse.csr_matrix:
    """Give (rows, 2 × BUCKETS), with each count n as 1 + log n."""
    key = ("ngrams", characters, symbols)
    if key not in values.cache:
        texts = [*values.names, ""]
        starts = range(0, len(texts), _TEXTS_AT_ONCE)
        counts = sparse.vstack(
            [_counts(texts[at : at + _TEXTS_AT_ONCE], characters, symbols) for at in starts], "csr"
        )
        counts.data = 1 + np.log(counts.data)
        values.cache[key] = counts
    return values.cache[key][values.codes.astype(np.intp)]


def _counts(texts: list[str], characters: bool, symbols: bool) -> sparse.csr_matrix:
    runs = sparse.csr_matrix((len(texts), BUCKETS), dtype=np.float32)
    words = [words_of(text[:_MOST_CHARACTERS], symbols) for text in texts] if characters else []
    if any(words):  # each distinct word is cut into runs once
        every_word = np.array([word for of_text in words for word in of_text], object)
        codes, vocabulary = pd.factorize(every_word)
        starts = np.cumsum([0, *map(len, words)])
        by_word = sparse.csr_matrix(
            (np.ones(len(codes), np.float32), codes, starts), (len(texts), len(vocabulary))
        )
        of_word = hashed(map(_runs, vocabulary))
        # A product would set aside room for every bucket, so it is taken over those in use.
        used, narrow = np.unique(of_word.indices, return_inverse=True)
        product = by_word @ sparse.csr_matrix(
            (of_word.data, narrow, of_word.indptr), (len(vocabulary), len(used))
        )
        runs = sparse.csr_matrix((product.data, used[product.indices], product.indptr), runs.shape)
    return sparse.hstack([hashed(word_ngrams(text, symbols) for text in texts), runs], "csr")


def _runs(word: str) -> list[str]:
    padded = f" {word[:40]} "
    return [padded[at : at + n] for n in (2, 3, 4, 5) for at in range(len(padded) - n + 1)]
