"""What a Model knows of the rows behind it, as the tree file holds it."""

import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from funtree.core.calibration import LabelSets, Margins
from funtree.core.guarantees import Digest, FeatureDigest, Guarantee, Honesty
from funtree.core.values import canonical
from funtree.errors import TreeError
from funtree.export.json_calibration import read_margins, read_sets, write_margins, write_sets
from funtree.export.json_codec import read_value, write_value


def write_digests(digests: Iterable[Digest]) -> list[Any]:
    """Each is its target's checksum, its number of rows, and then a list for each feature."""
    return [
        [f"{target:016x}", rows, *([write_value(name), f"{c:016x}", n] for name, c, n in features)]
        for target, rows, features in digests
    ]


def read_digests(records: Any) -> list[Digest]:
    """The inverse of `write_digests`."""
    if type(records) is not list or not all(type(each) is list and each[1:] for each in records):
        raise TreeError("they are a list of lists, each with the checksums of one table")
    return [
        Digest(_checksum(target), _count(rows, 2**53), tuple(_feature(f, rows) for f in rest))
        for target, rows, *rest in records
    ]


def _feature(item: Any, rows: int) -> FeatureDigest:
    if type(item) is not list or len(item) != 3 or type(name := read_value(item[0])) is not str:
        raise TreeError(
            "a feature's checksum comes between its name and its count of missing cells"
        )
    return FeatureDigest(name, _checksum(item[1]), _count(item[2], rows))


def _count(item: Any, most: int) -> int:
    if type(item) is not int or not 0 <= item <= most:
        raise TreeError("a count of rows is a whole number, from 0 to the size of its table")
    return item


def _checksum(item: Any) -> int:
    if type(item) is not str or not re.fullmatch("[0-9a-f]{16}", item):
        raise TreeError("a checksum is text of 16 hexadecimal digits")
    return int(item, 16)


def _write_honesty(honesty: Honesty) -> list[Any]:
    pairs = zip(map(canonical, honesty.effective_sizes), honesty.skewnesses, strict=True)
    return [[size, skewness] if skewness else size for size, skewness in pairs]


def _read_honesty(leaves: Any) -> Honesty:
    def numbers(leaf: Any) -> list[Any]:
        pair = leaf if type(leaf) is list else [leaf, 0]
        if len(pair) != 2 or not all(type(n) in (int, float) and abs(n) < 2**64 for n in pair):
            raise TreeError("honest holds a number, or a pair of numbers, for each leaf")
        return pair

    if type(leaves) is not list or not leaves:
        raise TreeError("honest holds a list, with an entry for each leaf")
    return Honesty(*zip(*map(numbers, leaves), strict=True))


class _Codec(NamedTuple):
    kind: type[Guarantee]
    write: Callable[[Any], Any]
    read: Callable[[Any], Guarantee]


_CODECS = {
    "honest": _Codec(Honesty, _write_honesty, _read_honesty),
    "intervals": _Codec(Margins, write_margins, read_margins),
    "sets": _Codec(LabelSets, write_sets, read_sets),
}


def write_guarantees(guarantees: Iterable[Guarantee], checksum: int) -> dict[str, Any]:
    """An object with the checksum of what they are about, and a key for each guarantee."""
    held = {type(each): each for each in guarantees}
    own = {key: write(held[kind]) for key, (kind, write, _) in _CODECS.items() if kind in held}
    return {"of": f"{checksum:016x}", **own}


def read_guarantees(record: Any) -> tuple[list[Guarantee], int]:
    """The inverse of `write_guarantees`."""
    if type(record) is not dict or record.keys() - _CODECS != {"of"}:
        raise TreeError(f"they are an object with a checksum, and keys among {', '.join(_CODECS)}")
    found = [_CODECS[key].read(content) for key, content in record.items() if key != "of"]
    return found, _checksum(record["of"])
