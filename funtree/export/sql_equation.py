"""A leaf's equation in SQL. It multiplies and adds doubles in the order that `predict` does.

A number is clipped by a CASE, whose conditions are those of a tree's questions: LEAST and GREATEST
would pass over a NULL, and take NaN for the greatest number. A sum of such terms is never NULL.
"""

from collections.abc import Iterable, Iterator, Sequence
from math import ulp

from toolz import concat, partition_all

from funtree.core.equations import Equation, Slope
from funtree.export.sql_dialects import SqlDialect

NESTING = 3  # an equation takes as much of a parser's stack as so many CASEs

_CHAIN = 300  # additions in a row. DuckDB refuses an expression that is about 500 deep.


def clipped_sum(engine: SqlDialect, equation: Equation, terms: Iterable[str], level: int) -> str:
    """The equation, given its terms, with one on each line."""
    margin = "\n" + "  " * level
    plus = f"{margin}  + "
    first, *others = map(
        plus.join, partition_all(_CHAIN, [engine.real(equation.intercept), *terms])
    )
    total = plus.join([first, *(f"({each})" for each in others)])
    return engine.clipped(total + margin, engine.real(equation.low), engine.real(equation.high))


def slope(engine: SqlDialect, term: Slope, columns: Sequence[str]) -> str:
    """The term of the first of these columns that holds a number."""
    return case(concat(_arms(engine, term, each) for each in columns), engine.real(term.missing))


def _arms(engine: SqlDialect, term: Slope, column: str) -> Iterator[tuple[str, str]]:
    real, size = engine.real, abs(term.coefficient)
    yield engine.at_most(column, term.low), real(term(term.low))
    if engine.refuses_underflow and 0 < size < 1 and term.low <= 0 <= term.high:
        yield f"{column} BETWEEN {real(-ulp(0) / size)} AND {real(ulp(0) / size)}", real(0.0)
    yield (
        engine.at_most(column, term.high),
        f"{real(term.coefficient)} * {engine.as_double(column)}",
    )
    yield engine.known(column, "number"), real(term(term.high))


def case(arms: Iterable[tuple[str, str]], otherwise: str) -> str:
    """The result of the first condition that is true."""
    whens = "".join(f" WHEN {condition} THEN {result}" for condition, result in arms)
    return f"CASE{whens} ELSE {otherwise} END"
