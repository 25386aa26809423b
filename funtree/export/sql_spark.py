"""Spark SQL.

Whether a backslash or a doubled quote escapes anything depends on the version and its settings, and
`${name}` is replaced before a statement is parsed. So a string holds none of them.
"""

import re
from collections.abc import Sequence
from datetime import time
from math import isinf

from funtree.core import clock
from funtree.core.values import Value, kind
from funtree.export.sql_dialects import Fill, concatenated, quoted
from funtree.export.sql_typed import Typed, day_parts, with_exponent

_TYPES = {
    "number": "DOUBLE",
    "boolean": "BOOLEAN",
    "date": "DATE",
    "datetime": "TIMESTAMP_NTZ",
    "zoned datetime": "TIMESTAMP_LTZ",
}
_VARIABLE = re.compile(r"\$\{\S+?\}")
# Where a table has no column of such a name, Spark supplies a value of its own, even in quotes.
# And the lambda of a Model's fillers would hide a column named `fills`.
_BUILT_INS = {"fills", "user", "session_user", "grouping__id", "_metadata", "localtime"} | {
    f"current_{what}" for what in ("date", "path", "time", "timestamp", "user")
}


class Spark(Typed):
    name = "Spark"
    largest_integer = 10**38 - 1
    exact_type = "DECIMAL(38, 0)"
    fill_prefix = "fills."
    nans = ("NaN", "nan")  # what `createDataFrame` can make of missing text in pandas

    def column(self, feature: str) -> str:
        self._check_name(feature)
        if _VARIABLE.search(feature):
            self.refuse(f"a column named {feature!r}, which holds a variable: rename it")
        return "struct(*)." * (feature.lower() in _BUILT_INS) + quoted(feature, "`")

    def identity(self, feature: str) -> bytes:
        return feature.lower().encode()

    def text(self, text: str) -> str:
        self.check_text(text, nul=True)
        unsafe = "'\\$" if "${" in text else "'\\"
        return concatenated(text, _character, lambda c: c.isprintable() and c not in unsafe)

    def double(self, number: float) -> str:
        return f"double('{number}')" if isinf(number) else with_exponent(number)

    def cast(self, column: str, sql_type: str) -> str:
        """A column of text may hold `NA`, on which a plain cast fails in ANSI mode."""
        return f"try_cast({column} AS {sql_type})"

    def is_float(self, column: str) -> str:
        return f"typeof({column}) IN ('float', 'double')"

    def is_nan(self, column: str) -> str:
        return self.among(column, self.nans)

    def is_not_blank(self, column: str) -> str:
        return f"{self.as_text(column)} RLIKE {_encoded(f'[^{self.spaces}]')}"

    def as_text(self, column: str) -> str:
        return f"CAST({column} AS STRING)"  # which also drops the column's collation

    def with_fills(self, fills: Sequence[Fill], body: str) -> str:
        """The fills are a lambda's argument, since Spark allows a subquery only in some places."""
        fields = ",".join(f"\n    {each.expression} AS {each.name}" for each in fills)
        return f"transform(\n  array(struct({fields}\n  )),\n  fills -> {body}\n)[0]"

    def _replaced(self, column: str, pattern: str, new: str) -> str:
        return f"regexp_replace({self.as_text(column)}, {_encoded(pattern)}, '{new}')"

    def _unpadded(self, text: str) -> str:
        return f"trim({text})"

    def _operand(self, column: str, values: Sequence[Value]) -> str:
        return self._read(column, kind(values[0]))

    def _read(self, column: str, kind: str | None) -> str:
        """A TIMESTAMP that stands for an instant without a zone is read on the session's clock."""
        if kind == "text":
            return self.as_text(column)
        if kind == "time":
            return self.cast(f"'1970-01-01 ' || trim({self.as_text(column)})", "TIMESTAMP_NTZ")
        return self.cast(column, _TYPES[kind]) if kind in _TYPES else column

    def _comparand(self, value: Value) -> str:
        if kind(value) == "time":
            return f"TIMESTAMP_NTZ '1970-01-01 {value}'"
        return super()._comparand(value)

    def known(self, column: str, kind: str | None) -> str:
        if kind in ("text", None):
            return f"{self.is_not_blank(column)} AND NOT ({self.is_nan(column)})"
        return super().known(column if kind == "number" else self._read(column, kind), kind)

    def _time(self, value: time) -> str:
        return f"'{value}'"  # few versions have a type for it, and those keep it switched off

    def _duration(self, length: int) -> str:
        sign, days, rest = day_parts(length)
        return f"INTERVAL '{sign}{days} {rest}' DAY TO SECOND"

    def _instant(self, elapsed: int, *, zoned: bool) -> str:
        text = clock.timestamp(elapsed, " ")
        return f"TIMESTAMP_LTZ '{text}Z'" if zoned else f"TIMESTAMP_NTZ '{text}'"


def _character(c: str) -> str:
    return f"chr({ord(c)})" if c.isascii() else _encoded(c)


def _encoded(text: str) -> str:
    return f"CAST(X'{text.encode().hex().upper()}' AS STRING)"
