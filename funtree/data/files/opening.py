"""A file's bytes, and its text."""

import codecs
import gzip
import os
import sys
import zlib
from pathlib import Path
from typing import IO, TypeAlias

from funtree.errors import DataError

File: TypeAlias = str | os.PathLike[str] | IO[bytes]

_GZIP = b"\x1f\x8b"


def file_name(path: File) -> str:
    """What to call a file in a message."""
    if isinstance(path, str | os.PathLike):
        return "standard input" if path == "-" else os.fspath(path)
    name = getattr(path, "name", None)
    return name if isinstance(name, str) else "the input"


def content(path: File) -> bytes:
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
        if not isinstance(data, bytes):
            raise DataError("it is open as text, and must be open in binary mode")
        return gzip.decompress(data) if data.startswith(_GZIP) else data
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise DataError(f"its gzip compression is damaged ({error})") from None
    except OSError as error:
        raise DataError(f"it cannot be opened ({error.strerror or error})") from error


def decoded(data: bytes, encoding: str) -> bytes:
    """The text in UTF-8, without a byte order mark, and with every line ending a line feed."""
    way_out = "give its encoding with encoding=, such as encoding='gb18030'"
    try:
        if encoding != "utf-8" or not data.isascii():  # ASCII is UTF-8 already
            data = data.decode(encoding).removeprefix("\ufeff").encode()
    except LookupError:
        raise ValueError(f"encoding={encoding!r} is not a known text encoding") from None
    except UnicodeError as error:
        where = f" (at byte {error.start:,})" if isinstance(error, UnicodeDecodeError) else ""
        name = codecs.lookup(encoding).name.upper()
        raise DataError(f"it is not {name} text{where}: {way_out}") from None
    if b"\0" in data:
        raise DataError(f"it holds NUL characters, which no table does: if it is text, {way_out}")
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data
