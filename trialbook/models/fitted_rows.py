"""Which rows a model was fitted on, in a form that gives none of them away.

Each row's features are hashed under the model's own key into a Bloom filter of bounded size. No
value can be read back from it, and the labels are not in it at all.

In a coarse table new rows have the same features as fitted ones by chance. So the filter also
holds each row together with its identifier, and together with the rows before it. Rows that match
by their features alone then count as fitted only if too many do for chance.
"""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from trialbook.data.rows import Categories, TypedRows, as_floats
from trialbook.data.table import Column, Table
from trialbook.models.chance import chance_of_at_least
from trialbook.models.profile import Profile

_BITS_A_DIGEST = 32  # at which about one new row in a million is taken for a fitted one
_MOST_BITS = 2**24  # 2 MiB, which is full at half a million digests; mistakes then grow
_MOST_WITH_CONTEXT = _MOST_BITS // 16  # digests, beyond which the features alone are held
_MOST_PROBES = 12
_NEGLIGIBLE = 1e-4  # a chance of coinciding
_LEVEL = 0.01
# New rows are never drawn quite like the old, so matches must exceed the chance by this share of
# it, or of its distance from 1.
_EXCESS = 0.25
_CONTEXT_STEPS = (1, 2, 4, 8, 16)  # which together reach back over 31 rows
_DROPPED_BITS = np.uint64(20)  # of a number, so that nine digits count and a spreadsheet's 15 match


@dataclass(frozen=True, eq=False)
class FittedRows:
    key: str
    bits: np.ndarray  # the filter, packed
    probes: int  # the bits that a digest sets
    rows: int  # of the whole table, test rows included
    twins: int  # of those, the rows whose features another row has too
    has_context: bool
    identifiers: tuple[Column, ...]

    @classmethod
    def of(
        cls,
        table: Table,
        fitted: np.ndarray,
        columns: Sequence[Column],
        profile: Profile,
        identifiers: Sequence[Column],
    ) -> FittedRows:
        """`fitted` are positions in the table, and `columns` those that the model reads."""
        key = hashlib.sha256(f"fitted rows of {table.digest}".encode()).hexdigest()[:16]
        of_features = _digests(key, table.rows, columns, profile)
        twins = int(_is_repeated(of_features).sum())
        digests = [pd.unique(of_features[fitted])]

        has_room = len(digests[0]) + 2 * len(fitted) <= _MOST_WITH_CONTEXT
        has_context = has_room and bool(twins or identifiers)
        if has_context:
            digests.append(_unrepeated(_with_earlier_rows(of_features), fitted))
        if has_context and identifiers:
            of_identifiers = _digests(key, table.rows, identifiers, profile)
            digests.append(_unrepeated(_combined(of_features, of_identifiers), fitted))
        bits, probes = _bloom_filter(np.concatenate(digests))
        kept = tuple(identifiers) if has_context else ()
        return cls(key, np.packbits(bits), probes, len(table), twins, has_context, kept)

    @classmethod
    def of_values(
        cls, table: Table, fitted: np.ndarray, columns: Sequence[Column], profile: Profile
    ) -> FittedRows:
        """Remember values that stand for one thing wherever they occur, such as customers."""
        key = hashlib.sha256(f"fitted values of {table.digest}".encode()).hexdigest()[:16]
        digests = pd.unique(_digests(key, table.rows, columns, profile)[fitted])
        bits, probes = _bloom_filter(digests)
        return cls(key, np.packbits(bits), probes, len(table), 0, False, ())

    def among(
        self,
        rows: TypedRows,
        columns: Sequence[Column],
        profile: Profile,
        identifiers: TypedRows | None = None,
    ) -> np.ndarray:
        """Say for each row, in its table's order, whether the model was fitted on it."""
        of_features = _digests(self.key, rows, columns, profile)
        bits = np.unpackbits(self.bits).view(bool)
        matches = self._holds(bits, of_features)
        false_match_rate = bits.mean() ** self.probes
        if not self.twins and identifiers is None and false_match_rate < _NEGLIGIBLE:
            return matches

        # A row is certain if its context matches too: the rows before it, or its identifier.
        certain = np.zeros(len(rows), bool)
        if self.has_context:
            certain = matches & self._holds(bits, _with_earlier_rows(of_features))
        if identifiers is not None and self.identifiers:
            of_identifiers = _digests(self.key, identifiers, self.identifiers, profile)
            certain |= matches & self._holds(bits, _combined(of_features, of_identifiers))

        # A new row equals a fitted one about as often as the table's own rows equal each other.
        chance_of_match = min(self.twins / self.rows + false_match_rate, 1)
        if self._beyond_chance(matches[~certain], chance_of_match):
            return matches
        return certain

    def _holds(self, bits: np.ndarray, digests: np.ndarray) -> np.ndarray:
        is_held = np.ones(len(digests), bool)
        for probe in range(self.probes):
            is_held &= bits[_places(digests, probe, len(bits))]
        return is_held

    def _beyond_chance(self, matches: np.ndarray, chance: float) -> bool:
        count = int(matches.sum())
        allowance = _EXCESS * min(chance, 1 - chance)
        if count <= len(matches) * (chance + allowance):
            return False
        hits = chance * self.rows
        misses = self.rows - hits
        return chance_of_at_least(count, len(matches), hits + 1, misses + 1) < _LEVEL


