"""What funtree raises when it is given something it cannot use."""

from numbers import Integral


class DataError(ValueError):
    """A table, file or row cannot be used as given."""


class TreeError(ValueError):
    """A tree, or a file that should hold one, is malformed or of the wrong kind."""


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
