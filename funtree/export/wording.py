"""What a node says, in the words that every readable export shares with rules.

A branch is worded by what its question names. That the default branch also takes missing and
unseen cells is a separate fact, which `strays` words.
"""

from collections.abc import Collection

from funtree.core.conditions import Condition, briefly
from funtree.core.model import TreeOrModel, fillers_of
from funtree.core.nodes import Binary, Split
from funtree.core.questions import AtMost, IsKnown, OneOf
from funtree.core.stats import Stats
from funtree.core.values import Value, canonical
from funtree.core.wording import ROOM, listing, spell
from funtree.objectives.plain import objective_of


def answers(node: Split | Binary, room: int | None = None) -> tuple[str, ...]:
    """For each branch, what the node's feature holds on it."""
    match node:
        case Split(values=values):
            return tuple("missing" if v is None else _among([v], room) for v in values)
        case Binary(test=OneOf(left=left, right=right)):
            return _among(left, room), _among(right, room)
        case Binary(test=AtMost(threshold=threshold)):
            limit = spell(canonical(threshold))
            return f"≤ {limit}", f"> {limit}"
    return "known", "missing"


def _among(values: Collection[Value], room: int | None) -> str:
    """The sign keeps a category such as "yes" from being read as the answer to a question."""
    return "= " * (len(values) == 1) + listing(values, room)


def conditions(node: Split | Binary, room: int | None = None) -> tuple[str, ...]:
    """A phrase for each branch that can stand alone."""
    name = node.feature
    match node:
        case Split(values=values):
            sides = [Condition(name, among={v} - {None}, missing=v is None) for v in values]
        case Binary(test=OneOf(left=left, right=right)):
            sides = [Condition(name, among=left), Condition(name, among=right)]
        case Binary(test=AtMost(threshold=threshold)):
            limit = canonical(threshold)
            sides = [Condition(name, at_most=limit), Condition(name, above=limit)]
        case _:
            sides = [Condition(name), Condition(name, among=(), missing=True)]
    return tuple(briefly(side, room=room) for side in sides)


def strays(node: Split | Binary) -> str:
    """The cells that take the default branch without being named by it; empty if none do."""
    match node:
        case Binary(test=AtMost()):
            return "missing"
        case Binary(test=IsKnown()):
            return ""
        case Binary(test=OneOf(left=left, right=right)):
            named = {*left, *right}
        case Split(values=values):
            named = set(values)
    closed = sum(isinstance(value, bool) for value in named) == 2  # no third truth value exists
    return " or ".join(["missing"] * (None not in named) + ["unseen"] * (not closed))


def filling(subject: TreeOrModel) -> list[str]:
    """A line on the features whose gaps take no default branch, if a Model fills any in."""
    names = listing(fillers_of(subject), ROOM) if fillers_of(subject) else ""
    return [f"gaps are first filled in for {names}"] if names else []


def measure(stats: Stats) -> str:
    """What the number that a node predicts is called."""
    return "mean" if stats.verdict is None else objective_of(stats).prediction_title
