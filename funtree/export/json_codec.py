"""Values, stats and tests as JSON, with the way to write each beside the way to read it.

A value or an exact number has one form, which no JSON parser rounds or refuses. What JSON has no
safe word for is an object with one key, which names its kind. Whatever cannot be read is a
`TreeError`.

A new kind of stats is added to `read_stats`, and needs no change in `tree_file`.
"""

import re
from collections.abc import Iterable
from datetime import UTC, date, datetime, time
from fractions import Fraction
from math import isfinite
from reprlib import repr as brief
from typing import Any, TypeAlias

from funtree.core import clock
from funtree.core.bulk import trusted
from funtree.core.questions import AtMost, IsKnown, Multiway, OneOf, Question, feature_name
from funtree.core.rewards import Rewards
from funtree.core.stats import Counts, Moments, Stats
from funtree.core.sums import Sums
from funtree.core.values import (
    Value,
    canonical,
    category,
    check_alike,
    in_order,
    kind,
)
from funtree.core.verdicts import Objective
from funtree.errors import TreeError
from funtree.objectives.terms import terms_objective
from funtree.support.figures import figure
from funtree.support.numbers import Exact, nearest, quotient

Labels: TypeAlias = tuple[Value, ...] | None  # `None` where the stats are not of classes
Amounts: TypeAlias = tuple[Exact, ...]

MAX_DIGITS = 4000  # Python itself refuses to read integers of over 4,300

_TOO_LONG = 10**MAX_DIGITS
_SAFE = 2**53  # JavaScript rounds integers beyond this
_DIGITS = rf"[0-9]{{1,{MAX_DIGITS}}}"
_INTEGER = re.compile(rf"-?{_DIGITS}")
_RATIO = re.compile(rf"(-?{_DIGITS})(?:/(?!0)({_DIGITS}))?")
_SECONDS = re.compile(r"-?[0-9]{1,18}(\.[0-9]{1,18})?")
_INSTANT = re.compile(r"([0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:]{8})(\.[0-9]{1,18})?(Z?)")
_SURROGATE = re.compile("[\ud800-\udfff]")


def check_digits(number: Exact) -> None:
    """Refuse a number too long for a tree file."""
    if abs(number.numerator) >= _TOO_LONG or number.denominator >= _TOO_LONG:
        raise TreeError(f"a tree file holds numbers of at most {figure(MAX_DIGITS)} digits")


def write_exact(number: Exact) -> int | str:
    """A weight or a sum.

    >>> write_exact(3), write_exact(Fraction(1, 3))
    (3, '1/3')
    """
    if number.denominator == 1 and -_SAFE <= number.numerator <= _SAFE:
        return number.numerator
    check_digits(number)
    return str(number)


def read_exact(item: Any) -> Exact:
    """The inverse of `write_exact`."""
    if type(item) is int:
        check_digits(item)
        return item
    if type(item) is str and (parts := _RATIO.fullmatch(item)):
        return quotient(int(parts[1]), int(parts[2] or 1))
    raise TreeError(f'{brief(item)} is not an integer or a fraction such as "1/3"')


def write_value(value: Value) -> Any:
    """A name, label, category or threshold. Equal values are written alike.

    >>> write_value(5.0), write_value(date(2024, 2, 29))
    (5, {'date': '2024-02-29'})
    """
    match kind(value):
        case "number":
            return _write_number(value)
        case "text" if _SURROGATE.search(value):
            return {"text": list(map(ord, value))}
        case "date" | "time" as tag:
            return {tag: value.isoformat()}
        case "zoned time":
            return {"time": canonical(value).isoformat()}
        case "datetime":
            return {"datetime": clock.timestamp(clock.nanoseconds(value), "T")}
        case "zoned datetime":
            return {"datetime": clock.timestamp(clock.nanoseconds(value), "T") + "Z"}
        case "duration":
            length = clock.nanoseconds(value)
            sign, size = "-" * (length < 0), abs(length)
            return {"duration": f"{sign}{size // clock.SECOND}{clock.decimals(size)}"}
    return value


def read_value(item: Any) -> Value:
    """The inverse of `write_value`."""
    if item is None or type(item) in (str, bool) or (type(item) is float and isfinite(item)):
        return item
    if type(item) is int:
        return read_exact(item)
    try:
        ((tag, content),) = item.items()
        return _read_tagged(tag, content)
    except (AttributeError, OverflowError, TypeError, ValueError):
        raise TreeError(f"{brief(item)} is not a value that a tree can hold") from None


def read_threshold(item: Any) -> Value:
    """As `read_value`, but a whole number is again the float that a builder made it."""
    return float(item) if type(item) is int and abs(item) <= _SAFE else read_value(item)


def _write_number(number: float) -> Any:
    number = canonical(number)
    if isinstance(number, float):
        return number if isfinite(number) else {"number": repr(number)}
    return number if abs(number) <= _SAFE else {"number": write_exact(number)}


