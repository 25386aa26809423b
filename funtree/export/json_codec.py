"""Each part of a tree as JSON, with the way to write it beside the way to read it back.

A value or an exact number has one form, which no JSON parser rounds or refuses. What JSON has no
safe word for is an object with one key, which names its kind. Whatever cannot be read is a
`TreeError`.

A new kind of stats is added to `read_stats`, and a new objective to `_OBJECTIVES`. Neither needs a
change in `tree_file`.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, date, datetime, time
from fractions import Fraction
from math import isfinite
from reprlib import repr as brief
from typing import Any, TypeAlias, get_args

from attrs import fields

from funtree.core import clock
from funtree.core.bulk import trusted
from funtree.core.cells import EXAMPLES
from funtree.core.questions import AtMost, IsKnown, Multiway, OneOf, Question, feature_name
from funtree.core.rewards import Rewards
from funtree.core.schema import CENTURIES, Feature, Schema, Task
from funtree.core.stats import Counts, Moments, Stats
from funtree.core.sums import Sums
from funtree.core.values import (
    Value,
    canonical,
    category,
    check_alike,
    in_order,
    kind,
    sort_key,
)
from funtree.core.verdicts import Objective
from funtree.errors import TreeError
from funtree.objectives.custom import Additive
from funtree.objectives.decisions import Balanced, Matrix, Priors
from funtree.objectives.deviances import Gamma, Poisson, Tweedie
from funtree.objectives.equations import Linear
from funtree.objectives.hazards import Survival
from funtree.objectives.numbers import Absolute, Quantile
from funtree.objectives.probabilities import Brier, LogLoss
from funtree.objectives.regret import Regret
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


def _read_threshold(item: Any) -> Value:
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
        sums = _read_sums(items, max(len(_list(items)), 2))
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


# Each objective's class, and the keys under which its fields are written. A field is a number, or
# rows that give a number for each label or each pair of labels: beside the key is how many.
_NAMES = -1  # or it is the names of some columns, or null
_CELL, _FLOATS, _LABELS = -10, -11, -12  # or one value or null, or a list of floats or labels
_OBJECTIVES: dict[str, tuple[Any, dict[str, int]]] = {
    "matrix": (Matrix, {"prices": 2}),
    "balanced": (Balanced, {"weights": 1}),
    "priors": (Priors, {"weights": 1, "shares": 1}),
    "brier": (Brier, {"extra": 1}),
    "log_loss": (LogLoss, {"extra": 1}),
    "poisson": (Poisson, {"rate": 0}),
    "gamma": (Gamma, {}),
    "tweedie": (Tweedie, {"power": 0, "rate": 0, "frequency": 0}),
    "survival": (
        Survival,
        {"event": _CELL, "value": _CELL, "censored": _CELL, "times": _FLOATS, "hazards": _FLOATS},
    ),
    "absolute": (Absolute, {}),
    "quantile": (Quantile, {"q": 0}),
    "additive": (Additive, {"title": _CELL, "columns": _NAMES}),
    "regret": (Regret, {"actions": _LABELS, "columns": _NAMES}),
    "linear": (Linear, {"features": _NAMES}),
}
_IN_VERSION_2 = (Matrix, Balanced, Priors, Brier, LogLoss, Poisson, Absolute, Quantile)


def objectives_version(objectives: Iterable[Objective]) -> int:
    """The oldest version of the format that can hold some objectives."""
    return max((2 if type(each) in _IN_VERSION_2 else 3 for each in objectives), default=1)


def write_objective(objective: Objective) -> dict[str, Any]:
    """An objective's name, and all that it has settled on."""
    for name, (cls, keys) in _OBJECTIVES.items():
        if type(objective) is cls:
            contents = (getattr(objective, each) for each in _saved_fields(cls))
            written = map(_write_field, keys.values(), contents)
            return {"name": name} | dict(zip(keys, written, strict=True))
    raise TreeError(f"a tree file holds only funtree's own objectives, not {objective!r}")


