"""The one way through a tree. Every other router and export must agree with this one."""

from funtree.core.nodes import Binary, Split
from funtree.core.questions import AtMost, IsKnown
from funtree.core.values import Value, is_missing, sort_key


def answer(node: Split | Binary, cell: Value) -> int | None:
    """The child that the node's question names for a cell; `None` if it names none."""
    missing = is_missing(cell)
    if isinstance(node, Split):
        value = None if missing else cell
        return node.values.index(value) if value in node.values else None
    test = node.test
    if isinstance(test, IsKnown):
        return int(missing)
    if missing:
        return None
    if isinstance(test, AtMost):
        return 0 if sort_key(cell) <= sort_key(test.threshold) else 1
    return 0 if cell in test.left else 1 if cell in test.right else None


def child_index(node: Split | Binary, cell: Value) -> int:
    """The child that a cell takes: the one named for it, or else the default."""
    index = answer(node, cell)
    return node.default if index is None else index
