"""What an export must know of each feature: its one kind of value, and its blank categories."""

from collections.abc import Iterable, Mapping

from funtree.core.nodes import Binary, Leaf, Split, Tree, nodes
from funtree.core.questions import AtMost, OneOf
from funtree.core.values import Value
from funtree.data.columns import kind
from funtree.data.needs import Need, needs
from funtree.errors import TreeError


def features(tree: Tree) -> Mapping[str, Need]:
    """The tree's needs. Those sample values by type, which misses a zone on only some of them."""
    found = needs(tree)
    timed = {name: need.kind for name, need in found.items() if "time" in (need.kind or "")}
    for node in nodes(tree) if timed else ():
        if not isinstance(node, Leaf) and (wanted := timed.get(node.feature)):
            for other in set(map(kind, _named(node))) - {wanted, None}:
                both = " and as ".join(sorted([wanted, str(other)]))
                raise TreeError(f"the tree tests {node.feature!r} as {both}")
    return found


def blanks(need: Need) -> list[str]:
    """The categories that are white space alone. Any other blank cell is missing."""
    return sorted(word for word in need.categories if isinstance(word, str) and not word.strip())


def _named(node: Binary | Split) -> Iterable[Value]:
    if isinstance(node, Split):
        return node.values
    if isinstance(test := node.test, AtMost):
        return (test.threshold,)
    return (*test.left, *test.right) if isinstance(test, OneOf) else ()
