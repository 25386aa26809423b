"""The helpers that `to_python` copies into the modules it writes, as each tree needs them.

They turn cells into values that Python's own operators compare exactly. A missing cell becomes NaN,
for which every comparison is false, and dates and times become whole nanoseconds.

Each helper stands above those that it calls.
"""

import datetime
import re
import unicodedata
from typing import Any

MISSING = float("nan")


def _read(row: Any, name: str, kind: Any) -> Any:
    """A cell as the tree knows its feature."""
    if name not in row:
        raise ValueError(f"the tree needs {name!r}, which the row lacks")
    cell = row[name]
    try:
        if cell is None or cell != cell:
            return MISSING
    except TypeError:  # pandas.NA has no truth value
        return MISSING
    if hasattr(cell, "dtype") and cell.dtype.kind not in "Mm":
        cell = cell.item()  # numpy would round a threshold to the cell's own precision
    try:
        return kind(cell)
    except (TypeError, ValueError):
        wanted = kind.__name__.replace("_", " ").strip()
        raise ValueError(f"{name!r} holds {cell!r}, but the tree tests it as {wanted}") from None


def _equation(intercept: float, *terms: float, low: float, high: float) -> float:
    """The terms are added one by one, as `sum` would round otherwise."""
    total = intercept
    for term in terms:
        total += term
    return min(max(total, low), high)


def _slope(coefficient: float, cell: float, *, low: float, high: float, missing: float) -> float:
    return missing if cell != cell else coefficient * min(max(cell, low), high)


def _known(cell: Any) -> bool:
    return bool(cell.strip()) if isinstance(cell, str) else cell is not MISSING


def _anything(cell: Any) -> Any:
    return cell


def _levels(levels: list[str]) -> Any:
    """The reader of text, which finds a level in any case or spacing if only one can be meant."""
    known = set(levels)
    alike: dict[str, list[str]] = {}
    for level in levels:
        alike.setdefault(_folded(level), []).append(level)

    def text(cell: Any) -> str:
        word = str.__str__(cell)
        if word in known or not word.strip():
            return word
        meant = alike.get(_folded(word), [])
        if len(meant) > 1:
            meant = [level for level in meant if level.strip() == word.strip()]
        return meant[0] if len(meant) == 1 else word

    return text


def _folded(word: str) -> str:
    narrow = re.sub("[\uff01-\uffee]+", lambda run: unicodedata.normalize("NFKC", run[0]), word)
    return " ".join(unicodedata.normalize("NFC", narrow).split()).casefold()


def _codes(kind: Any) -> Any:
    """The reader of numbers or dates that name categories, among which a word is a new one."""

    def code(cell: Any) -> Any:
        try:
            return kind(cell)
        except ValueError:
            return cell

    code.__name__ = kind.__name__
    return code


def _or_boolean(kind: Any) -> Any:
    """The reader of numbers from 0 to 1, for which False and True may stand."""

    def number(cell: Any) -> Any:
        return int(cell) if isinstance(cell, bool) else kind(cell)

    return number


def _boolean(cell: Any) -> Any:
    if isinstance(cell, str) and _marks_missing(cell):
        return MISSING
    return bool(["false", "true"].index(str(cell).strip().lower()))


def _grouped_number(cell: Any) -> Any:
    """A number from a table that had decimal commas, in which the text 1.500 is 1500."""
    grouped = isinstance(cell, str) and re.fullmatch(r"[-+]?[1-9]\d{0,2}\.\d{3}", cell.strip())
    return _number(cell.replace(".", "") if grouped else cell)


def _number(cell: Any) -> Any:
    if isinstance(cell, str):
        if _marks_missing(cell):
            return MISSING
        return int(cell) if cell.strip().lstrip("+-").isdigit() else float(cell)
    if isinstance(cell, bool) or hasattr(cell, "dtype"):
        raise TypeError
    if isinstance(cell, (int, float)):
        return cell
    return int(cell) if 2**53 < abs(float(cell)) < float("inf") else float(cell)


def _date(cell: Any) -> Any:
    ticks = _moment(cell, datetime.date, zoned=False)
    return ticks if ticks is MISSING else ticks - ticks % (24 * 3600 * 10**9)


def _datetime(cell: Any) -> Any:
    return _moment(cell, datetime.date, zoned=False)


def _zoned_datetime(cell: Any) -> Any:
    return _moment(cell, datetime.date, zoned=True)


def _time(cell: Any) -> Any:
    return _moment(cell, datetime.time, zoned=False)


def _zoned_time(cell: Any) -> Any:
    return _moment(cell, datetime.time, zoned=True)


def _duration(cell: Any) -> Any:
    return _moment(cell, datetime.timedelta, zoned=False)


def _moment(cell: Any, expected: type, *, zoned: bool) -> Any:
    """The ticks of a cell of the expected type, or of its ISO 8601 text."""
    if isinstance(cell, str):
        if _marks_missing(cell):
            return MISSING
        parser = datetime.time if expected is datetime.time else datetime.datetime
        finer = re.search(r"\.[0-9]{6}([0-9]{1,3})", cell)  # the parser drops nanoseconds
        whole = _moment(parser.fromisoformat(cell.strip()), expected, zoned=zoned)
        return whole + (int(finer[1].ljust(3, "0")) if finer else 0)
    plain = cell.astype(f"{cell.dtype.kind}8[us]").item() if hasattr(cell, "dtype") else cell
    if not isinstance(plain, expected) or (getattr(plain, "tzinfo", None) is not None) != zoned:
        raise TypeError
    return _ticks(cell)


def _ticks(value: Any) -> int:
    """The nanoseconds in a duration, since midnight to a time, or since 1970 to a date."""
    if hasattr(value, "dtype"):
        coarse = value.astype(f"{value.dtype.kind}8[us]")
        return _ticks(coarse.item()) + int((value - coarse).astype("m8[ns]").item())
    if hasattr(value, "asm8"):  # pandas' types hide their nanoseconds from Python's
        return _ticks(value.asm8)
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date(1970, 1, 1), value)
    if type(value) is datetime.date:
        value = datetime.datetime.combine(value, datetime.time())
    if isinstance(value, datetime.datetime):
        offset = value.utcoffset() or datetime.timedelta()
        value = value.replace(tzinfo=None) - datetime.datetime(1970, 1, 1) - offset
    return int(value // datetime.timedelta(microseconds=1)) * 1000


def _marks_missing(text: str) -> bool:
    return text.strip().lower() in {"", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "?"}
