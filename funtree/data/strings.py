"""Arrow's columns of text, searched and selected without a Python step per cell.

Arrow's own `array`, `scalar` and `to_numpy` load pandas wherever it is installed, which takes
longer than reading most files. The functions here do not.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from funtree.data.columns import Mask
from funtree.data.text import Strings, Text, encoded

_SAMPLE_CELLS = 1000  # cells that show what a column holds
_RUN = 1 << 19  # bytes that stay in the cache


def strings(words: Iterable[str]) -> Strings:
    """Python's text as Arrow's."""
    parts = [word.encode("utf-8", "replace") for word in words]
    bounds = np.cumsum([0, *map(len, parts)], dtype=np.int32)
    buffers = pa.py_buffer(bounds), pa.py_buffer(b"".join(parts))
    return pa.chunked_array([pa.StringArray.from_buffers(len(parts), *buffers)])


def to_numpy(array: Any) -> NDArray[Any]:
    """A chunked Arrow array of numbers or booleans, without nulls, as a new numpy array."""
    if array.type == pa.bool_():
        return to_numpy(array.cast(pa.uint8())).view(np.bool_)
    parts = [np.from_dlpack(chunk) for chunk in array.chunks if len(chunk)]
    return np.concatenate(parts or [np.empty(0, dtype=str(array.type))])


def selected(cells: Strings, mask: Mask) -> Strings:
    """The cells at which the mask holds."""
    if mask.all():
        return cells
    bits = pa.py_buffer(np.packbits(mask, bitorder="little"))
    return cells.filter(pa.Array.from_buffers(pa.bool_(), len(mask), [None, bits]))


def is_plain(cells: Strings) -> bool:
    """Whether the cells are all ASCII, without a space of any kind."""
    return all(own.view(np.int8).min(initial=127) > ord(" ") for own in _bytes(cells))


def stripped(cells: Strings) -> Strings:
    """The cells without the spaces around them."""
    return cells if is_plain(cells) else pc.utf8_trim_whitespace(cells)


def blank(cells: Strings) -> Mask:
    """Which cells are empty, or only spaces."""
    empty = [bounds[1:] == bounds[:-1] for bounds, _ in _chunks(cells)]
    found = np.concatenate([np.empty(0, bool), *empty])
    return found if is_plain(cells) else found | to_numpy(pc.utf8_is_space(cells))


def may_contain(cells: Strings, text: str | bytes) -> bool:
    """False only if no cell holds the text. Searching the bytes behind them costs very little."""
    wanted = text.encode() if isinstance(text, str) else text
    # Single bytes are found far faster than a run of them, and rule out most columns.
    return any(all((own == byte).any() for byte in wanted[:4]) for own in _bytes(cells))


def holds(cells: Strings, word: str) -> bool:
    """Whether some cell is this word, spaces around it aside."""
    return may_contain(cells, word) and any(
        to_numpy(pc.equal(stripped(some), strings([word])[0])).any()
        for some in (cells[:_SAMPLE_CELLS], cells)
    )


def has_pair(data: bytes, pair: bytes) -> bool:
    """`pair in data` for two bytes, several times as quickly."""
    wanted, size = np.frombuffer(pair, np.uint16)[0], len(data) - 1
    return all(byte in data for byte in pair) and any(
        (np.frombuffer(data, np.uint16, min(_RUN, size + 1 - at) // 2, at) == wanted).any()
        for start in range(0, size, _RUN)
        for at in (start, start + 1)
    )


def spells(data: bytes, pattern: str, start: int = 0) -> bool:
    """Whether the bytes match a pattern in full. Arrow is ten times as quick at this as `re`."""
    buffers = [None, pa.py_buffer(np.array([start, len(data)], np.int64)), pa.py_buffer(data)]
    whole = pa.Array.from_buffers(pa.large_binary(), 1, buffers)
    return bool(pc.match_substring_regex(whole, f"^(?:{pattern})$")[0].as_py())


def byte_at(cells: Strings, place: int) -> NDArray[np.uint8]:
    """One byte of every cell, counting from its end if negative. It is zero in a cell too short."""
    found = [np.empty(0, np.uint8)]
    for bounds, text in _chunks(cells):
        at = np.add(bounds[1:] if place < 0 else bounds[:-1], place, dtype=np.intp)
        found.append(text.take(at, mode="clip") * (bounds[1:] - bounds[:-1] > max(place, ~place)))
    return np.concatenate(found)


def matching(cells: Strings, pattern: str) -> Mask:
    """Which cells match a pattern in full, in any letter case."""
    return to_numpy(pc.match_substring_regex(cells, f"^(?:{pattern})$", ignore_case=True))


def satisfying(cells: Strings, test: Callable[[str], bool]) -> Mask:
    """Which cells pass a test, which is run once for each distinct cell."""
    codes, words = encoded(cells)
    return np.array(list(map(test, words)), dtype=bool)[codes]


def row_of(grid: Sequence[Strings], at: int) -> list[str]:
    """One row's cells, stripped."""
    return [column[at].as_py().strip() for column in grid]


def sample_of(column: Strings) -> list[str]:
    """The distinct words among a column's first, without those that mark a missing cell."""
    opening = column[:_SAMPLE_CELLS]
    cells = selected(column, ~blank(column))[:_SAMPLE_CELLS] if blank(opening).all() else opening
    return list(Text("", cells).unmarked.values())


def _bytes(cells: Strings) -> Iterator[NDArray[np.uint8]]:
    return (text[bounds[0] : bounds[-1]] for bounds, text in _chunks(cells))


def _chunks(cells: Strings) -> Iterator[tuple[NDArray[np.int32], NDArray[np.uint8]]]:
    """For each chunk, the bounds of its cells and the bytes in which they lie."""
    for chunk in filter(len, cells.chunks):
        _, offsets, data = chunk.buffers()
        bounds = np.frombuffer(offsets, np.int32, len(chunk) + 1, 4 * chunk.offset)
        yield bounds, np.frombuffer(data or b"\0", np.uint8)
