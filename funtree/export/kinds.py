"""The one kind of value that a tree compares each feature with."""

from collections import defaultdict
from collections.abc import Iterable
from reprlib import repr as brief

from toolz import groupby

from funtree.core.nodes import Binary, Leaf, Split, Tree, nodes
from funtree.core.questions import AtMost, OneOf
from funtree.core.values import Value
from funtree.data.columns import kind
from funtree.errors import TreeError


def feature_kinds(tree: Tree) -> dict[str, str | None]:
    """Each feature's kind; `None` if the tree only asks whether it is known."""
    samples: defaultdict[str, dict[tuple[type, bool], Value]] = defaultdict(dict)
    for node in nodes(tree):
        if not isinstance(node, Leaf):
            found = samples[node.feature]
            for value in _named(node):
                found[type(value), getattr(value, "tzinfo", None) is None] = value
    return {name: _only_kind(name, found.values()) for name, found in samples.items()}


def blank_categories(tree: Tree) -> dict[str, list[str]]:
    """By feature, the categories that are white space alone. Any other blank cell is missing."""
    blanks = {
        (node.feature, value)
        for node in nodes(tree)
        if not isinstance(node, Leaf)
        for value in _named(node)
        if isinstance(value, str) and not value.strip()
    }
    return {
        name: [value for _, value in found] for name, found in groupby(0, sorted(blanks)).items()
    }


def _only_kind(name: str, values: Iterable[Value]) -> str | None:
    kinds = sorted({str(kind(value)) for value in values})
    if len(kinds) > 1:
        raise TreeError(f"the tree tests {brief(name)} both as {kinds[0]} and as {kinds[1]}")
    return kinds[0] if kinds else None


def _named(node: Binary | Split) -> Iterable[Value]:
    if isinstance(node, Split):
        return (value for value in node.values if value is not None)
    if isinstance(test := node.test, AtMost):
        return (test.threshold,)
    return (*test.left, *test.right) if isinstance(test, OneOf) else ()
