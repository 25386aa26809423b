"""What engines whose columns have types share, and two of them: DuckDB and PostgreSQL.

They sort any NaN above infinity, and round an integer to a float to compare it with one. A column's
type is not known here, so each condition is written to be exact for every type it could have.
"""

from abc import abstractmethod
from collections.abc import Sequence
from datetime import time, timedelta
from math import inf, isinf

import numpy as np

from funtree.core import clock
from funtree.core.values import Value, kind
from funtree.core.wording import format_value
from funtree.export.spellings import SPACES
from funtree.export.sql_dialects import SqlDialect, concatenated, membership, quoted
from funtree.support.numbers import float_below

_FINE = ("datetime", "zoned datetime", "duration")  # the kinds that can hold nanoseconds
# Where a table has no column of such a name, DuckDB supplies a value of its own, even in quotes.
_DUCKDB_BUILT_INS = {"rowid", "user", "session_user", "localtime", "localtimestamp"} | {
    f"current_{what}" for what in ("catalog", "date", "role", "schema", "time", "timestamp", "user")
}


class Typed(SqlDialect):
    exact_type: str  # holds every cell of an integer column
    spaces = SPACES

    @abstractmethod
    def text(self, text: str) -> str:
        """A string."""

    @abstractmethod
    def is_float(self, column: str) -> str:
        """The column's type is a float of some width."""

    @abstractmethod
    def is_nan(self, column: str) -> str:
        """The cell is NaN, in a column of any type."""

    @abstractmethod
    def is_not_blank(self, column: str) -> str:
        """The cell, as text, holds something other than white space."""

    @abstractmethod
    def as_text(self, column: str) -> str:
        """The cell as text, in a column of any type."""

    def trimmed(self, column: str) -> str:
        return self._replaced(column, f"^[{self.spaces}]+|[{self.spaces}]+$", "")

    def folded(self, column: str, *, phrases: bool) -> str:
        return self._lower(self._unpadded(self._replaced(column, f"[{self.spaces}]+", " ")))

    def cast(self, column: str, sql_type: str) -> str:
        return f"{column}::{sql_type}"

    def zero_or_one(self, column: str) -> str:
        return self.cast(column, "DOUBLE")

    def _replaced(self, column: str, pattern: str, new: str) -> str:
        return f"regexp_replace({self.as_text(column)}, {self.text(pattern)}, '{new}', 'g')"

    def _unpadded(self, text: str) -> str:
        return f"trim({text}, ' ')"

    def _lower(self, text: str) -> str:
        return f"lower({text})"

    def tick(self, kind: str | None) -> int:
        """The finest step of time that the engine can hold, in nanoseconds."""
        return clock.MICROSECOND

    def literal(self, value: Value) -> str:
        if not self._holds(value):
            self.refuse(f"{format_value(value)}, which is finer than it can hold")
        return self._floor(value)

    def among(self, column: str, values: Sequence[Value]) -> str:
        huge = [value for value in values if self._is_huge(value)]
        if not huge:
            return membership(self._operand(column, values), self._cells(values))
        exact = membership(self.cast(column, self.exact_type), list(map(str, huge)))
        by_type = self._by_type(
            column, membership(self._operand(column, huge), self._cells(huge)), exact
        )
        others = [value for value in values if not self._is_huge(value)]
        return f"({by_type} OR {self.among(column, others)})" if others else by_type

    def known(self, column: str, kind: str | None) -> str:
        match kind:
            case "number":
                return self.at_most(column, inf)
            case "text":
                return self.is_not_blank(column)
            case None:
                return f"{self.is_not_blank(column)} AND NOT ({self.is_nan(column)})"
        return f"{column} IS NOT NULL"

    def compared(self, column: str, operator: str, threshold: Value) -> str:
        rounded = f"{self._operand(column, [threshold])} {operator} {self._comparand(threshold)}"
        if not self._is_huge(threshold):
            return rounded
        exact = f"{self.cast(column, self.exact_type)} {operator} {int(threshold)}"
        return self._by_type(column, rounded, exact)

    def _operand(self, column: str, values: Sequence[Value]) -> str:
        """A tree that knows a feature as dates reads a timestamp as its day."""
        return self.cast(column, "DATE") if kind(values[0]) == "date" else column

    def _comparand(self, value: Value) -> str:
        return self._floor(value)

    def _check_name(self, feature: str) -> None:
        if not feature:
            self.refuse("a column without a name")
        self.check_text(feature, nul=False)

    def _by_type(self, column: str, floats: str, integers: str) -> str:
        return f"CASE WHEN {self.is_float(column)} THEN {floats} ELSE {integers} END"

    def _is_huge(self, value: Value) -> bool:
        """Whether it is a number so large that an integer cell near it would round to a float."""
        return kind(value) == "number" and 2**53 <= abs(value) < self.largest_integer + 1

    def _cells(self, values: Sequence[Value]) -> list[str]:
        return [self._comparand(value) for value in values if self._holds(value)]

    def _holds(self, value: Value) -> bool:
        if kind(value) in _FINE:
            return not clock.nanoseconds(value) % self.tick(kind(value))
        return kind(value) != "number" or bool(float_below(value) == value)

    def _floor(self, value: Value) -> str:
        """The value, or else the greatest below it that the engine can hold."""
        match found := kind(value):
            case "text":
                return self.text(value)
            case "boolean":
                return str(value).upper()
            case "number" if abs(value) <= 2**24 and value == int(value):  # exact even as a float4
                return str(int(value))
            case "number":
                return self.double(float_below(value))
            case "date":
                return f"DATE '{value.isoformat()}'"
            case "time":
                return self._time(value)
            case "zoned time":
                self.refuse(f"a time of day with a time zone, such as {value}")
        elapsed = clock.nanoseconds(value) // self.tick(found) * self.tick(found)
        if found == "duration":
            return self._duration(elapsed)
        return self._instant(elapsed, zoned=found == "zoned datetime")

    def _time(self, value: time) -> str:
        return f"TIME '{value.isoformat()}'"

    def _duration(self, length: int) -> str:
        sign, days, rest = day_parts(length)
        return f"INTERVAL '{sign}{days} days {sign}{rest}'"

    def _instant(self, elapsed: int, *, zoned: bool) -> str:
        if zoned:
            return f"TIMESTAMPTZ '{clock.timestamp(elapsed, ' ')}+00'"
        form = "TIMESTAMP_NS" if elapsed % clock.MICROSECOND else "TIMESTAMP"
        return f"{form} '{clock.timestamp(elapsed, ' ')}'"


