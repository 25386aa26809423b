"""A file's bytes and its text, and what the caller says about how it is written."""

import bz2
import codecs
import gzip
import lzma
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import IO, Any, TypeAlias
from zipfile import BadZipFile, ZipFile

import numpy as np
from attrs import frozen

from funtree.core.schema import CENTURIES
from funtree.data.parts import check_unversioned, is_pattern
from funtree.data.text import Style
from funtree.errors import DataError, option
from funtree.support.figures import figure

Missing: TypeAlias = str | float | Iterable[str | float]

File: TypeAlias = str | os.PathLike[str] | IO[bytes]
Source: TypeAlias = File | Sequence[str | os.PathLike[str]]
ZIP = b"PK\x03\x04"
# A file may unpack to this many bytes, or to this many times its size, whichever is more.
_UNPACKED, _RATIO = 256 << 20, 100
_STREAMS: dict[bytes, tuple[str, Callable[[Any], Any]]] = {
    rb"\x1f\x8b": ("gzip", gzip.open),
    rb"BZh\d1AY&SY": ("bzip2", bz2.open),
    rb"\xfd7zXZ": ("xz", lzma.open),
}


@frozen
class FileOptions:
    """The options that `read` has beyond those of `dataset`. `None` leaves a matter to the file."""

    missing: Missing = ()
    encoding: str = "utf-8"
    separator: str | None = None
    header: bool | None = None
    sheet: str | int | None = None
    decimal: str | None = None
    day_first: bool | None = None
    century: int | None = None

    def __attrs_post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ',', not {self.decimal!r}")
        for name, value in ("day_first", self.day_first), ("header", self.header):
            if not isinstance(value, bool | None):
                raise ValueError(f"{name} must be True, False or None, not {value!r}")
        if self.century is not None and (
            type(self.century) is not int or self.century not in CENTURIES
        ):
            raise ValueError(
                option("century")
                + f" is the first of a hundred years, such as 1900, not {self.century!r}"
            )
        if (mark := self.separator) is not None and (
            not isinstance(mark, str) or len(mark) != 1 or mark in '"\r\n\0' or not mark.isascii()
        ):
            raise ValueError(f"separator must be one ASCII character, such as ';', not {mark!r}")

    def style(self) -> Style:
        """The options that concern single cells."""
        cells = [self.missing] if isinstance(self.missing, str | int | float) else self.missing
        missing = frozenset(str(cell).strip() for cell in cells or ())
        return Style(missing, self.decimal, self.day_first, self.century)


def file_name(path: Source) -> str:
    """What to call a file in a message."""
    if isinstance(path, str | os.PathLike):
        return "standard input" if path == "-" else os.fspath(path)
    if isinstance(path, Sequence):
        return "the list of files"
    name = getattr(path, "name", None)
    return name if isinstance(name, str) else "the input"


def is_many(source: Source) -> bool:
    """Whether it is a folder, a pattern or a list of files. A file's own name is no pattern."""
    if isinstance(source, str | os.PathLike):
        path = os.path.expanduser(source)
        return os.path.isdir(path) or is_pattern(path)
    return isinstance(source, list | tuple) and all(
        isinstance(item, str | os.PathLike) for item in source
    )


def is_parquet(data: bytes) -> bool:
    """Whether the bytes open as a Parquet file does, and are no text."""
    return data.startswith(b"PAR1") and b"\0" in data


def content(path: Source) -> bytes:
    """The bytes of a local file, an open binary file or standard input ("-"), decompressed."""
    if not isinstance(path, str | os.PathLike) and not hasattr(path, "read"):
        raise DataError(
            f"read() takes a file, not {type(path).__name__}: for a table in memory, use dataset()"
        )
    try:
        if isinstance(path, str | os.PathLike):
            data = sys.stdin.buffer.read() if path == "-" else Path(path).expanduser().read_bytes()
        else:
            data = path.read()
    except OSError as error:
        raise DataError(f"it cannot be opened ({error.strerror or error})") from error
    if not isinstance(data, bytes):
        raise DataError("it is open as text, and must be open in binary mode")
    _check_part(path, data)
    return _unpacked(data)


