"""How a Model recognises a table that it has learnt from.

A column's checksum is the sum, over the rows of positive weight, of a hash of the row's cell and
its target. Cells count by their values, so it matters neither how the table was stored nor in what
order or batches its rows come.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias
from zlib import crc32

import numpy as np
from attrs import evolve
from numpy.typing import NDArray

from funtree.core.clock import nanoseconds
from funtree.core.guarantees import Digest, FeatureDigest
from funtree.core.model import Held, Model, TreeOrModel
from funtree.core.values import Value, canonical, kind_of, plain
from funtree.data.columns import Column, Numbers
from funtree.data.dataset import Dataset, Stored
from funtree.data.sources import find_columns
from funtree.data.summaries import scrambled

Words: TypeAlias = NDArray[np.uint64]

_WORD = 2**64
_MISSING = np.uint64(0x7FF8 << 48)  # the bits of one NaN, which stands for them all
_HALF = np.uint64(32)


def digest_of(data: Dataset | Stored) -> Digest:
    """The checksums of a table's rows of positive weight. A Scan takes one pass.

    >>> from funtree import dataset
    >>> data = dataset({"x": [1, 2, 9], "y": ["a", "a", "b"]})
    >>> digest_of(data) == digest_of(data.take([2, 0, 1])) != digest_of(data.take([2, 0, 0]))
    True
    """
    if isinstance(data, Stored):
        return data.sum_blocks(None, digest_of, _added)
    targets = scrambled(_words(data.target)) | np.uint64(1)
    if data.weights is not None:
        targets[data.weights.values == 0] = 0
    used = targets > 0
    features = (
        FeatureDigest(
            each.name,
            _checksum(_words(each), targets),
            int(np.count_nonzero(each.missing() & used)),
        )
        for each in data.features
    )
    return Digest(int(targets.sum()), int(np.count_nonzero(used)), tuple(sorted(features)))


def missing_share(subject: TreeOrModel, name: str) -> float | None:
    """How often a feature was missing in the tables that a Model has learnt from, if it knows."""
    digests = subject.digests if isinstance(subject, Model) else ()
    met = [(f.missing, each.rows) for each in digests for f in each.features if f.name == name]
    rows = sum(rows for _, rows in met)
    return sum(missing for missing, _ in met) / rows if rows else None


def having_seen(subject: Held, data: Dataset | Stored) -> Held:
    """A Model that keeps digests, with that of further rows that have had a say in it."""
    if isinstance(subject, Model) and subject.digests:
        return evolve(subject, digests=(*subject.digests, digest_of(data)))
    return subject


def is_training_table(subject: TreeOrModel, data: Dataset | Stored) -> bool:
    """Whether these are the very rows of a table that a Model has learnt from.

    They are if the target agrees, and so do at least half of the features that both have, since a
    few may have been read another way. A part of that table, or a larger one, is not recognised.
    """
    if not isinstance(subject, Model) or not subject.digests:
        return False
    found = digest_of(data)
    checksums = {each.name: each.checksum for each in found.features}
    places = find_columns(subject.schema, list(checksums), subject.schema)

    def is_same(known: Digest) -> bool:
        agree = [
            checksums[places[f.name]] == f.checksum for f in known.features if f.name in places
        ]
        return known.target == found.target and 2 * sum(agree) >= len(agree)

    return any(map(is_same, subject.digests))


def _added(some: Digest, more: Digest) -> Digest:
    pairs = zip(some.features, more.features, strict=True)
    features = tuple(
        FeatureDigest(a.name, (a.checksum + b.checksum) % _WORD, a.missing + b.missing)
        for a, b in pairs
    )
    return Digest((some.target + more.target) % _WORD, some.rows + more.rows, features)


def _checksum(cells: Words, targets: Words) -> int:
    """Half a scramble is enough here, and this runs over every cell of the table."""
    cells ^= cells >> _HALF
    cells *= np.uint64(0x9E3779B97F4A7C15)
    cells ^= cells >> _HALF
    return int(cells @ targets)


def _words(column: Column) -> Words:
    """A new array of 64 bits for each cell, which are equal for equal cells."""
    if isinstance(column, Numbers):
        return _bits(column.values)
    return np.append(_level_words(column.levels), _MISSING)[column.codes]


def _bits(numbers: NDArray[np.float64]) -> Words:
    words: Words = (numbers + 0.0).view(np.uint64)  # adding zero makes -0.0 plain zero
    words[np.isnan(numbers)] = _MISSING
    return words


def _level_words(levels: Sequence[Value] | NDArray[Any]) -> Words:
    if isinstance(levels, np.ndarray) and levels.dtype.kind in "Mm":
        tick = nanoseconds(np.ones(1, np.int64).view(levels.dtype))[0] % _WORD
        return np.asarray(levels.view(np.uint64) * np.uint64(tick))
    return np.fromiter((_word(plain(level)) for level in levels), np.uint64, len(levels))


def _word(value: Value) -> int:
    """Numbers go by the bits of their floats, and dates by nanoseconds, as whole columns do."""
    match kind_of(value):
        case "number" | "boolean" if abs(value) < 2**1023 or isinstance(value, float):
            return int(np.float64(value + 0.0).view(np.uint64))
        case "date":
            return int(nanoseconds(np.datetime64(value))) % _WORD
        case "datetime" | "duration":
            return int(nanoseconds(value)) % _WORD
    return crc32(str(canonical(value)).encode(errors="surrogatepass"))
