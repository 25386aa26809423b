"""A tree's questions as conditions: the cells that each branch takes, and all that a path asks."""

from funtree.core.conditions import Categories, Condition, unchecked
from funtree.core.nodes import Binary, Split
from funtree.core.questions import AtMost, OneOf


def branches(node: Split | Binary) -> list[Condition]:
    """For each child, the cells that the node sends to it."""
    name, default = node.feature, node.default
    match node:
        case Split(values=values):
            sides = [frozenset({value} - {None}) for value in values]
        case Binary(test=OneOf(left=left, right=right)):
            sides = [left, right]
        case Binary(test=AtMost(threshold=threshold)):
            return [
                unchecked(name, at_most=threshold, missing=default == 0),
                unchecked(name, above=threshold, missing=default == 1),
            ]
        case _:
            return [unchecked(name), unchecked(name, among=frozenset(), missing=True)]
    elsewhere = Categories().union(*sides) - sides[default]
    fallback = unchecked(name, among=sides[default], excluding=elsewhere, unseen=True, missing=True)
    return [
        fallback if i == default else unchecked(name, among=side) for i, side in enumerate(sides)
    ]
