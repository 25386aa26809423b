"""An event column as people keep it: which of its two values says that the event happened."""

import re
from typing import Any

import numpy as np

from funtree.core.values import Value, category
from funtree.core.wording import format_value
from funtree.errors import DataError, at_row, option

# An event and a censored time, as they are commonly written. R's survival package has 2 and 1.
_CODINGS = ("1", "0"), ("2", "1"), ("yes", "no"), ("y", "n"), ("true", "false"), ("t", "f")
# Under such a name, a 1 or a yes may as well say that there was no event.
_OPPOSITES = re.compile("censor|alive|survived", re.IGNORECASE)


def event_coding(
    name: str, cells: Any, used: Any, value: Value = None, censored: Value = None
) -> tuple[Value, Value]:
    """The cell of an event, and that of a censored time if there is one. Either may be known.

    >>> event_coding("status", np.array([1.0, 2.0]), True)
    (2, 1)
    """
    rows = np.flatnonzero(np.broadcast_to(used, len(cells)))
    distinct, first, counts = np.unique(cells[rows], return_index=True, return_counts=True)
    seen = [category(cell) for cell in distinct.tolist()]
    value = next((cell for cell in seen if _is_written(cell, value)), value)
    known = [each for each in (value, censored) if each is not None]
    # Of three values, the stray one is more likely the rarest than the last to occur.
    coding = list(dict.fromkeys([*known, *(seen[i] for i in np.lexsort((first, -counts)))]))
    if len(coding) > 2 and len(seen) == 2 and value not in seen and censored is None:
        raise DataError(f"the event column {name!r} has no {format_value(value)}: " + _holds(seen))
    if len(coding) > 2:
        place = min((i for i, cell in enumerate(seen) if cell not in coding[:2]), key=first.item)
        raise DataError(
            f"the event column {name!r} is {format_value(seen[place])} in "
            + at_row(rows[first[place]] + 1)
            + f", but it must have just two values, here {_both(coding[:2])}",
            column=name,
        )
    value = _usual(name, seen) if value is None and seen else value
    return value, next((cell for cell in coding if cell != value), None)


def _usual(name: str, seen: list[Value]) -> Value:
    """The event, if the values can mean only one thing."""
    by_key = {str(cell).lower(): cell for cell in seen}
    if len(by_key) == len(seen) and not _OPPOSITES.search(name):
        for event, censored in _CODINGS:
            if by_key.keys() <= {event, censored}:
                return by_key.get(event, event if isinstance(seen[0], str) else 1)
    python = f"survival(event={name!r}, value={seen[-1]!r})"
    raise DataError(
        f"it is not clear which value of {name!r} means that the event happened: {_holds(seen)}. "
        + "Name it, as in "
        + option("event_value", seen[-1], python=python),
        column=name,
    )


def _is_written(cell: Value, value: Value) -> bool:
    """Whether a value names a cell. On the command line every value is text."""
    return bool(cell == value or (isinstance(value, str) and str(cell).lower() == value.lower()))


def _holds(seen: list[Value]) -> str:
    return f"it holds {'only ' * (len(seen) == 1)}{_both(seen)}"


def _both(cells: list[Value]) -> str:
    return " and ".join(map(format_value, cells))
