"""What an SQL engine must be able to say, what engines say alike, and the readable form.

Every condition is true exactly for the cells that it describes. For a missing cell it may be
false or NULL. A condition can be joined to others by AND without brackets.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import groupby
from math import isinf
from typing import NoReturn

from toolz import partition_all

from funtree.core.values import Value, canonical, kind, kind_of
from funtree.core.wording import format_value
from funtree.errors import TreeError
from funtree.support.numbers import float_below

_SURROGATE = re.compile("[\ud800-\udfff]")
_PLAIN = ("number", "text", "boolean")  # dates and times keep their engine's forms


class SqlDialect(ABC):
    name: str
    nesting = 64  # how many CASEs may stand inside one another
    largest_integer: float

    @abstractmethod
    def column(self, feature: str) -> str:
        """A reference to the feature's column, which is an error where there is none."""

    @abstractmethod
    def literal(self, value: Value) -> str:
        """A value, exactly."""

    @abstractmethod
    def double(self, number: float) -> str:
        """A float, exactly, and typed as one."""

    @abstractmethod
    def compared(self, column: str, operator: str, threshold: Value) -> str:
        """The cell stands to the threshold as `<=` or `>` says, in the engine's own order."""

    @abstractmethod
    def among(self, column: str, values: Sequence[Value]) -> str:
        """The cell is one of the values."""

    @abstractmethod
    def known(self, column: str, kind: str | None) -> str:
        """The cell is not NULL, NaN or blank text."""

    def at_most(self, column: str, threshold: Value) -> str:
        """The cell is known, and not above the threshold."""
        return self.compared(column, "<=", threshold)

    def above(self, column: str, threshold: Value) -> str:
        """The cell is known, and above the threshold. Engines sort NaN or text above numbers."""
        over = self.compared(column, ">", threshold)
        return f"{over} AND {self.known(column, 'number')}" if kind(threshold) == "number" else over

    def known_code(self, column: str, kind: str | None) -> str:
        """As `known`, of numbers or dates that name categories: a word among them is a new one."""
        return self.known(column, kind)

    def identity(self, feature: str) -> bytes:
        """What the engine tells columns apart by. Here, all but the case of ASCII letters."""
        return feature.encode().lower()

    def label(self, label: Value, labels: Sequence[Value]) -> str:
        """A label. An expression has one type, so numbers are all integers or all floats."""
        if kind_of(label) != "number":
            return self.literal(label)
        if all(type(n) is int and abs(n) <= self.largest_integer for n in labels):
            return str(label)
        if float_below(label) != label:
            self.refuse(f"the label {label}, which is not exactly a float")
        return self.double(float(label))

    def check_text(self, text: str, *, nul: bool) -> None:
        """Refuse text that is not Unicode, and text with a NUL unless that is allowed."""
        if _SURROGATE.search(text) or (not nul and "\0" in text):
            self.refuse(f"the text {format_value(text)}")

    def refuse(self, what: str) -> NoReturn:
        raise TreeError(f"{self.name} cannot express {what}")


class Readable(SqlDialect):
    """SQL as a person would write it, for columns of their proper types, without NaN."""

    def __init__(self, engine: SqlDialect) -> None:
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

    def compared(self, column: str, operator: str, threshold: Value) -> str:
        if kind(threshold) in _PLAIN:
            return f"{column} {operator} {self.literal(threshold)}"
        return self._engine.compared(column, operator, threshold)

    def above(self, column: str, threshold: Value) -> str:
        return self.compared(column, ">", threshold)

    def among(self, column: str, values: Sequence[Value]) -> str:
        if kind(values[0]) in _PLAIN:
            return membership(column, list(map(self.literal, values)))
        return self._engine.among(column, values)

    def known(self, column: str, kind: str | None) -> str:
        return f"{column} IS NOT NULL"


def quoted(text: str, mark: str) -> str:
    """Text between two marks, with the mark doubled inside."""
    return mark + text.replace(mark, mark * 2) + mark


def concatenated(text: str, function: str) -> str:
    r"""A string, with each unprintable character made by a function so that no editor changes it.

    >>> print(concatenated("O'Hara\r", "chr"))
    ('O''Hara' || chr(13))
    """
    pieces: list[str] = []
    for visible, characters in groupby(text, str.isprintable):
        run = "".join(characters)
        pieces += [quoted(run, "'")] if visible else [f"{function}({ord(c)})" for c in run]
    while len(pieces) > 1:  # engines limit an expression's depth, which one long chain could pass
        pieces = [f"({' || '.join(group)})" for group in partition_all(100, pieces)]
    return pieces[0] if pieces else "''"


def membership(operand: str, literals: Sequence[str]) -> str:
    """The operand equals one of the literals. With none, it is still named, so it must exist."""
    if not literals:
        return f"{operand} IS NULL AND 1 = 0"
    return f"{operand} IN ({', '.join(literals)})" if literals[1:] else f"{operand} = {literals[0]}"