def _bloom_filter(digests: np.ndarray) -> tuple[np.ndarray, int]:
    """Give the bits, and how many each digest sets: the number that makes mistakes rarest."""
    size = min(_BITS_A_DIGEST * max(len(digests), 1000), _MOST_BITS)
    best_probes = round(size / len(digests) * math.log(2))
    probes = int(np.clip(best_probes, 1, _MOST_PROBES))
    bits = np.zeros(size, bool)
    for probe in range(probes):
        bits[_places(digests, probe, size)] = True
    return bits, probes


def _unrepeated(digests: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Give these rows' digests, without any that a second row of the table has too."""
    return digests[rows][~_is_repeated(digests)[rows]]


def _digests(key: str, rows: TypedRows, columns: Sequence[Column], profile: Profile) -> np.ndarray:
    digests = np.full(len(rows), int(key, 16), np.uint64)
    for column in columns:
        values = rows[column.name]
        summary = profile.columns.get(column.name)
        if summary and summary.levels is not None:  # as the model matches them: 007 is 7
            cells = summary.matcher.match(values).astype(np.uint64)
        elif isinstance(values, Categories):
            texts = np.array([*values.names, ""], object)
            cells = pd.util.hash_array(texts, hash_key=key, categorize=False)[values.codes]
        else:
            cells = _rounded_bits(as_floats(values))
        digests = _combined(digests, cells)
    return digests


def _rounded_bits(numbers: np.ndarray) -> np.ndarray:
    canonical = np.where(np.isnan(numbers), np.inf, numbers + 0.0)  # one gap, and one zero
    half = np.uint64(1) << (_DROPPED_BITS - np.uint64(1))
    return (canonical.view(np.uint64) + half) >> _DROPPED_BITS


def _combined(first: np.ndarray, second: np.ndarray | np.uint64) -> np.ndarray:
    return _mixed(_mixed(first) + second)


def _mixed(bits: np.ndarray) -> np.ndarray:
    """This is SplitMix64's last step, written out since stored filters depend on every bit."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


def _with_earlier_rows(digests: np.ndarray) -> np.ndarray:
    for step in _CONTEXT_STEPS:
        earlier = np.concatenate([np.zeros(step, np.uint64), digests])[: len(digests)]
        digests = _combined(digests, earlier)
    return digests


def _is_repeated(digests: np.ndarray) -> np.ndarray:
    return pd.Series(digests).duplicated(keep=False).to_numpy()


def _places(digests: np.ndarray, probe: int, size: int) -> np.ndarray:
    return _mixed(digests ^ np.uint64(probe)) % np.uint64(size)
