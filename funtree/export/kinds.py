"""The one kind of value that a tree compares each feature with."""

from collections.abc import Iterable
from typing import Any

from toolz import groupby

from funtree.core.nodes import Binary, Split, Tree, nodes
from funtree.core.questions import AtMost, OneOf
from funtree.core.values import Value, kind_of
from funtree.data.columns import kind
from funtree.errors import TreeError
from funtree.export.clock import seconds


def feature_kinds(tree: Tree) -> dict[str, str | None]:
    """Each feature's kind; `None` if the tree only asks whether it is known."""
    kinds: dict[str, str | None] = {}
    for node in nodes(tree):
        if isinstance(node, Binary | Split):
            name = node.feature
            kinds.setdefault(name, None)
            for found in map(kind, _named(node)):
                if kinds[name] not in (None, found):
                    first, second = sorted(map(str, [kinds[name], found]))
                    raise TreeError(f"the tree tests {name!r} both as {first} and as {second}")
                kinds[name] = found
    return kinds


def blank_categories(tree: Tree) -> dict[str, list[str]]:
    """By feature, the categories that are white space alone. Any other blank cell is missing."""
    blanks = {
        (node.feature, value)
        for node in nodes(tree)
        if isinstance(node, Binary | Split)
        for value in _named(node)
        if isinstance(value, str) and not value.strip()
    }
    return {
        name: [value for _, value in found] for name, found in groupby(0, sorted(blanks)).items()
    }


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
