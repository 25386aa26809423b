"""Thresholds that people can quote.

Any threshold from the nearest cell on its left up to, but not including, the nearest on its right
divides a node's rows alike. If that range holds a decimal of d digits, it holds one of the two
that enclose the threshold, so those are all that need be tried, for d = 0, 1, 2 and so on.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC
from decimal import Decimal
from math import isfinite
from typing import Any

import numpy as np
from attrs import evolve

from funtree.core.clock import DAY, SECOND, instant, like, nanoseconds
from funtree.core.model import Model, TreeOrModel, as_it_is, lifted, tree_of
from funtree.core.nodes import Tree, tree_from, tree_table
from funtree.core.questions import AtMost
from funtree.core.values import Value, kind
from funtree.data.dataset import Dataset, Stored
from funtree.data.digests import having_seen
from funtree.data.sources import table_of
from funtree.infer.nearest_cells import nearest_cells

_CLOCK_UNITS = (DAY, 3600 * SECOND, 60 * SECOND, *(SECOND // 10**places for places in range(10)))
_LEFT_ALONE = ("date", "zoned time")  # a date is whole days already


@lifted(as_it_is, sees_model=True)
def round_thresholds(tree: TreeOrModel, /, data: Any) -> Any:
    """The same tree, with the shortest decimals for thresholds that route these rows alike.

    Give the rows that it was grown on. Among numbers of equally few significant digits, the one
    nearest the old threshold is taken. Times and durations go to whole days, hours, minutes or
    seconds. A threshold with no row on one side stays. A Model's fillers are rounded too.

    >>> from funtree import cart, dataset
    >>> data = dataset({"income": [39000, 42590, 42623, 51000], "loan": ["no", "no", "yes", "yes"]})
    >>> cart(data).test.threshold, round_thresholds(cart(data), data=data).test.threshold
    (42606.5, 42600.0)
    """
    is_table = isinstance(data, Dataset | Stored)
    rows = data if is_table else table_of(data)
    if not isinstance(tree, Model):
        return _rounded(tree, rows)
    schema = evolve(tree.schema, task=None)  # by which a filler reads the rows, whatever it gives
    fillers = {name: _rounded(Model(each, schema), rows) for name, each in tree.fillers.items()}
    model = evolve(tree, tree=_rounded(tree, rows), fillers=fillers)
    return having_seen(model, data) if is_table else model


def _rounded(subject: TreeOrModel, rows: Any) -> Tree:
    """A node's rows keep its threshold in order with all below it, except those that stay."""
    left, right = nearest_cells(subject, rows)
    table = tree_table(tree_of(subject))
    tests: dict[int, Any] = dict(zip(table.inner.tolist(), table.tests, strict=True))
    for (question, feature), places in table.tests.by_topic.items():
        positions = table.inner[places].tolist() if question is AtMost else []
        staying = [at for at in positions if at not in left or at not in right]
        for at in set(positions).difference(staying):
            below = staying[bisect_left(staying, at) : bisect_left(staying, table.ends[at])]
            fixed = [tests[each].threshold for each in below]
            tests[at] = AtMost(feature, _shortest(tests[at].threshold, left[at], right[at], fixed))
    return tree_from(evolve(table, tests=tests.values()))


def _shortest(threshold: Value, low: Value, high: Value, fixed: Sequence[Value]) -> Value:
    """The shortest value in `[low, high)` that compares with the `fixed` as the threshold does."""
    if kind(threshold) in _LEFT_ALONE:
        return threshold
    is_number = kind(threshold) == "number"
    old, low, high, *others = (
        each if is_number else nanoseconds(each) for each in (threshold, low, high, *fixed)
    )
    low, high = _in_either_precision(low, high) if is_number else (low, high)
    for new in _shorter_decimals(old) if is_number else _multiples(old, _CLOCK_UNITS):
        if low <= new < high and not any(min(old, new) <= x <= max(old, new) for x in others):
            return new if is_number else _moment(new, threshold)
    return threshold


def _shorter_decimals(number: float) -> Iterator[float]:
    """Zero, and then the number's neighbours of one significant digit, of two, and so on."""
    if not (decimal := Decimal(repr(number))).is_finite():
        return
    sign, digits, exponent = decimal.as_tuple()
    whole = int(Decimal((sign, digits, 0)))
    yield type(number)(0)
    for each in _multiples(whole, (10**power for power in reversed(range(len(digits))))):
        if isinstance(number, int):
            yield each
        elif isfinite(near := float(f"{each}e{exponent}")):
            yield near


def _multiples(count: int, units: Iterable[int]) -> Iterator[int]:
    """The multiples that enclose a count, nearer first, for each unit until one divides it."""
    for unit in units:
        if not (excess := count % unit):
            return
        below, above = count - excess, count - excess + unit
        yield from (below, above) if 2 * excess <= unit else (above, below)


def _in_either_precision(low: float, high: float) -> tuple[float, float]:
    """A float32 cell such as 0.2 is 0.2000000030, and must keep its side when it is written out."""
    narrow = [np.float32(x) for x in (low, high) if type(x) is float and abs(x) < 1e38]
    if list(map(float, narrow)) != [low, high]:
        return low, high
    return max(low, float(str(narrow[0]))), min(high, float(str(narrow[1])))


def _moment(elapsed: Any, example: Value) -> Value:
    """So many nanoseconds as a value of the example's kind."""
    match kind(example):
        case "time":
            return instant(elapsed).time()
        case "zoned datetime":
            return instant(elapsed).replace(tzinfo=UTC)
    return like(example, elapsed)
