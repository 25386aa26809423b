"""Each branch of a tree as a condition: the cells that its parent sends down it.

A path merges the branches on the way to a node into one condition per feature.
"""

from collections.abc import Callable, Mapping
from itertools import chain, pairwise
from typing import TypeAlias

from funtree.core.conditions import Condition, anything, unchecked
from funtree.core.nodes import Binary, Split, question_of
from funtree.core.questions import AtMost, IsKnown, Multiway, OneOf, Question
from funtree.core.tree_table import TreeTable

Path: TypeAlias = Mapping[str, Condition]  # by feature, in the order first asked


def branches(node: Split | Binary) -> list[Condition]:
    """For each child, the cells that the node sends to it."""
    return question_branches(question_of(node), node.default)


def branch_conditions(table: TreeTable) -> dict[int, Condition]:
    """For each node but the root, by position, the cells that its parent sends to it.

    A node comes after its parent.
    """
    by_parent = map(question_branches, table.tests, table.defaults.tolist())
    return dict(zip(table.heads.tolist(), chain.from_iterable(by_parent), strict=True))


def extended(path: Path, branch: Condition) -> Path:
    """A path that goes on down a branch, still with one condition per feature."""
    name = branch.feature
    return {**path, name: (path[name] if name in path else anything(name)).meet(branch)}


def path_finder(table: TreeTable, conditions: Mapping[int, Condition]) -> Callable[[int], Path]:
    """The path to any position, from `branch_conditions`. Only those asked for are worked out."""
    parents, paths = table.parents.tolist(), dict[int, Path]({0: {}})

    def path_to(position: int) -> Path:
        trail = [position]
        while trail[-1] not in paths:
            trail.append(parents[trail[-1]])
        for parent, child in pairwise(reversed(trail)):
            paths[child] = extended(paths[parent], conditions[child])
        return paths[position]

    return path_to


def question_branches(question: Question | Multiway, default: int) -> list[Condition]:
    """For each answer to a question, the cells that give it or else take it by default."""
    name = question.feature
    match question:
        case AtMost(threshold=threshold):
            return [
                unchecked(name, at_most=threshold, missing=default == 0),
                unchecked(name, above=threshold, missing=default == 1),
            ]
        case IsKnown():
            return [unchecked(name), unchecked(name, among=frozenset(), missing=True)]
        case OneOf(left=left, right=right):
            sides = [left, right]
        case Multiway(values=values):
            sides = [frozenset({value} - {None}) for value in values]
    found = [unchecked(name, among=side) for side in sides]
    own, others = sides[default], frozenset().union(*sides) - sides[default]
    found[default] = unchecked(name, among=own, excluding=others, unseen=True, missing=True)
    return found
