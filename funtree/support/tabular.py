"""Text in columns that line up on a terminal, wide characters included."""

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from html import escape
from numbers import Number

from wcwidth import wcswidth

from funtree.support.figures import figure

SCREENFUL = 50  # lines


def printable(text: str) -> str:
    r"""Text on one line, with control characters escaped so that a terminal cannot obey them.

    >>> print(printable("a\nb"))
    a\nb
    """
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def width(text: str) -> int:
    """How many terminal cells printable text takes.

    >>> width("年龄")
    4
    """
    return len(text) if text.isascii() else int(wcswidth(text))


def aligned(records: Iterable[Mapping[str, object]]) -> str:
    """Records as a table under their keys: numbers to the right, text to the left.

    >>> print(aligned([{"name": "a", "alpha": Fraction(1, 2)}, {"name": "bc", "alpha": 10}]))
    name  alpha
    a       1/2
    bc       10
    """
    columns = [_padded(name, values) for name, values in _columns(records).items()]
    return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))


def html_table(records: Iterable[Mapping[str, object]], note: str = "") -> str:
    """The same table for a notebook, with a note under it."""
    columns = [
        [
            f'<{tag} style="text-align: {side}">{escape(_cell(value))}</{tag}>'
            for tag, value in [("th", name), *(("td", value) for value in values)]
        ]
        for name, values in _columns(records).items()
        for side in ["right" if _is_numeric(values) else "left"]
    ]
    rows = [f"<tr>{''.join(row)}</tr>" for row in zip(*columns, strict=True)]
    table = f"<table><thead>{''.join(rows[:1])}</thead><tbody>{''.join(rows[1:])}</tbody></table>"
    return table + (f"<p>{escape(note)}</p>" if note else "")


def worth_showing(rows: int, best: int | None) -> Sequence[int]:
    """All the rows if they fit a screen; else those at each end, and around the `best`."""
    if rows <= SCREENFUL:
        return range(rows)
    near = range(0) if best is None else range(max(best - 5, 0), min(best + 6, rows))
    return sorted({*range(5), *near, *range(rows - 25, rows)})


def numbered(name: str, records: Mapping[int, dict[str, object]]) -> list[dict[str, object]]:
    """Records under their numbers, in a column of this name, with "…" where some are skipped."""
    lines: list[dict[str, object]] = []
    for index, record in records.items():
        if index and index - 1 not in records:
            lines.append({name: "…"})
        lines.append({name: index, **record})
    return lines


def _columns(records: Iterable[Mapping[str, object]]) -> dict[str, list[object]]:
    rows = list(records)
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: [row.get(name) for row in rows] for name in names}


def _is_numeric(values: list[object]) -> bool:
    return any(isinstance(value, Number) and not isinstance(value, bool) for value in values)


def _padded(name: str, values: list[object]) -> list[str]:
    cells = [printable(name), *map(_cell, values)]
    widest = max(map(width, cells))
    if _is_numeric(values):
        return [" " * (widest - width(cell)) + cell for cell in cells]
    return [cell + " " * (widest - width(cell)) for cell in cells]


def _cell(value: object) -> str:
    match value:
        case None:
            return ""
        case float():
            return figure(value)
        case int() | Fraction():
            return str(value)
        case _:
            return printable(str(value))
