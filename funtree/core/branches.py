"""A tree's questions as conditions: the cells that each branch takes, and all that a path asks."""

from collections.abc import Mapping
from itertools import chain
from typing import TypeAlias

from funtree.core.conditions import Categories, Condition, anything, unchecked
from funtree.core.nodes import Binary, Split, question_of
from funtree.core.questions import AtMost, IsKnown, Multiway, OneOf, Question
from funtree.core.tree_table import TreeTable

Path: TypeAlias = Mapping[str, Condition]  # by feature, in the order first asked


def branches(node: Split | Binary) -> list[Condition]:
    """For each child, the cells that the node sends to it."""
    return _branches(question_of(node), node.default)


def branch_conditions(table: TreeTable) -> dict[int, Condition]:
    """For each node but the root, by position, the cells that its parent sends to it.

    A node comes after its parent.
    """
    by_parent = map(_branches, table.tests, table.defaults.tolist())
    return dict(zip(table.heads.tolist(), chain.from_iterable(by_parent), strict=True))


def extended(path: Path, branch: Condition) -> Path:
    """A path that goes on down a branch, still with one condition per feature."""
    name = branch.feature
    return {**path, name: (path[name] if name in path else anything(name)).meet(branch)}


def _branches(question: Question | Multiway, default: int) -> list[Condition]:
    name = question.feature
    match question:
        case AtMost(threshold=threshold):
            return [
                unchecked(name, at_most=threshold, missing=default == 0),
                unchecked(name, above=threshold, missing=default == 1),
            ]
        case IsKnown():
            return [unchecked(name), unchecked(name, among=Categories(), missing=True)]
        case OneOf(left=left, right=right):
            sides = [left, right]
        case Multiway(values=values):
            sides = [Categories({value} - {None}) for value in values]
    found = [unchecked(name, among=side) for side in sides]
    own, others = sides[default], Categories().union(*sides) - sides[default]
    found[default] = unchecked(name, among=own, excluding=others, unseen=True, missing=True)
    return found
