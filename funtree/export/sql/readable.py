"""SQL as a person would write it, for columns that have their proper types and no NaN."""

from collections.abc import Sequence
from math import isinf

from funtree.core.values import Value, canonical, kind
from funtree.export.sql.dialect import Dialect, membership

_PLAIN = ("number", "text", "boolean")  # dates and times keep their engine's spellings


class Readable(Dialect):
    def __init__(self, engine: Dialect) -> None:
        self._engine = engine
        self.name, self.nesting = engine.name, engine.nesting
        self.largest_integer = engine.largest_integer

    def column(self, feature: str) -> str:
        return self._engine.column(feature)

    def identity(self, feature: str) -> bytes:
        return self._engine.identity(feature)

    def literal(self, value: Value) -> str:
        plain = kind(value) == "number" and not (isinstance(value, float) and isinf(value))
        return repr(canonical(value)) if plain else self._engine.literal(value)

    def double(self, number: float) -> str:
        return self._engine.double(number) if isinf(number) else repr(number)

    def at_most(self, column: str, threshold: Value) -> str:
        if kind(threshold) in _PLAIN:
            return f"{column} <= {self.literal(threshold)}"
        return self._engine.at_most(column, threshold)

    def above(self, column: str, threshold: Value) -> str:
        if kind(threshold) in _PLAIN:
            return f"{column} > {self.literal(threshold)}"
        return self._engine.above(column, threshold)

    def among(self, column: str, values: Sequence[Value]) -> str:
        if kind(values[0]) in _PLAIN:
            return membership(column, list(map(self.literal, values)))
        return self._engine.among(column, values)

    def known(self, column: str, kind: str | None) -> str:
        return f"{column} IS NOT NULL"
