"""Laws of one tree: its stats add up, and its rules give every row exactly one answer.

Each rule is a box, and whether boxes tile the space is decided in polynomial time, whatever they
are. Neighbours that make a box together are first fused, which settles the rules of a tree.
Overlap is a matter of pairs, and thousands of pairs are tried at once as the bits of an int.
Boxes that do not overlap leave a row uncovered just when their volumes, counted in atoms, fall
short of the whole. The shortfall then leads to that row, one feature at a time.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial, reduce
from itertools import accumulate, islice
from math import prod
from operator import and_, itemgetter, or_, xor
from typing import Any, final

from attrs import field, frozen
from toolz import concat, merge_with, unique

from funtree.core.model import TreeOrModel, tree_of
from funtree.core.nodes import Tree
from funtree.core.stats import combined
from funtree.core.walk import walk
from funtree.core.wording import format_row, format_stats
from funtree.errors import TreeError
from funtree.infer.rules import Rule
from funtree.support.budget import DEFAULT_BUDGET, StepBudget
from funtree.verify.space import Atoms, Box, Space, lowest, runs

INDEX_SIZE = 4096  # boxes to an index, which bounds the size of its ints


@final
@frozen
class Violation:
    """`law` does not hold, as `message` tells. `witness` is the row, address or step at fault."""

    law: str
    message: str
    witness: Any = field(hash=False)

    def __str__(self) -> str:
        return f"{self.law}: {self.message}"


def additive(tree: TreeOrModel) -> Violation | None:
    """Every parent's stats are the sum of its children's. The witness is a parent's address."""
    for address, node in walk(tree_of(tree)):
        if node.children and not _adds_up(node):
            parts = " + ".join(format_stats(child.stats) for child in node.children)
            where = f"the node at {address}" if address else "the root"
            message = f"{where} holds {format_stats(node.stats)}, but its children hold {parts}"
            return Violation("additive", message, address)
    return None


def exclusive_and_complete(
    rules: Iterable[Rule], *, budget: int = DEFAULT_BUDGET
) -> Violation | None:
    """Exactly one rule covers each possible row. The witness is a row that two cover, or none.

    After `budget` steps of search, it raises `BudgetExceeded`.
    """
    given, steps = _rules(rules), StepBudget(budget)
    # The rules' tree must accept the witness, even if the rules that tested a feature are gone.
    needs = concat(each.values() for each in unique((rule.needs for rule in given), key=id))
    # A tree's rules share their conditions, so each is measured once however deep the tree is.
    conditions = {id(each): each for rule in given for each in rule.conditions}
    space = Space(conditions.values(), needs)
    atoms = {key: space.axes[each.feature].atoms(each) for key, each in conditions.items()}

    def box(rule: Rule) -> Box:
        found = {each.feature: atoms[id(each)] for each in rule.conditions}
        return found if len(found) == len(rule.conditions) else space.box(rule.conditions)

    boxes = _fused(map(box, given), space, steps)
    if clash := _overlap(boxes, space, steps):
        shared = merge_with(partial(reduce, and_), *(boxes[place] for place in clash))
        point = {name: axis.plainest(shared.get(name, -1)) for name, axis in space.axes.items()}
        covering = (
            place
            for place, rule in enumerate(given)
            if all(atoms[id(each)] & point[each.feature] for each in rule.conditions)
        )
        pair, row = list(islice(covering, 2)), space.row(point)
        first, second = (given[place].in_full() for place in pair)
        message = f"rules {pair[0]} and {pair[1]} both cover {format_row(row)}: {first}; {second}"
    elif (hole := _uncovered(boxes, space, steps)) is not None:
        row = space.row(hole)
        message = f"no rule covers {format_row(row)}"
    else:
        return None
    return Violation("exclusive_and_complete", message, row)


def _adds_up(node: Tree) -> bool:
    try:
        return combined(child.stats.bare for child in node.children) == node.stats.bare
    except TreeError:  # the children differ in task or labels
        return False


def _rules(rules: Iterable[Rule]) -> list[Rule]:
    if isinstance(rules, TreeOrModel):
        raise TreeError("expected rules, not a tree: pass rules(tree)")
    given = list(rules)
    for rule in given:
        if not isinstance(rule, Rule):
            raise TreeError(f"expected a Rule, not {type(rule).__name__}")
    return given


