"""Files and folders that are written whole or not at all.

Each is first a draft under a hidden name, which goes away however the writing ends: by an error,
by Ctrl-C, or by a signal such as SIGTERM. What was there before keeps its mode.
"""

import errno
import os
import shutil
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import current_thread, main_thread
from typing import IO, TypeAlias

FileName: TypeAlias = str | os.PathLike[str]

_ENDINGS = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP", "SIGINT")]


def write_whole(name: FileName, data: bytes) -> None:
    """`whole_file`, for bytes that are all at hand."""
    with whole_file(name) as file:
        file.write(data)


@contextmanager
def whole_file(name: FileName) -> Iterator[IO[bytes]]:
    """An open draft beside the file, which is moved into place only when the block succeeds."""
    if is_stream(name):
        with open(name, "wb") as stream:
            yield stream
        return
    path = real_path(name)
    with draft_of(path) as draft:
        with draft.open("xb") as file:
            if path.exists():
                shutil.copymode(path, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)


@contextmanager
def whole_folder(name: FileName) -> Iterator[Path]:
    """A draft for a new or empty folder, which gets its files only when the block succeeds.

    A folder that exists is filled from a draft inside it, and never replaced. It may be private or
    a mount point, and Windows lets no folder take the place of another.
    """
    folder = real_path(name)
    if exists := folder.exists():
        if not folder.is_dir():
            raise FileExistsError(errno.EEXIST, "it exists, and is no folder", str(folder))
        if held := next(folder.iterdir(), None):
            raise FileExistsError(errno.EEXIST, f"it already holds {held.name}", str(folder))
    draft = _spare_name(folder if exists else folder.parent)
    with _removing(draft, instead_of=folder) as unfinished:
        draft.mkdir()
        yield draft
        if exists:
            for file in sorted(draft.iterdir()):
                unfinished.append(folder / file.name)
                file.rename(folder / file.name)
            del unfinished[1:]
            return
        try:
            draft.rename(folder)
        except OSError as error:  # as when another run has taken the name meanwhile
            unfinished.clear()
            raise OSError(error.errno, f"{error.strerror}: the files are in {draft}") from None


def real_path(name: FileName) -> Path:
    """Where the bytes go. A link stays a link."""
    return Path(os.path.realpath(os.path.expanduser(name)))


def is_stream(name: FileName) -> bool:
    """Whether this is a pipe or a device, which is to be written to and not replaced."""
    return os.path.exists(name) and not os.path.isfile(name)


@contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """A spare name beside a file that may be replaced. Nothing is left under it afterwards."""
    draft = _spare_name(path.parent)
    with _removing(draft, instead_of=path):
        if path.exists() and not os.access(path, os.W_OK):
            raise PermissionError(errno.EACCES, "it is read-only")
        yield draft


def _spare_name(folder: Path) -> Path:
    return folder / f".funtree-{os.urandom(8).hex()}"


@contextmanager
def _removing(draft: Path, *, instead_of: Path) -> Iterator[list[Path]]:
    """What to remove when the block ends, which is at first the draft alone.

    A signal that would kill the process at once still does, but only after that. A program's own
    handlers are left alone, and Python lets only the main thread set any.
    """
    unfinished = [draft]

    def end(number: int, _: object) -> None:
        _remove(unfinished)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    deadly = [each for each in _ENDINGS if signal.getsignal(each) == signal.SIG_DFL]
    caught = deadly if current_thread() is main_thread() else []
    try:
        for each in caught:
            signal.signal(each, end)
        yield unfinished
    except OSError as error:  # which would name the draft, or nothing
        raise type(error)(error.errno, error.strerror or str(error), str(instead_of)) from None
    finally:
        _remove(unfinished)
        for each in caught:
            signal.signal(each, signal.SIG_DFL)


def _remove(paths: list[Path]) -> None:
    for path in paths:
        with suppress(OSError):
            if path.is_dir():  # under another name, no thread or worker can still add to it
                shutil.rmtree(path.rename(_spare_name(path.parent)))
            else:
                path.unlink()
