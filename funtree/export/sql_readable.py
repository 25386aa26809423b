"""Any dialect, without the wording that makes it exact for every cell."""

from collections.abc import Sequence
from math import isinf

from funtree.core.values import Value, canonical, kind
from funtree.export.sql_dialects import Fill, SqlDialect, membership

_PLAIN = ("number", "text", "boolean")  # dates and times keep their engine's forms


class Readable(SqlDialect):
    """SQL as a person would write it, for columns of their proper types, without NaN."""

    def __init__(self, engine: SqlDialect) -> None:
        self._engine = engine.legible()
        self.name, self.nesting = engine.name, engine.nesting
        self.largest_integer = engine.largest_integer
        self.refuses_underflow = engine.refuses_underflow
        self.fill_prefix = engine.fill_prefix

    def column(self, feature: str) -> str:
        return self._engine.column(feature)

    def identity(self, feature: str) -> bytes:
        return self._engine.identity(feature)

    def literal(self, value: Value) -> str:
        plain = kind(value) == "number" and not (isinstance(value, float) and isinf(value))
        return repr(canonical(value)) if plain else self._engine.literal(value)

    def double(self, number: float) -> str:
        return self._engine.double(number) if isinf(number) else repr(number)

    def real(self, number: float) -> str:
        return repr(number) if self._engine.decimals_are_floats else self._engine.double(number)

    def label(self, label: Value, labels: Sequence[Value]) -> str:
        write = self._engine.label if kind(label) == "text" else super().label
        return write(label, labels)

    def with_fills(self, fills: Sequence[Fill], body: str) -> str:
        return self._engine.with_fills(fills, body)

    def clipped(self, number: str, low: str, high: str) -> str:
        return self._engine.clipped(number, low, high)

    def compared(self, column: str, operator: str, threshold: Value) -> str:
        if kind(threshold) in _PLAIN:
            return f"{column} {operator} {self.literal(threshold)}"
        return self._engine.compared(column, operator, threshold)

    def above(self, column: str, threshold: Value) -> str:
        return self.compared(column, ">", threshold)

    def among(self, column: str, values: Sequence[Value]) -> str:
        if kind(values[0]) in ("number", "boolean"):  # text is the engine's, for its collations
            return membership(column, list(map(self.literal, values)))
        return self._engine.among(column, values)

    def known(self, column: str, kind: str | None) -> str:
        return f"{column} IS NOT NULL"

    def trimmed(self, column: str) -> str:
        return column

    def folded(self, column: str, *, phrases: bool) -> str:
        return column