def _read_tagged(tag: str, content: Any) -> Value:
    match tag:
        case "number" if content in ("inf", "-inf"):
            return float(content)
        case "number" if _INTEGER.fullmatch(content):
            return int(content)
        case "text" if type(content) is list:
            return "".join(map(chr, content))
        case "date":
            return date.fromisoformat(content)
        case "time":
            return time.fromisoformat(content)
        case "duration" if _SECONDS.fullmatch(content):
            return clock.duration(Fraction(content) * clock.SECOND)
        case "datetime" if parts := _INSTANT.fullmatch(content):
            whole = clock.nanoseconds(datetime.fromisoformat(parts[1]))
            moment = clock.instant(whole + Fraction(parts[2] or 0) * clock.SECOND)
            return moment.replace(tzinfo=UTC) if parts[3] else moment
    raise ValueError(tag)


def write_values(values: Iterable[Value]) -> list[Any]:
    """A list of values."""
    return list(map(write_value, values))


def _read_values(items: Any) -> tuple[Value, ...]:
    if type(items) is not list:
        raise TreeError(f"expected a list of values, not {brief(items)}")
    values = tuple(map(read_value, items))
    if len(kinds := {str(kind(value)) for value in values if value is not None}) > 1:
        raise TreeError(f"a list mixes kinds of value: {', '.join(sorted(kinds))}")
    return values


def read_floats(items: Any) -> list[float]:
    """Floats that were written as JSON's own numbers, which hold them exactly."""
    if type(items) is not list or not {*map(type, items)} <= {int, float}:
        raise TreeError(f"expected a list of numbers, not {brief(items)}")
    return list(map(nearest, items))


def read_list(items: Any) -> list[Any]:
    """A list of anything."""
    if type(items) is not list:
        raise TreeError(f"expected a list, not {brief(items)}")
    return items


def read_name(item: Any) -> str:
    """The name of a column."""
    if type(name := read_value(item)) is not str:
        raise TreeError(f"a column is named by text, not by {brief(item)}")
    return name


def listed_labels(stats: Stats) -> Labels:
    """The labels of some stats. A file lists them once, for all its nodes."""
    return stats.labels if stats.task == "classification" else None


def read_labels(items: Any) -> Labels:
    """The labels that all of a tree's counts share."""
    if items is None:
        return None
    labels = tuple(map(category, _read_values(items)))
    check_alike("labels", labels)
    if not labels or list(labels) != in_order(set(labels)):
        raise TreeError("there must be one or more, sorted and distinct")
    return labels


def write_stats(stats: Stats, sums: Amounts) -> list[int | str]:
    """A node's `sums`, provided that `read_stats` could tell their kind."""
    if isinstance(stats, Sums) != bool(terms_objective(stats.objective)):
        raise TreeError("a node holds Sums if, and only if, its objective is stated by terms")
    if isinstance(stats, Rewards) != bool(stats.objective and stats.objective.actions):
        raise TreeError("a node holds Rewards if, and only if, its objective is regret")
    return list(map(write_exact, sums))


def read_stats(items: Any, labels: Labels, objective: Objective | None) -> tuple[Stats, Amounts]:
    """A node's stats and their `sums`. The labels and its verdict's objective tell the kind."""
    if labels is None and terms_objective(objective):
        sums = _read_sums(items, max(len(read_list(items)), 2))
        return Sums(sums[0], sums[1:]), sums
    if labels is None:
        n, total, squares = sums = _read_sums(items, 3)
        return Moments(n, total, squares), sums
    if objective is not None and objective.actions:
        n, *totals, best = sums = _read_sums(items, len(labels) + 2)
        return Rewards(labels, n, totals, best), sums
    mass = _read_sums(items, len(labels))
    if min(mass) < 0:
        raise TreeError(f"a mass cannot be negative, as one of {brief(items)} is")
    return trusted(Counts, labels, mass, None), mass


def _read_sums(items: Any, count: int) -> Amounts:
    if type(items) is not list or len(items) != count:
        raise TreeError(f"its stats must be a list of {count} numbers, not {brief(items)}")
    return tuple(map(read_exact, items))


def write_test(test: Question | Multiway) -> dict[str, Any]:
    """The kind of a node that asks this, its feature, and what it asks."""
    asked: dict[str, Any]
    match test:
        case AtMost(threshold=threshold):
            name, asked = "at_most", {"threshold": write_value(threshold)}
        case OneOf():
            left, right = (write_values(in_order(side)) for side in (test.left, test.right))
            name, asked = "one_of", {"left": left, "right": right}
        case IsKnown():
            name, asked = "is_known", {}
        case Multiway(values=values):
            name, asked = "split", {"values": write_values(values)}
    return {"kind": name, "feature": write_value(test.feature), **asked}


def read_test(record: dict[str, Any]) -> Question | Multiway:
    """The inverse of `write_test`, for a record that has the keys of its kind."""
    feature = read_value(record["feature"])
    match record["kind"]:
        case "at_most":
            return AtMost(feature, read_threshold(record["threshold"]))
        case "one_of":
            left, right = _read_values(record["left"]), _read_values(record["right"])
            if len({*left, *right}) < len(left) + len(right):
                raise TreeError("its test repeats a category")
            return OneOf(feature, frozenset(left), frozenset(right))
        case "is_known":
            return IsKnown(feature)
    values = tuple(map(category, _read_values(record["values"])))
    return Multiway(feature_name(feature), values)
