"""MySQL, from version 8.0, in forms that MariaDB reads alike.

Its collations overlook case, accents and trailing spaces, so categories are compared as the bytes
of UTF-8. Text is written in hexadecimal if the `sql_mode`, the connection's character set or a
driver's `%` could change it. There is no NaN or infinity, but any text can pass for a number.
"""

from collections.abc import Sequence
from datetime import date, time
from math import inf, isinf
from sys import float_info

from funtree.core import clock
from funtree.core.values import Value, kind
from funtree.core.wording import format_value
from funtree.export.sql_dialects import TRUTHS, Fill, SqlDialect, membership, quoted
from funtree.export.sql_typed import Typed, is_between_real_and_print, with_exponent

_TYPES = {"date": "DATE", "datetime": "DATETIME(6)", "time": "TIME(6)", "duration": "TIME(6)"}
_LONGEST = (839 * 3600 - 1) * clock.SECOND  # of a TIME
_TIMESTAMPS = range(clock.SECOND, 2**31 * clock.SECOND)


class MySQL(Typed):
    name = "MySQL"
    largest_integer = 10**65 - 1
    exact_type = "DECIMAL(65, 0)"

    def __init__(self, *, only_ascii: bool = True) -> None:
        self._only_ascii = only_ascii

    def legible(self) -> SqlDialect:
        return MySQL(only_ascii=False)

    def column(self, feature: str) -> str:
        self._check_name(feature)
        if feature.lower() == "_rowid":
            self.refuse(f"a column named {feature!r}, which may mean the table's key: rename it")
        if len(feature) > 64 or feature[-1] in " \t\n\v\f\r":
            self.refuse(f"a column named {feature!r}: use up to 64 characters, with no space last")
        return quoted(feature, "`")

    def identity(self, feature: str) -> bytes:
        """A name has up to three bytes a character, and an emoji in it becomes a question mark."""
        return "".join(c.lower()[0] if c <= "\uffff" else "?" for c in feature).encode()

    def text(self, text: str) -> str:
        """The collation is stated where the connection's could clash with it."""
        plain = self._is_plain(text) and text.isascii()
        return self._bytes(text) if plain else self._collated(text)

    def label(self, label: Value, labels: Sequence[Value]) -> str:
        """Labels that differ only in case must not fall into one group."""
        if kind(label) == "text" and len(set(map(str.lower, labels))) < len(labels):
            return self._collated(label)
        return super().label(label, labels)

    def double(self, number: float) -> str:
        if isinf(number):
            self.refuse("an infinite number")
        return with_exponent(number)

    def cast(self, column: str, sql_type: str) -> str:
        return f"CAST({column} AS {sql_type})"

    def is_float(self, column: str) -> str:
        return f"{column} * 0 + {2**53 + 1} = {2**53}"

    def is_nan(self, column: str) -> str:
        return "1 = 0"

    def is_not_blank(self, column: str) -> str:
        return f"{self.as_text(column)} REGEXP {self.text(f'[^{self.spaces}]')}"

    def as_text(self, column: str) -> str:
        return f"CONVERT({column} USING utf8mb4) COLLATE utf8mb4_bin"

    def as_double(self, column: str) -> str:
        """A FLOAT is fetched as the decimal that prints it, and trees are grown on that.

        A BIT is the one number that does not print as one.
        """
        return f"IF({column} IN (0, 1), {column} + 0e0, CONCAT({column}) + 0e0)"

    def compared(self, column: str, operator: str, threshold: Value) -> str:
        if kind(threshold) == "number" and abs(threshold) > float_info.max:
            every = (threshold > 0) == (operator == "<=")
            return self.known(column, "number") if every else membership(column, [])
        return super().compared(column, operator, threshold)

    def at_most(self, column: str, threshold: Value) -> str:
        """An unknown cell may be read as zero, so what is true of zero needs a check."""
        found, under = kind(threshold), self.compared(column, "<=", threshold)
        checked = threshold >= 0 if found == "number" else found not in ("time", "duration")
        return f"{under} AND {self.known(column, found)}" if checked else under

    def above(self, column: str, threshold: Value) -> str:
        if kind(threshold) == "number" and threshold < 0:
            return super().above(column, threshold)
        return self.compared(column, ">", threshold)

    def among(self, column: str, values: Sequence[Value]) -> str:
        match kind(values[0]):
            case "text":
                cell = f"CONVERT({column} USING utf8mb4)"
            case "boolean":  # a number, a word or a BIT
                cell = f"LOWER(TRIM(CONVERT({column} USING utf8mb4)))"
                words = [word for word, truth in TRUTHS.items() if truth in values]
                values = [*words, *map(chr, values)]
            case "number" if 0 in values:
                return f"{super().among(column, values)} AND {self.known(column, 'number')}"
            case _:
                return super().among(column, values)
        return membership(self.cast(cell, "BINARY"), list(map(self._bytes, values)))

    def known(self, column: str, kind: str | None) -> str:
        """Text that is no number is read as 0, and `0000-00-00` is no date."""
        match kind:
            case "number":
                return f"({column} <> 0 OR HEX({column}) = '0' OR INSTR({column}, '0') > 0)"
            case "text" | None:
                return self.is_not_blank(column)
            case "boolean":
                return self.among(column, [False, True])
            case "time" | "duration":
                return f"{column} IS NOT NULL"
        return self.compared(column, ">=", date.min)

    def with_fills(self, fills: Sequence[Fill], body: str) -> str:
        """A table function, since in MariaDB a derived table cannot read the outer row."""
        cells, types = zip(*map(self._in_json, fills), strict=True)
        columns = [f"{each.name} {types[at]} PATH '$[{at}]'" for at, each in enumerate(fills)]
        array, declared = ("\n    " + ",\n    ".join(each) + "\n  " for each in (cells, columns))
        table = f"JSON_TABLE(JSON_ARRAY({array}), '$' COLUMNS ({declared}))"
        return f"(\n  SELECT {body}\n  FROM {table} AS fills\n)"

    def _in_json(self, fill: Fill) -> tuple[str, str]:
        """A fill and its type. All but numbers pass as text: JSON would cut a long TIME short."""
        if fill.labels and kind(fill.labels[0]) != "number":
            return f"CONCAT({fill.expression})", "LONGTEXT CHARACTER SET utf8mb4"
        whole = set(map(type, fill.labels)) == {int}
        return fill.expression, self.exact_type if whole else "DOUBLE"

    def _is_plain(self, text: str) -> bool:
        return (
            text.isprintable()
            and "\\" not in text
            and not (self._only_ascii and ("%" in text or not text.isascii()))
        )

    def _bytes(self, text: str) -> str:
        self.check_text(text, nul=True)
        if not self._is_plain(text):
            return f"X'{text.encode().hex().upper()}'"
        return "_utf8mb4" * (not text.isascii()) + quoted(text, "'")

    def _collated(self, text: str) -> str:
        return f"_utf8mb4 {self._bytes(text).removeprefix('_utf8mb4')} COLLATE utf8mb4_bin"

    def _replaced(self, column: str, pattern: str, new: str) -> str:
        return f"REGEXP_REPLACE({self.as_text(column)}, {self.text(pattern)}, '{new}')"

    def _unpadded(self, text: str) -> str:
        return f"TRIM({text})"

    def _lower(self, text: str) -> str:
        """MySQL would drop the dot of a Turkish İ, and so take it for another letter's capital."""
        return f"LOWER(REPLACE({text}, {self.text('İ')}, {self.text('İ'.lower())}))"

    def _operand(self, column: str, values: Sequence[Value]) -> str:
        match found := kind(values[0]):
            case "number":
                printed = any(map(is_between_real_and_print, values))
                return self.as_double(column) if printed else column
            case "zoned datetime":  # the session's clock may show one hour twice
                return f"UNIX_TIMESTAMP({column})"
        return self.cast(column, _TYPES[found]) if found in _TYPES else column

    def _comparand(self, value: Value) -> str:
        if kind(value) == "zoned datetime":
            return _seconds(clock.nanoseconds(value))
        return super()._comparand(value)

    def _holds(self, value: Value) -> bool:
        return value not in (inf, -inf) and super()._holds(value)

    def _time(self, value: time) -> str:
        return f"TIME '{value.isoformat('microseconds')}'"  # IN would compare it as text

    def _duration(self, length: int) -> str:
        if abs(length) > _LONGEST:
            self.refuse(f"{format_value(clock.duration(length))}, as a TIME is under 839 hours")
        hours, rest = divmod(abs(length), 3600 * clock.SECOND)
        minutes = clock.instant(rest).strftime("%M:%S.%f")
        return f"TIME '{'-' * (length < 0)}{hours:02}:{minutes}'"

    def _instant(self, elapsed: int, *, zoned: bool) -> str:
        text = clock.timestamp(elapsed, " ")
        if zoned and elapsed not in _TIMESTAMPS:
            self.refuse(f"{text} UTC, as a TIMESTAMP is from 1970 to 2038")
        return f"FROM_UNIXTIME({_seconds(elapsed)})" if zoned else f"TIMESTAMP '{text}'"


def _seconds(elapsed: int) -> str:
    return f"{'-' * (elapsed < 0)}{abs(elapsed) // clock.SECOND}{clock.decimals(abs(elapsed))}"
