"""What funtree raises when it is given something it cannot use, and the advice that it gives."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import takewhile
from numbers import Integral
from operator import index
from traceback import walk_stack
from typing import Literal, NamedTuple, Self, SupportsIndex


class DataError(ValueError):
    """A table, file or row cannot be used as given.

    `row` counts rows of data from 1, `line` counts the lines of a file, and `column` is a name.
    Each is `None` unless the error is about one.

    >>> error = DataError(at_row(3) + " has no size", column="size")
    >>> str(error), error.row, error.line, error.column
    ('row 3 has no size', 3, None, 'size')
    """

    def __init__(self, message: str = "", *more: object, column: str | None = None) -> None:
        super().__init__(message, *more)
        self.column = column

    @property
    def row(self) -> int | None:
        return self._first("row")

    @property
    def line(self) -> int | None:
        return self._first("line")

    def _first(self, unit: str) -> int | None:
        for _, meaning in _pieces(message_of(self)):
            if isinstance(meaning, _RowOrLine) and meaning.unit == unit:
                return meaning.number
        return None


class DataWarning(UserWarning):
    """A table was read as it stands, but may not be what was meant."""


def warn(message: str) -> None:
    """Give a `DataWarning` at the line that called the package, however many calls lie between."""
    callers = (frame.f_globals.get("__name__", "") for frame, _ in walk_stack(sys._getframe()))
    own = list(takewhile(lambda module: module.startswith("funtree."), callers))
    warnings.warn(DataWarning(message), stacklevel=len(own) + 1)


class TreeError(ValueError):
    """A tree, or a file that should hold one, is malformed or of the wrong kind."""


class NeedsClasses(TreeError, NotImplementedError):
    """A method for classification trees was given a regression tree."""


class Option(NamedTuple):
    """An option that a message mentions. Its `value` is `None` if that is the user's to choose."""

    name: str
    value: object


class _RowOrLine(NamedTuple):
    """A row or line that a message mentions."""

    unit: Literal["row", "line"]
    number: int


class Message(str):
    """The text of an error or note, that knows which options, rows and lines it mentions.

    The command line can thus spell the options as flags, and the reader of a batch can count rows
    from the start of the file. Joining with `+` keeps that knowledge, whereas an f-string keeps
    only the text.
    """

    pieces: tuple[tuple[str, Option | _RowOrLine | None], ...]  # some text, and what it mentions

    def __new__(cls, *pieces: tuple[str, Option | _RowOrLine | None]) -> Self:
        message = super().__new__(cls, "".join(text for text, _ in pieces))
        message.pieces = pieces
        return message

    def __reduce__(self) -> tuple[type[Self], tuple[object, ...]]:
        return type(self), self.pieces

    def __add__(self, other: str) -> "Message":
        return Message(*self.pieces, *_pieces(other))

    def __radd__(self, other: str) -> "Message":
        return Message(*_pieces(other), *self.pieces)

    @property
    def parts(self) -> tuple[str | Option, ...]:
        """The message as plain text and `Option`s."""
        return tuple(m if isinstance(m, Option) else text for text, m in self.pieces)


def option(name: str, value: object = None, *, python: str | None = None) -> Message:
    """The mention of an option. `python` replaces its spelling where it is no keyword argument.

    >>> advice = "give " + option("task", "regression") + " or " + option("ignore")
    >>> advice
    "give task='regression' or ignore="
    >>> advice.parts[1]
    Option(name='task', value='regression')
    """
    keyword = f"{name}=" if value is None else f"{name}={value!r}"
    return Message((python or keyword, Option(name, value)))


def at_row(number: SupportsIndex) -> Message:
    """The mention of a row of data, counted from 1."""
    return _mention(_RowOrLine("row", index(number)))


def at_line(number: SupportsIndex) -> Message:
    """The mention of a line of a file, counted from 1."""
    return _mention(_RowOrLine("line", index(number)))


@contextmanager
def naming(source: str) -> Iterator[None]:
    """Put the name of a file before any error about what it holds."""
    try:
        yield
    except DataError as error:
        message = f"{source}: " + message_of(error)
        raise DataError(message, column=error.column) from error.__cause__
    except TreeError as error:
        raise type(error)(f"{source}: " + message_of(error)) from None


@contextmanager
def counting_from(*, rows: int = 0, lines: int = 0) -> Iterator[None]:
    """Have any error about a batch count in its file, where so many rows and lines precede it."""
    try:
        yield
    except DataError as error:
        before, message = {"row": rows, "line": lines}, Message()
        for text, meaning in _pieces(message_of(error)):
            if isinstance(meaning, _RowOrLine):
                message += _mention(_RowOrLine(meaning.unit, before[meaning.unit] + meaning.number))
            else:
                message += Message((text, meaning))
        raise DataError(message, column=error.column) from error.__cause__


def parts_of(text: str) -> tuple[str | Option, ...]:
    """Any text as the parts of a message."""
    return text.parts if isinstance(text, Message) else (text,)


def message_of(error: BaseException) -> str:
    """What an error says. Unlike `str`, this keeps the options that it mentions."""
    message = error.args[0] if len(error.args) == 1 else None
    return message if isinstance(message, Message) else str(error)


def whole(name: str, value: object, *, least: int) -> int:
    """The option `name` as an int, or a `ValueError` that says what it must be."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def missing_extra(purpose: str, extra: str) -> ImportError:
    """The error for an optional dependency that is not installed."""
    return ImportError(
        f"{purpose} needs funtree's {extra} extra: "
        f'run pip install ".[{extra}]" in the folder that you installed funtree from'
    )


def _mention(place: _RowOrLine) -> Message:
    return Message((f"{place.unit} {place.number}", place))


def _pieces(text: str) -> tuple[tuple[str, Option | _RowOrLine | None], ...]:
    return text.pieces if isinstance(text, Message) else ((text, None),)
