"""The one kind of value that a tree compares each feature with."""

from collections.abc import Iterable
from datetime import datetime, time
from typing import Any

from funtree.core.nodes import Binary, Split, Tree, nodes
from funtree.core.questions import AtMost, OneOf
from funtree.core.values import Value, kind_of
from funtree.errors import TreeError
from funtree.export.clock import seconds


def kind(value: Value) -> str:
    """`kind_of`, with zoned times set apart, since they cannot be compared with the others."""
    zoned = isinstance(value, datetime | time) and value.utcoffset() is not None
    return f"{'zoned ' * zoned}{kind_of(value)}"


def feature_kinds(tree: Tree) -> dict[str, str | None]:
    """Each feature's kind; `None` if the tree only asks whether it is known."""
    kinds: dict[str, str | None] = {}
    for node in nodes(tree):
        if isinstance(node, Binary | Split):
            name = node.feature
            kinds.setdefault(name, None)
            for found in map(kind, _named(node)):
                if kinds[name] not in (None, found):
                    first, second = sorted([str(kinds[name]), found])
                    raise TreeError(f"the tree tests {name!r} both as {first} and as {second}")
                kinds[name] = found
    return kinds


def in_order(values: Iterable[Value]) -> list[Value]:
    """Values of one kind, sorted, even where numpy's nanoseconds are mixed with Python's types."""
    return sorted(values, key=_key)


def _key(value: Value) -> Any:
    return seconds(value) if kind_of(value) in ("datetime", "duration") else value


def _named(node: Binary | Split) -> Iterable[Value]:
    if isinstance(node, Split):
        return (value for value in node.values if value is not None)
    if isinstance(test := node.test, AtMost):
        return (test.threshold,)
    return (*test.left, *test.right) if isinstance(test, OneOf) else ()