def _saved_fields(cls: Any) -> list[str]:
    """Those that `==` compares, which a user's functions are not."""
    return [each.name for each in fields(cls) if each.eq]


def read_objectives(items: Any) -> list[Objective]:
    """The objectives that a file lists."""
    return list(map(_read_objective, _list(items)))


def _read_objective(record: Any) -> Objective:
    name = record.get("name") if type(record) is dict else None
    if type(name) is not str or name not in _OBJECTIVES:
        raise TreeError(f"an objective is an object whose name is one of {', '.join(_OBJECTIVES)}")
    cls, keys = _OBJECTIVES[name]
    if record.keys() != {"name", *keys}:
        raise TreeError(f"the objective {name} has the keys {', '.join(['name', *keys])}")
    contents = [_read_field(key, labels, record[key]) for key, labels in keys.items()]
    named = dict(zip(_saved_fields(cls), contents, strict=True))
    try:
        objective: Objective = cls(**named)
    except ValueError as error:
        raise TreeError(str(error)) from None
    return objective


def read_floats(items: Any) -> list[float]:
    """Floats that were written as JSON's own numbers, which hold them exactly."""
    if type(items) is not list or not {*map(type, items)} <= {int, float}:
        raise TreeError(f"expected a list of numbers, not {brief(items)}")
    return list(map(nearest, items))


def _write_field(labels: int, content: Any) -> Any:
    if labels in (_CELL, _FLOATS):
        return write_value(content) if labels == _CELL else list(content)
    if labels in (_NAMES, _LABELS):
        return None if content is None else write_values(content)
    if not labels:
        return write_exact(content)
    rows = content if labels > 1 else (((label,), number) for label, number in content)
    return [[*map(write_value, each), write_exact(number)] for each, number in rows]


def _read_field(key: str, labels: int, item: Any) -> Any:
    if labels in (_CELL, _FLOATS):
        return read_value(item) if labels == _CELL else read_floats(item)
    if labels == _LABELS:
        return read_labels(_list(item))
    if labels == _NAMES:
        return None if item is None else tuple(map(_name, _list(item)))
    if not labels:
        return _positive(read_exact(item))
    width = labels + 1
    if type(item) is not list or any(type(row) is not list or len(row) != width for row in item):
        raise TreeError(f"{key} must be lists of {width}, not {brief(item)}")
    rows = [
        ([category(read_value(each)) for each in row[:-1]], read_exact(row[-1])) for row in item
    ]
    if labels > 1:
        return tuple((tuple(pair), price) for pair, price in rows)
    return tuple((label, _positive(number)) for (label,), number in rows)


def _positive(number: Any) -> Any:
    if number <= 0:
        raise TreeError(f"expected a positive number, not {number}")
    return number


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
            return AtMost(feature, _read_threshold(record["threshold"]))
        case "one_of":
            left, right = _read_values(record["left"]), _read_values(record["right"])
            if len({*left, *right}) < len(left) + len(right):
                raise TreeError("its test repeats a category")
            return OneOf(feature, frozenset(left), frozenset(right))
        case "is_known":
            return IsKnown(feature)
    values = tuple(map(category, _read_values(record["values"])))
    return Multiway(feature_name(feature), values)


# The fields of a schema and of a feature, in the order in which they are written.
_Facts: TypeAlias = Mapping[str, Callable[[Any], Any]]
_SCHEMA_KEYS = ("target", "task", "named", "columns", "ignored", "features")
_FEATURE_KEYS = ("name", "kind", "ordered", "levels", "range", "gaps")


# Version 3 adds these facts, each with its check. One that is not known is not written.
_SCHEMA_FACTS: _Facts = {
    "weight": lambda item: _name(item),
    "exposure": lambda item: _name(item),
    "decimal_mark": lambda item: _one_of("decimal_mark", item, (".", ",")),
}
_FEATURE_FACTS: _Facts = {
    "decimals": lambda item: _one_of("decimals", item, tuple(range(16))),
    "decimal_mark": _SCHEMA_FACTS["decimal_mark"],
    "day_first": lambda item: _one_of("day_first", item, (True, False)),
    "century": lambda item: _century(item),
}


