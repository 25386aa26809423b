"""What funtree raises when it is given something it cannot use, and the advice that it gives."""

from collections.abc import Sequence
from numbers import Integral
from typing import NamedTuple, Self


class DataError(ValueError):
    """A table, file or row cannot be used as given."""


class DataWarning(UserWarning):
    """A table was read as it stands, but may not be what was meant."""


class TreeError(ValueError):
    """A tree, or a file that should hold one, is malformed or of the wrong kind."""


class NeedsClasses(TreeError, NotImplementedError):
    """A method for classification trees was given a regression tree."""


class Option(NamedTuple):
    """An option that a message mentions. Its `value` is `None` if that is the user's to choose."""

    name: str
    value: object


class Message(str):
    """The text of an error or note, as Python spells it, that knows which options it mentions.

    `parts` holds the same message as plain text and `Option`s, for the command line to spell as
    flags. Joining with `+` keeps the parts, whereas an f-string keeps only the text.
    """

    parts: tuple[str | Option, ...]

    def __new__(cls, text: str, parts: tuple[str | Option, ...] = ()) -> Self:
        message = super().__new__(cls, text)
        message.parts = parts or (text,)
        return message

    def __add__(self, other: str) -> "Message":
        return Message(f"{self}{other}", self.parts + parts_of(other))

    def __radd__(self, other: str) -> "Message":
        return Message(f"{other}{self}", parts_of(other) + self.parts)


def option(name: str, value: object = None, *, python: str | None = None) -> Message:
    """The mention of an option. `python` replaces its spelling where it is no keyword argument.

    >>> advice = "give " + option("task", "regression") + " or " + option("ignore")
    >>> advice
    "give task='regression' or ignore="
    >>> advice.parts[1]
    Option(name='task', value='regression')
    """
    keyword = f"{name}=" if value is None else f"{name}={value!r}"
    return Message(python or keyword, (Option(name, value),))


def parts_of(text: str) -> tuple[str | Option, ...]:
    """Any text as the parts of a message."""
    return text.parts if isinstance(text, Message) else (text,)


def message_of(error: BaseException) -> str:
    """What an error says. Unlike `str`, this keeps the options that it mentions."""
    said = error.args[0] if len(error.args) == 1 else None
    return said if isinstance(said, Message) else str(error)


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


def listed(names: Sequence[str], most: int = 12) -> str:
    """Names for a message."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(repr(name[:60]) for name in names[:most]) + more
