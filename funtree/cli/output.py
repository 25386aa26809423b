"""All that a command gives out: results, notes and errors, progress, files and its exit status.

Results go to standard output, whole for a file or a pipe and a screenful for a person. The rest
of what is printed goes to standard error. A file is written whole or not at all.
"""

import json
import os
import re
import shlex
import shutil
import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from enum import IntEnum
from functools import partial
from io import TextIOBase
from itertools import count, islice
from math import isfinite
from pathlib import Path
from threading import Lock, current_thread, main_thread
from typing import IO, TextIO

import funtree as ft
from funtree.cli.arguments import flag
from funtree.core.model import TreeOrModel, tree_of
from funtree.core.nodes import tree_table
from funtree.core.wording import ROOM
from funtree.data.opening import is_many
from funtree.data.parts import would_join
from funtree.errors import Option, parts_of
from funtree.support.table import SCREENFUL, printable
from funtree.support.writing import draft_of, is_stream, real_path, whole_file

HOW_TO_SEE_ALL = "--all shows everything"

_WIDTHS = ROOM, ROOM // 3, ROOM // 6  # of a tree on the screen, whose equations shorten to fit
_FEWEST_LINES = 6  # of a tree, however low the terminal
_LONGEST_LINE = 400  # a test may list thousands of categories
# What a terminal obeys, but for the tab and the new line: controls, and marks of text direction.
_CONTROLS = re.compile(r"[\0-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]")
_OPPOSITES = {"day_first": "--month-first"}
_BAR = Lock()  # held while one is shown


class Status(IntEnum):
    """Exit statuses, which follow those of `diff` and of the shell."""

    OK = 0
    FINDING = 1
    ERROR = 2
    INTERRUPTED = 130
    CLOSED_PIPE = 141


@contextmanager
def controls_shown() -> Iterator[None]:
    """Keep a terminal from obeying what the block prints. A file or a pipe gets the exact text."""
    on_terminal = sys.stdout is not None and sys.stdout.isatty()
    with redirect_stdout(_Terminal(sys.stdout) if on_terminal else sys.stdout):
        yield


class _Terminal(TextIOBase):
    """A terminal that is given each control character as its escape, such as \\x1b."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        self._stream.write(_CONTROLS.sub(lambda found: printable(found[0]), text))
        return len(text)

    def isatty(self) -> bool:
        return True


def print_lines(lines: Iterable[str], *, short: bool, folded: bool = False) -> None:
    """Print lines as they come. `folded` says that something has been left out of them already."""
    for line in _shortened(lines, SCREENFUL if short else None, folded=folded):
        print(line)


def _shortened(lines: Iterable[str], room: int | None, *, folded: bool) -> Iterator[str]:
    rest = iter(lines)
    for line in islice(rest, room):
        if room and len(line) > _LONGEST_LINE:
            line, folded = f"{line[: _LONGEST_LINE - 80]} … {line[-80:]}", True
        yield line
    if folded or next(rest, None) is not None:
        yield f"… shortened: {HOW_TO_SEE_ALL}"


def print_tree(tree: TreeOrModel, *, short: bool) -> None:
    """Print a tree; if `short`, only as many of its levels as fit a screen."""
    print("\n".join(_tree_lines(tree, SCREENFUL if short else None)))


def print_framed(
    tree: TreeOrModel, above: list[str], aside: list[str], below: list[str], *, short: bool
) -> None:
    """Print a tree between other lines. If `short`, those `above` are to stay on the screen.

    The tree is then folded to the height that is left. If that is too little, the `aside` goes.
    """
    width, height = shutil.get_terminal_size()

    def room(lines: list[str]) -> int:
        wrapped = (len(part) // width + 1 for line in lines for part in line.split("\n"))
        return min(height - 1 - sum(wrapped), SCREENFUL)  # the next prompt takes a line

    if short and room(above + aside + below) < _FEWEST_LINES:
        aside = []
    lines = max(room(above + aside + below), _FEWEST_LINES) if short else None
    print("\n".join([*above, *_tree_lines(tree, lines), *aside, *below]))


def _tree_lines(tree: TreeOrModel, room: int | None) -> Iterator[str]:
    limit = room and _fitting_depth(tree_of(tree), room)
    for width in _WIDTHS if room else [None]:
        lines = ft.to_text(tree, max_depth=limit, width=width).split("\n")
        if not room or len(lines) <= room or not tree_table(tree_of(tree)).has_equations:
            break
    return _shortened(lines, room, folded=limit is not None or width not in (None, ROOM))


def print_json(value: Mapping[str, object]) -> None:
    """Print an object as strict JSON, with one member to a line."""
    members = (f"{_json(name)}: {_json(member)}" for name, member in value.items())
    print("{\n" + ",\n".join(members) + "\n}")


def print_records(records: Iterable[Mapping[str, object]]) -> None:
    """Print records as they come, as a strict JSON array with one to a line."""
    print("[", end="")
    for index, record in enumerate(records):
        print(",\n" if index else "\n", _json(record), sep="", end="")
    print("\n]")


def _fitting_depth(tree: ft.Tree, room: int) -> int | None:
    level, lines = [tree], 2  # the root, and the note on the mark
    for depth in count():
        level = [child for node in level for child in node.children]
        lines += len(level) + sum(bool(each.stats.equation) for each in level if not each.children)
        if not level:
            break
        if depth and lines > room:
            return depth
    return None


def _json(value: object) -> str:
    """Controls are written in JSON's own escapes, so that what a terminal shows is still JSON."""
    text = json.dumps(_strict(value), ensure_ascii=False, allow_nan=False)
    return text if text.isprintable() else _CONTROLS.sub(lambda c: f"\\u{ord(c[0]):04x}", text)