def schema_version(schema: Schema) -> int:
    """The oldest version of the format that can hold a schema."""
    known = (_known_facts(feature, _FEATURE_FACTS) for feature in schema.features)
    return 3 if _known_facts(schema, _SCHEMA_FACTS) or any(known) else 2


def write_schema(schema: Schema) -> dict[str, Any]:
    """A schema as a JSON object, with the features last."""
    features = [_write_fields(each, _FEATURE_KEYS, _FEATURE_FACTS) for each in schema.features]
    return _write_fields(schema, _SCHEMA_KEYS[:-1], _SCHEMA_FACTS) | {"features": features}


def _write_fields(source: Schema | Feature, keys: Sequence[str], facts: _Facts) -> dict[str, Any]:
    """Each field holds one value, or several."""
    parts = {key: getattr(source, key) for key in (*keys, *_known_facts(source, facts))}
    return {
        key: write_values(part) if isinstance(part, tuple | list) else write_value(part)
        for key, part in parts.items()
    }


def _known_facts(source: Schema | Feature, facts: _Facts) -> list[str]:
    return [key for key in facts if getattr(source, key) is not None]


def read_schema(record: Any) -> Schema:
    """The inverse of `write_schema`."""
    facts = _facts_in("a schema", record, _SCHEMA_KEYS, _SCHEMA_FACTS)
    return Schema(
        map(_read_feature, _list(record["features"])),
        None if record["target"] is None else _name(record["target"]),
        _one_of("task", record["task"], (None, *get_args(Task))),
        map(_name, _list(record["columns"])),
        map(_name, _list(record["ignored"])),
        _one_of("named", record["named"], (True, False)),
        **facts,
    )


def _read_feature(record: Any) -> Feature:
    facts = _facts_in("a feature", record, _FEATURE_KEYS, _FEATURE_FACTS)
    name, found = _name(record["name"]), _one_of("kind", record["kind"], tuple(EXAMPLES))
    levels = [category(read_value(item)) for item in _list(record["levels"])]
    ends = [] if record["range"] is None else list(map(_read_threshold, _list(record["range"])))
    if any(value is None or kind(value) != found for value in (*levels, *ends)):
        raise TreeError(f"the levels and range of {name!r} must be of its kind")
    if len(set(levels)) < len(levels):
        raise TreeError(f"{name!r} repeats a level")
    if record["range"] is not None and (len(ends) != 2 or sort_key(ends[0]) > sort_key(ends[1])):
        raise TreeError(f"the range of {name!r} must be its least value and its greatest")
    ordered = _one_of("ordered", record["ordered"], (True, False))
    gaps = _one_of("gaps", record["gaps"], (True, False, None))
    span = (ends[0], ends[1]) if ends else None
    return Feature(name, found, ordered, levels, span, gaps, **facts)


def _facts_in(what: str, record: Any, keys: Sequence[str], facts: _Facts) -> dict[str, Any]:
    """The optional facts in a record that has these keys too, and no other."""
    if type(record) is not dict or record.keys() - facts.keys() != set(keys):
        raise TreeError(f"{what} is an object with the keys {', '.join(sorted(keys))}")
    return {key: read(record[key]) for key, read in facts.items() if key in record}


def _century(item: Any) -> int:
    if type(item) is not int or item not in CENTURIES:
        raise TreeError("century must be a year of four digits")
    return item


def _list(items: Any) -> list[Any]:
    if type(items) is not list:
        raise TreeError(f"expected a list, not {brief(items)}")
    return items


def _name(item: Any) -> str:
    if type(name := read_value(item)) is not str:
        raise TreeError(f"a column is named by text, not by {brief(item)}")
    return name


def _one_of(key: str, item: Any, choices: tuple[Any, ...]) -> Any:
    if not any(type(item) is type(choice) and item == choice for choice in choices):
        raise TreeError(f"{key} cannot be {brief(item)}")
    return item