class DuckDB(Typed):
    name = "DuckDB"
    largest_integer = 2**127 - 1
    exact_type = "HUGEINT"
    spaces = r"\t-\r\x1c-\x1f\x85\pZ"

    def column(self, feature: str) -> str:
        self._check_name(feature)
        if feature.lower() in _DUCKDB_BUILT_INS:
            return f"COLUMNS(['{feature}'])"
        return quoted(feature, '"')

    def text(self, text: str) -> str:
        self.check_text(text, nul=True)
        return concatenated(text, lambda c: f"chr({ord(c)})")

    def double(self, number: float) -> str:
        if isinf(number):
            return f"'{number}'::DOUBLE"
        return with_exponent(number)

    def is_float(self, column: str) -> str:
        return f"typeof({column}) IN ('FLOAT', 'DOUBLE')"

    def is_nan(self, column: str) -> str:
        return f"{self.is_float(column)} AND {column}::VARCHAR IN ('nan', '-nan')"

    def is_not_blank(self, column: str) -> str:
        return f"regexp_matches({self.as_text(column)}, '[^{self.spaces}]')"

    def as_text(self, column: str) -> str:
        return f"{column}::VARCHAR"

    def as_double(self, column: str) -> str:
        return f"{column}::DOUBLE"

    def _lower(self, text: str) -> str:
        """DuckDB would drop the dot of a Turkish İ, and so take it for another letter's capital."""
        return f"lower(replace({text}, chr(304), 'I' || chr(775)))"

    def tick(self, kind: str | None) -> int:
        return 1 if kind == "datetime" else clock.MICROSECOND

    def _operand(self, column: str, values: Sequence[Value]) -> str:
        """Durations are counted, as DuckDB 1.2 misorders intervals whose parts differ in sign."""
        if kind(values[0]) == "duration":
            return f"epoch_us({column})"
        return super()._operand(column, values)

    def _comparand(self, value: Value) -> str:
        if kind(value) == "duration":
            return str(clock.nanoseconds(value) // clock.MICROSECOND)
        return super()._comparand(value)


class Postgres(Typed):
    """Percent signs are escaped, since drivers would take them for the places of parameters."""

    name = "PostgreSQL"
    largest_integer = inf
    refuses_underflow = True
    exact_type = "numeric"
    spaces = r"\t-\r\x1c-\x20\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000"

    def column(self, feature: str) -> str:
        self._check_name(feature)
        if feature in ("ctid", "tableoid"):
            self.refuse(f"a column named {feature!r}, which every table has: rename it")
        if feature in ("xmin", "xmax", "cmin", "cmax"):
            # A table's system columns of these names have no order, so on them this fails.
            return f'GREATEST("{feature}")'
        if feature.isprintable() and "%" not in feature:
            return quoted(feature, '"')
        return "U&" + quoted(_escaped(feature, "\\+{:06X}"), '"')

    def identity(self, feature: str) -> bytes:
        return feature.encode()[:63].decode(errors="ignore").encode()

    def text(self, text: str) -> str:
        self.check_text(text, nul=False)
        escaped = _escaped(text, "\\U{:08X}")  # an E string reads alike under every setting
        return "E" * (escaped != text) + quoted(escaped, "'")

    def double(self, number: float) -> str:
        return f"float8 '{number!r}'"

    def is_float(self, column: str) -> str:
        return f"{_base_type(column)} IN ('float4', 'float8')"

    def is_nan(self, column: str) -> str:
        return f"{_base_type(column)} IN ('float4', 'float8', 'numeric') AND {column}::text = 'NaN'"

    def is_not_blank(self, column: str) -> str:
        return f"{self.as_text(column)} ~ {self.text(f'[^{self.spaces}]')}"

    def as_text(self, column: str) -> str:
        return f'{column}::text COLLATE "C"'  # or the locale would decide what a letter's case is

    def as_double(self, column: str) -> str:
        """A `real` is fetched as the decimal that prints it, and trees are grown on that."""
        is_real = f"{_base_type(column)} = 'float4'::regtype"
        return f"CASE WHEN {is_real} THEN {column}::text::float8 ELSE {column} END"

    def zero_or_one(self, column: str) -> str:
        """A boolean has no cast to a float, but any cell has one to text."""
        return f"replace(replace({column}::text, 'true', '1'), 'false', '0')::float8"

    def _operand(self, column: str, values: Sequence[Value]) -> str:
        if kind(values[0]) == "number" and any(map(is_between_real_and_print, values)):
            return self.as_double(column)
        return super()._operand(column, values)


def is_between_real_and_print(number: Value) -> bool:
    """Whether the nearest 4-byte float compares with the number otherwise than its print does.

    A number that is itself such a float came from rows that were fetched in binary.
    """
    if abs(number) > float(np.finfo(np.float32).max):
        return False
    double = float_below(number)
    real = np.float32(double)
    low, high = sorted([float(real), float(str(real))])
    return double != float(real) and low <= double <= high


def with_exponent(number: float) -> str:
    """A finite float as SQL writes a double. Without an exponent it would be a DECIMAL."""
    return repr(number) if "e" in repr(number) else f"{number!r}e0"


def day_parts(length: int) -> tuple[str, int, str]:
    """The sign of so many nanoseconds, their whole days, and the rest as a clock shows it."""
    days, rest = divmod(abs(length), clock.DAY)
    clock_face = f"{timedelta(seconds=rest // clock.SECOND)}{clock.decimals(rest)}"
    return "-" * (length < 0), days, clock_face


def _base_type(column: str) -> str:
    return f"pg_typeof(COALESCE({column}, NULL))"  # COALESCE sees through a domain


def _escaped(text: str, form: str) -> str:
    return "".join(
        "\\\\" if c == "\\" else c if c.isprintable() and c != "%" else form.format(ord(c))
        for c in text
    )