def _strict(value: object) -> object:
    """The value with text in place of what JSON has no word for: infinities, dates and times."""
    match value:
        case str() | int() | None:
            return value
        case float() if isfinite(value):
            return value
        case Mapping():
            return {name: _strict(member) for name, member in value.items()}
        case list() | tuple():
            return list(map(_strict, value))
    return str(value)


def note(message: str) -> None:
    """Say something that is no error."""
    _print_message("note", message)


def print_error(message: str) -> None:
    """Say why the command stops."""
    _print_message("error", message)


def _print_message(kind: str, message: str) -> None:
    if sys.stderr is not None:  # or print would take standard output for it
        print(f"funtree: {kind}: {printable(with_flags(message))}", file=sys.stderr)


def with_flags(message: str) -> str:
    """A message of the library's, with its options as they are typed on the command line.

    >>> from funtree.errors import option
    >>> with_flags("'task=' needs " + option("ignore") + " or " + option("separator", ";"))
    "'task=' needs --ignore or --separator ';'"
    """
    return "".join(part if isinstance(part, str) else _as_flags(part) for part in parts_of(message))


def _as_flags(option: Option) -> str:
    name, value = option
    if value is False:
        return _OPPOSITES.get(name) or flag(f"no_{name}")
    if value is None or value is True:
        return flag(name)
    values = value if isinstance(value, list | tuple) else [value]
    return " ".join(f"{flag(name)} {shlex.quote(str(each))}" for each in values)


@contextmanager
def working(description: str, *, total: int | None = None) -> Iterator[Callable[..., None]]:
    """Show a bar on a terminal while the block runs. The block is given a function to update it.

    Within another such block, the outer bar stays.
    """
    with _killed_by_ctrl_c():
        if sys.stderr is None or not sys.stderr.isatty() or _BAR.locked():
            yield lambda **changes: None
            return
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

        console = Console(stderr=True, highlight=False)
        columns = "{task.description}", BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
        bar = Progress(*columns, console=console, transient=True, redirect_stdout=False)
        task = bar.add_task(description, total=total)
        with _BAR, bar:
            console.show_cursor()  # Ctrl-C would leave it hidden
            yield partial(bar.update, task)


def print_progress(progress: str) -> None:
    """Leave a line on a terminal, while a bar is being shown."""
    if sys.stderr is not None and sys.stderr.isatty():
        print(f"\r\x1b[K{progress}", file=sys.stderr)  # over the bar, which redraws itself below


@contextmanager
def _killed_by_ctrl_c() -> Iterator[None]:
    """Let Ctrl-C end the process, in a block that leaves nothing to clean up.

    A KeyboardInterrupt would wait for the running kernel, and the compiler prints and swallows it.
    """
    usual = signal.getsignal(signal.SIGINT)
    if usual is not signal.default_int_handler or current_thread() is not main_thread():
        yield
        return
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)


def check_destinations(outputs: Mapping[str, str], inputs: Iterable[str]) -> None:
    """Stop, before any work is done, unless each option's file can be written without harm."""
    sources = list(inputs)
    claimed: dict[Path, str] = {}
    for option, name in outputs.items():
        if name in ("", "-"):
            raise ValueError(f"{flag(option)} needs the name of a file, not {name!r}")
        with _writing(name):
            path = real_path(name)
            if path.is_dir() or name.endswith(os.sep):
                raise ValueError(f"{flag(option)} needs a file, and {name} is a folder")
            if is_stream(name):
                continue
            if any(_same_file(path, source) for source in sources):
                raise ValueError(f"{flag(option)} {name} would overwrite an input: name another")
            if table := next((s for s in filter(is_many, sources) if would_join(path, s)), None):
                harm = "would overwrite" if path.exists() else "would become"
                raise ValueError(f"{flag(option)} {name} {harm} a part of {table}: name another")
            if (other := claimed.setdefault(path, option)) != option:
                raise ValueError(f"{flag(other)} and {flag(option)} both name {name}")
            with draft_of(path) as draft:
                draft.touch(exist_ok=False)


def write_file(name: str, content: str | IO[bytes]) -> None:
    """Write a file whole, or say why it cannot be written."""
    with _writing(name), whole_file(name) as file:
        if isinstance(content, str):
            file.write(content.encode(errors="backslashreplace"))
        else:
            shutil.copyfileobj(content, file)


def _same_file(path: Path, source: str) -> bool:
    try:
        origin = os.stat(sys.stdin.fileno() if source == "-" else real_path(source))
        return os.path.samestat(path.stat(), origin)
    except OSError:
        return False


@contextmanager
def _writing(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        absent = isinstance(error, FileNotFoundError)
        cause = "its folder does not exist" if absent else error.strerror or error
        raise ValueError(f"{name} cannot be written: {cause}") from None
