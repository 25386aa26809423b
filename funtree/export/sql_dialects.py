"""What an SQL engine must be able to say, what engines say alike, and how SQLite says the rest.

Every condition is true exactly for the cells that it describes. For a missing cell it may be
false or NULL. A condition can be joined to others by AND without brackets.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from itertools import groupby
from math import inf, isinf
from typing import NamedTuple, NoReturn

from toolz import partition_all

from funtree.core import clock
from funtree.core.values import Value, kind, kind_of
from funtree.core.wording import format_value
from funtree.data.columns import MARKERS
from funtree.errors import TreeError
from funtree.support.numbers import float_below

_SURROGATE = re.compile("[\ud800-\udfff]")

# So few decimals are never near enough to halfway between two floats to be misread.
_SAFELY_PARSED = re.compile(r"-?[0-9]{1,12}\.[0-9]{1,3}")
_ROW_NUMBERS = ("rowid", "oid", "_rowid_")  # what every table answers to, lacking such a column
TRUTHS = {"1": 1, "0": 0, "true": 1, "false": 0, "1.0": 1, "0.0": 0}
_WHITE_SPACE = [*range(9, 14), *range(28, 33), 133, 160, 5760, *range(8192, 8203)]
_WHITE_SPACE += [8232, 8233, 8239, 8287, 12288]
# SQLite has no regular expressions. So tabs and no-break spaces become spaces, each space becomes
# an opening and a closing mark, and the marks that meet inside a run cancel.
_SQUEEZING = (
    *(("char(9)", "' '"), ("char(160)", "' '")),
    *(("' '", "char(30, 31)"), ("char(31, 30)", "''"), ("char(30, 31)", "' '")),
)


class Fill(NamedTuple):
    """A column of filled cells. `labels` are the values that it can hold, unless they are means."""

    name: str
    expression: str
    labels: Sequence[Value]


class SqlDialect(ABC):
    name: str
    nesting = 64  # how many CASEs may stand inside one another
    largest_integer: float
    decimals_are_floats = False  # whether a plain 0.1 is typed as a double
    refuses_underflow = False  # whether a product that rounds to zero is an error
    fill_prefix = ""  # what stands before the name of a fill where it is read
    nans: tuple[str, ...] = ()  # texts that stand for a missing cell, unless they are categories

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

    @abstractmethod
    def trimmed(self, column: str) -> str:
        """The cell as text, without the white space at its ends."""

    @abstractmethod
    def folded(self, column: str, *, phrases: bool) -> str:
        """The `trimmed` cell, with at least its ASCII letters in lower case.

        If it is to be compared with `phrases`, each run of spaces in it becomes one space too.
        """

    def at_most(self, column: str, threshold: Value) -> str:
        """The cell is known, and not above the threshold."""
        return self.compared(column, "<=", threshold)

    def above(self, column: str, threshold: Value) -> str:
        """The cell is known, and above the threshold. Engines sort NaN or text above numbers."""
        over = self.compared(column, ">", threshold)
        return f"{over} AND {self.known(column, 'number')}" if kind(threshold) == "number" else over

    def real(self, number: float) -> str:
        """A float to calculate with."""
        return self.double(number)

    def as_double(self, column: str) -> str:
        """A cell that holds a number of any type, in a form that a double can multiply."""
        return column

    def zero_or_one(self, column: str) -> str:
        """A cell that holds a number or a boolean, as a number."""
        return column

    def clipped(self, number: str, low: str, high: str) -> str:
        """The nearest point of a range to a number that is never NULL or NaN."""
        return f"LEAST({high}, GREATEST({low}, {number}))"

    def known_code(self, column: str, kind: str | None) -> str:
        """As `known`, of numbers or dates that name categories: a word among them is a new one."""
        return self.known(column, kind)

    def with_fills(self, fills: Sequence[Fill], body: str) -> str:
        """An expression in which the body can read the fills, which are each written once."""
        columns = ",".join(f"\n    {each.expression} AS {each.name}" for each in fills)
        return f"(\n  SELECT {body}\n  FROM (SELECT{columns}\n  ) AS fills\n)"

    def legible(self) -> "SqlDialect":
        """The dialect without the escapes that only an unusual connection needs."""
        return self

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


class SQLite(SqlDialect):
    """SQLite has no NaN, keeps dates as ISO text, and does not always round decimals correctly.

    It compares integers with floats exactly, and sorts all text above all numbers. Importing a CSV
    file makes every column text, so a cell may also be `2.0`, `true` or `NA` as the file had it.
    """

    name = "SQLite"
    nesting = 8  # its parser holds 100 symbols, and each CASE takes six
    largest_integer = 2**63 - 1
    decimals_are_floats = True

    def column(self, feature: str) -> str:
        self.check_text(feature, nul=False)
        if feature.lower() in _ROW_NUMBERS:
            self.refuse(f"a column named {feature!r}, which may mean the row's number: rename it")
        return quoted(feature, "`")  # in double quotes, the name of no column would be a string

    def literal(self, value: Value) -> str:
        match kind(value):
            case "text":
                self.check_text(value, nul=True)
                return concatenated(value, lambda c: f"char({ord(c)})")
            case "boolean":
                return str(int(value))  # TRUE could be the name of a column
            case "number" if self._is_integer(value):
                return str(int(value))
            case "number":
                return self.double(float_below(value))
        return f"'{self._iso(value)}{'+00:00' * (kind(value) == 'zoned datetime')}'"

    def double(self, number: float) -> str:
        if isinf(number):
            return "9e999" if number > 0 else "-9e999"
        if _SAFELY_PARSED.fullmatch(repr(number)):
            return repr(number)
        whole, denominator = number.as_integer_ratio()
        spare = max(0, whole.bit_length() - 53)
        steps = _powers_of_two("*", spare) + _powers_of_two("/", denominator.bit_length() - 1)
        return f"(1.0 * {whole >> spare}{steps} /* {number!r} */)"

    def compared(self, column: str, operator: str, threshold: Value) -> str:
        return f"{self._operand(column, kind(threshold))} {operator} {self._limit(threshold)}"

    def among(self, column: str, values: Sequence[Value]) -> str:
        found = kind(values[0])
        operand = self._operand(column, found)
        if found == "number":  # the cast makes 0 of text that is no number
            held = [self.literal(n) for n in values if self._is_integer(n) or float_below(n) == n]
            listed = membership(f"CAST({column} AS NUMERIC)", held)
            return f"{listed} AND {self.known(column, 'number')}"
        if found == "boolean":
            words = [f"'{word}'" for word, truth in TRUTHS.items() if truth in values]
            return membership(f"lower(trim({column}))", words)
        if found in ("text", "date"):
            return membership(operand, list(map(self.literal, values)))
        # Cells may leave out trailing zeros, so those are dropped from both sides.
        shortest = [quoted(self._iso(value).rstrip("0:. "), "'") for value in values]
        return membership(f"rtrim({operand}, '0:. ')", shortest)

    def known(self, column: str, kind: str | None) -> str:
        if kind == "number":  # an imported CSV leaves '' or 'NA' among the numbers
            return self.at_most(column, inf)
        if kind not in ("text", None):
            return f"{self._operand(column, kind)} IS NOT NULL"
        return f"{self.trimmed(column)} <> ''"

    def trimmed(self, column: str) -> str:
        return f"trim({column}, char({', '.join(map(str, _WHITE_SPACE))}))"

    def folded(self, column: str, *, phrases: bool) -> str:
        cell = self.trimmed(column)
        for old, new in _SQUEEZING if phrases else ():
            cell = f"replace({cell}, {old}, {new})"
        return f"lower({cell})"

    def clipped(self, number: str, low: str, high: str) -> str:
        return f"min({high}, max({low}, {number}))"

    def known_code(self, column: str, kind: str | None) -> str:
        markers = ", ".join(map(self.literal, sorted(MARKERS)))
        return f"lower({self.trimmed(column)}) NOT IN ({markers})"

    def _is_integer(self, number: float) -> bool:
        return -(2**63) <= number <= self.largest_integer and number == int(number)

    def _limit(self, threshold: Value) -> str:
        match kind(threshold):
            case "number":  # the cast makes a TEXT column compare as numbers too
                return f"CAST({self.literal(threshold)} AS NUMERIC)"
            case "date" | "boolean":
                return self.literal(threshold)
        # With all its zeros, the threshold is not below any shorter form of itself.
        text = self._iso(threshold)
        return f"'{text}{'' if '.' in text else '.'}{'0' * (9 - len(text.partition('.')[2]))}'"

    def _iso(self, value: Value) -> str:
        match kind(value):
            case "date" | "time":
                return str(value.isoformat())
            case "datetime" | "zoned datetime":
                return clock.timestamp(clock.nanoseconds(value), " ")
        self.refuse(f"a {kind(value)}, such as {value}")

    def _operand(self, column: str, kind: str | None) -> str:
        """The cell in the form of `literal` or `_iso`; NULL for `NA` and its like."""
        if kind in ("number", "text"):
            return column
        column = f"trim({column})"
        match kind:
            case "boolean":
                cases = " ".join(f"WHEN '{word}' THEN {truth}" for word, truth in TRUTHS.items())
                return f"CASE lower({column}) {cases} END"
            case "date":
                cell = f"substr({column}, 1, 10)"
            case "datetime":
                cell = f"replace({column}, 'T', ' ')"
            case "zoned datetime":  # datetime() converts to UTC, but would round the decimals
                tail = f"substr({column}, 20)"
                zone = f"ltrim({tail}, '.0123456789')"
                return f"datetime(substr({column}, 1, 19) || {zone}) || replace({tail}, {zone}, '')"
            case _:
                cell = column
        return f"CASE WHEN {column} GLOB '[0-9]*' THEN {cell} END"


def quoted(text: str, mark: str) -> str:
    """Text between two marks, with the mark doubled inside."""
    return mark + text.replace(mark, mark * 2) + mark


def concatenated(
    text: str, escaped: Callable[[str], str], is_plain: Callable[[str], bool] = str.isprintable
) -> str:
    r"""A string, with each character escaped that an editor or a setting could change.

    >>> print(concatenated("O'Hara\r", lambda c: f"chr({ord(c)})"))
    ('O''Hara' || chr(13))
    """
    pieces: list[str] = []
    for plain, characters in groupby(text, is_plain):
        run = "".join(characters)
        pieces += [quoted(run, "'")] if plain else map(escaped, run)
    while len(pieces) > 1:  # engines limit an expression's depth, which one long chain could pass
        pieces = [f"({' || '.join(group)})" for group in partition_all(100, pieces)]
    return pieces[0] if pieces else "''"


def membership(operand: str, literals: Sequence[str]) -> str:
    """The operand equals one of the literals. With none, it is still named, so it must exist."""
    if not literals:
        return f"{operand} IS NULL AND 1 = 0"
    return f"{operand} IN ({', '.join(literals)})" if literals[1:] else f"{operand} = {literals[0]}"


def _powers_of_two(operator: str, exponent: int) -> str:
    """Scaling by 2**exponent, in steps that an integer literal can hold. None of them rounds."""
    whole, rest = divmod(exponent, 62)
    return "".join(f" {operator} {2**step}" for step in [62] * whole + [rest] if step)