def _fused(boxes: Iterable[Box], space: Space, budget: StepBudget) -> list[Box]:
    """Fewer boxes that cover each row as often. A tree's, in their order, become just one."""
    found: list[Box] = []
    for box in boxes:
        budget.spend(1 + len(box))
        if not all(box.values()):
            continue
        while found and (union := _union(found[-1], box, space)) is not None:
            box = union
            found.pop()
        found.append(box)
    return found


def _overlap(boxes: Sequence[Box], space: Space, budget: StepBudget) -> tuple[int, int] | None:
    """The places of two boxes that share a row, or `None`. No box may be empty."""
    for start in range(0, len(boxes), INDEX_SIZE):
        taking = _index(boxes[start : start + INDEX_SIZE], space, budget)
        for before, box in enumerate(boxes[start:]):
            budget.spend(len(box))
            overlapping = (1 << min(before, INDEX_SIZE)) - 1  # at first, all the earlier boxes
            for name, atoms in box.items():
                overlapping = overlapping and overlapping & taking(name, atoms)
            if overlapping:
                return start + lowest(overlapping), start + before
    return None


def _uncovered(boxes: Sequence[Box], space: Space, budget: StepBudget) -> Box | None:
    """A single atom of each feature that lies in none of some disjoint boxes, none empty."""
    sizes = {name: len(axis.cells) for name, axis in space.axes.items()}
    whole = prod(sizes.values())
    pieces = [
        (box, whole // prod(map(sizes.__getitem__, box)) * prod(map(int.bit_count, box.values())))
        for box in boxes
    ]
    if sum(volume for _, volume in pieces) == whole:
        return None
    found: dict[str, Atoms] = {}
    for name, axis in space.axes.items():
        budget.spend(len(pieces))
        whole //= sizes[name]
        spanning: defaultdict[Atoms, list[tuple[Box, int]]] = defaultdict(list)
        for piece in pieces:
            spanning[piece[0].get(name, axis.whole)].append(piece)
        # Each piece gives the same share of its volume to each atom that it spans.
        changes = [0] * (sizes[name] + 1)
        for atoms, group in spanning.items():
            share = sum(map(itemgetter(1), group)) // atoms.bit_count()
            for start, stop in runs(atoms):
                changes[start] += share
                changes[stop] -= share
        filled = accumulate(changes[:-1])
        found[name] = axis.plainest(sum(1 << i for i, part in enumerate(filled) if part < whole))
        pieces = [
            (box, volume // width if width > 1 else volume)
            for atoms, group in spanning.items()
            if atoms & found[name] and (width := atoms.bit_count())
            for box, volume in group
        ]
    return found


def _union(a: Box, b: Box, space: Space) -> Box | None:
    """The two as one box, if they are apart on one feature and alike on all the others."""
    if len(a) != len(b) or not a:
        return None
    differing = {name for name, _ in a.items() ^ b.items()}
    if len(differing) != 1:
        return None
    (name,) = differing
    if a[name] & b[name]:
        return None
    union = {**a, name: a[name] | b[name]}
    if union[name] == space.axes[name].whole:
        del union[name]
    return union


def _index(boxes: Sequence[Box], space: Space, budget: StepBudget) -> Callable[[str, Atoms], int]:
    """A function that gives the set of the boxes that take any of some atoms of a feature."""
    holders: defaultdict[str, defaultdict[Atoms, int]] = defaultdict(lambda: defaultdict(int))
    for place, box in enumerate(boxes):
        for name, atoms in box.items():
            holders[name][atoms] |= 1 << place
    everyone = (1 << len(boxes)) - 1
    by_atom: dict[str, list[int]] = {}
    for name, held in holders.items():
        changes = [0] * (len(space.axes[name].cells) + 1)
        changes[0] = everyone ^ reduce(or_, held.values())  # those that leave it unrestricted
        for atoms, places in held.items():
            for start, stop in runs(atoms):
                changes[start] ^= places
                changes[stop] ^= places
        by_atom[name] = list(accumulate(changes, xor))

    @cache
    def taking(name: str, atoms: Atoms) -> int:
        if name not in by_atom:
            return everyone
        budget.spend(atoms.bit_count())
        return reduce(or_, (reduce(or_, by_atom[name][start:stop]) for start, stop in runs(atoms)))

    return taking
