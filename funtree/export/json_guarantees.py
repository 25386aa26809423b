"""What a Model knows of the rows behind it, as the tree file holds it."""

import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from funtree.core.calibration import LabelSets, Margins
from funtree.core.guarantees import Digest, Guarantee, Honesty
from funtree.core.values import canonical
from funtree.errors import TreeError
from funtree.export.json_calibration import read_margins, read_sets, write_margins, write_sets
from funtree.export.json_codec import read_value, write_value


def write_digests(digests: Iterable[Digest]) -> list[Any]:
    """Each is its target's checksum, and then a pair for each feature."""
    return [
        [f"{target:016x}", *([write_value(name), f"{each:016x}"] for name, each in features)]
        for target, features in digests
    ]


def read_digests(records: Any) -> list[Digest]:
    """The inverse of `write_digests`."""
    if type(records) is not list or not all(type(each) is list and each for each in records):
        raise TreeError("they are a list of lists, each with the checksums of one table")
    return [Digest(_checksum(target), tuple(map(_named, rest))) for target, *rest in records]


def _named(pair: Any) -> tuple[str, int]:
    if type(pair) is not list or len(pair) != 2 or type(name := read_value(pair[0])) is not str:
        raise TreeError("a feature's checksum comes in a pair, after its name")
    return name, _checksum(pair[1])


def _checksum(item: Any) -> int:
    if type(item) is not str or not re.fullmatch("[0-9a-f]{16}", item):
        raise TreeError("a checksum is text of 16 hexadecimal digits")
    return int(item, 16)


def _write_honesty(honesty: Honesty) -> list[Any]:
    return list(map(canonical, honesty.effective_sizes))


def _read_honesty(sizes: Any) -> Honesty:
    if type(sizes) is not list or not all(
        type(n) in (int, float) and abs(n) < 2**64 for n in sizes
    ):
        raise TreeError("honest holds a list of numbers, one for each leaf")
    return Honesty(sizes)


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