def unpacked_blocks(path: str, size: int) -> Iterator[bytes]:
    """A local file or standard input, so many bytes at a time. A zip is left as it is."""
    if path == "-" and sys.stdin is None:
        raise DataError("it is closed")
    try:
        file = sys.stdin.buffer if path == "-" else Path(path).expanduser().open("rb")
    except OSError as error:
        raise DataError(f"it cannot be opened ({error.strerror or error})") from error
    with nullcontext() if path == "-" else file:
        _check_part(path, opening := file.read(size))
        if len(opening) < size:
            yield opening  # for `content` to unpack, within its limit
            return
        magic = next((magic for magic in _STREAMS if re.match(magic, opening)), None)
        name, stream = _STREAMS[magic] if magic else ("", lambda plain: plain)
        try:
            yield from iter(partial(stream(_Resumed(opening, file)).read, size), b"")
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            fault = f"its {name} compression is damaged" if name else "it cannot be read"
            raise DataError(f"{fault} ({error})") from None


def _check_part(path: Source, opening: bytes) -> None:
    """One Parquet file by itself is refused wherever its folder would be."""
    if isinstance(path, str | os.PathLike) and path != "-" and is_parquet(opening):
        check_unversioned([path])


class _Resumed:
    """A file whose opening has been read already. A pipe cannot go back for it."""

    def __init__(self, opening: bytes, rest: IO[bytes]) -> None:
        self._opening, self._rest = BytesIO(opening), rest

    def read(self, size: int) -> bytes:
        return self._opening.read(size) or self._rest.read(size)


def decoded(data: bytes, encoding: str, start: int = 0) -> bytes:
    """The text in UTF-8, without a byte order mark, and with every line ending a line feed.

    `start` is where these bytes begin in their file.
    """
    way_out = (
        "give its encoding, such as "
        + option("encoding", "cp1252")
        + " or "
        + option("encoding", "gb18030")
    )
    try:
        if encoding != "utf-8" or not data.isascii():  # ASCII is UTF-8 already
            data = data.decode(encoding).removeprefix("" if start else "\ufeff").encode()
    except LookupError:
        raise ValueError(f"encoding={encoding!r} is not a known text encoding") from None
    except UnicodeError as error:
        byte = start + error.start if isinstance(error, UnicodeDecodeError) else None
        where = "" if byte is None else f" (at byte {figure(byte)})"
        name = codecs.lookup(encoding).name.upper()
        raise DataError(f"it is not {name} text{where}: " + way_out) from None
    if b"\0" in data:
        raise DataError("it holds NUL characters, which no table does: if it is text, " + way_out)
    if b"\r" not in data:
        return data
    text = np.frombuffer(data, np.uint8)
    if (text.take(np.flatnonzero(text == ord("\r")) + 1, mode="clip") == ord("\n")).all():
        return data.replace(b"\r", b"")  # which is far quicker than looking for two bytes
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def _unpacked(data: bytes) -> bytes:
    """What a compressed file or an archive of one file holds. Any other file is as it was."""
    limit, size, name = max(_UNPACKED, _RATIO * len(data)), 0, "zip"
    try:
        if data.startswith(ZIP):
            archive = ZipFile(BytesIO(data))
            size = sum(member.file_size for member in archive.infolist())
            files = [n for n in archive.namelist() if not re.search("^__MACOSX/|/$", n)]
            data = archive.read(files[0]) if len(files) == 1 and size <= limit else data
        elif magic := next((magic for magic in _STREAMS if re.match(magic, data)), None):
            name, stream = _STREAMS[magic]
            file, unpacked = stream(BytesIO(data)), BytesIO()
            while size <= limit and (block := file.read(1 << 20)):
                size += unpacked.write(block)
            data = unpacked.getvalue()
    except BadZipFile as error:
        raise DataError(f"it is a damaged workbook or zip archive ({error})") from None
    except (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError) as error:
        raise DataError(f"its {name} compression is damaged ({error})") from None
    if size > limit:
        raise DataError(
            f"it unpacks to over {_UNPACKED >> 20} MiB and over {_RATIO} times its size: "
            "if that is meant, give the table uncompressed"
        )
    return data
