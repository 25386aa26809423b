"""Files are written whole or not at all, and never over an input."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from funtree.cli.options import flag


def check_destinations(outputs: Mapping[str, str], inputs: Iterable[str]) -> None:
    """Stop, before any work is done, unless each option's file can be written without harm."""
    sources = list(inputs)
    claimed: dict[Path, str] = {}
    for option, name in outputs.items():
        if name in ("", "-"):
            raise ValueError(f"{flag(option)} needs the name of a file, not {name!r}")
        with _writing(name):
            path = _real(name)
            if path.is_dir() or name.endswith(os.sep):
                raise ValueError(f"{flag(option)} needs a file, and {name} is a folder")
            if _is_stream(name):
                continue
            if any(_same_file(path, source) for source in sources):
                raise ValueError(f"{flag(option)} {name} would overwrite an input: name another")
            if (other := claimed.setdefault(path, option)) != option:
                raise ValueError(f"{flag(other)} and {flag(option)} both name {name}")
            if path.exists() and not os.access(path, os.W_OK):
                raise PermissionError("it is read-only")
            with _draft(path) as draft:
                draft.touch(exist_ok=False)


def save(name: str, text: str) -> None:
    """Write a draft beside the file, and move it into place only when it is complete."""
    data = text.encode(errors="backslashreplace")
    with _writing(name):
        if _is_stream(name):
            Path(name).write_bytes(data)
            return
        path = _real(name)
        with _draft(path) as draft:
            with draft.open("xb") as file:
                if path.exists():
                    shutil.copymode(path, draft)
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)


def _real(name: str) -> Path:
    """Where the bytes go. A link stays a link."""
    return Path(os.path.realpath(os.path.expanduser(name)))


def _is_stream(name: str) -> bool:
    """Whether this is a pipe or a device, which is to be written to and not replaced."""
    return os.path.exists(name) and not os.path.isfile(name)


def _same_file(path: Path, source: str) -> bool:
    try:
        origin = os.stat(sys.stdin.fileno() if source == "-" else _real(source))
        return os.path.samestat(path.stat(), origin)
    except OSError:
        return False


@contextmanager
def _draft(path: Path) -> Iterator[Path]:
    draft = path.with_name(f".funtree-{os.urandom(8).hex()}")
    try:
        yield draft
    finally:
        with suppress(OSError):
            draft.unlink()


@contextmanager
def _writing(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        absent = isinstance(error, FileNotFoundError)
        cause = "its folder does not exist" if absent else error.strerror or error
        raise ValueError(f"{name} cannot be written: {cause}") from None
