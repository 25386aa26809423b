"""Seeing through fillers: from what a tree asks of filled cells, back to the rows as they come.

A tree's path asks that a feature's cell, once filled, lie in some set. A row meets that demand in
one of two ways. It has the cell, and the cell lies in the set. Or it lacks the cell, and its other
cells lead the filler to a leaf whose value lies in the set. Fillers read the row as it came, so
entering one only adds conditions on that row, and raises no further demand.

The walk does not care how a set of rows is held. Rules hold one as conditions and provers as a box
of atoms, and each gives its own way to `narrow` it by one step.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import reduce
from operator import attrgetter, or_
from typing import Generic, TypeAlias, TypeVar, final

from attrs import evolve, frozen

from funtree.core.branches import Path, branch_conditions
from funtree.core.conditions import Condition, unchecked
from funtree.core.model import TreeOrModel, fillers_of
from funtree.core.nodes import tree_table
from funtree.core.tree_table import TreeTable
from funtree.core.values import Value

Step = TypeVar("Step")
Other = TypeVar("Other")
Rows = TypeVar("Rows")
Narrow: TypeAlias = Callable[[Rows, Step], Rows | None]  # None if no row is left


@final
@frozen
class Filler(Generic[Step]):
    """A filler's tree by position, with the step that leads to each node.

    The step to the root is that the feature is missing, and `known` is the step past the filler.
    `gives` holds the `values` of the leaves below each node, as the bits of an int.
    """

    known: Step
    steps: Sequence[Step]
    children: Sequence[Sequence[int]]
    values: Sequence[Value]
    gives: Sequence[int]

    def map(self, change: Callable[[Step], Other]) -> "Filler[Other]":
        """The same filler, with each step written in another way."""
        steps = list(map(change, self.steps))
        return Filler(change(self.known), steps, self.children, self.values, self.gives)

    def wanted(self, takes: Callable[[Value], object]) -> int:
        """The values that pass a test, as bits."""
        return sum(1 << place for place, value in enumerate(self.values) if takes(value))


Demand: TypeAlias = tuple[Filler[Step], int]  # a filler, and those of its values that will do


def laid_out_fillers(subject: TreeOrModel) -> dict[str, Filler[Condition]]:
    """A Model's fillers, ready for the walk."""
    found = {}
    for name, tree in fillers_of(subject).items():
        branches, *shape = tree_table(tree).derived(_laid_out)
        missing = unchecked(name, among=frozenset(), missing=True)
        found[name] = Filler(unchecked(name), [missing, *branches], *shape)
    return found


def demands_of(
    path: Path, fillers: Mapping[str, Filler[Condition]]
) -> tuple[Path, list[Demand[Condition]]]:
    """What a path asks of a row's own cells, and what it leaves to the fillers."""
    wanted = {name: fillers[name].wanted(path[name].takes) for name in path if name in fillers}
    own = {name: evolve(path[name], missing=bool(values)) for name, values in wanted.items()}
    return {**path, **own}, [(fillers[name], values) for name, values in wanted.items()]


def unfilled(
    rows: Rows, demands: Sequence[Demand[Step]], narrow: Narrow[Rows, Step]
) -> Iterator[Rows]:
    """Disjoint parts of some rows, which together hold just those that meet the demands.

    In `rows`, the known cells of each filled feature must already be ones that will do, and it may
    be missing only if some value of its filler will. Rows that have their cells come first.
    """
    undecided = [(filler, wanted) for filler, wanted in demands if 0 < wanted < filler.gives[0]]
    pending: list[Iterator[tuple[Rows, list[Demand[Step]]]]] = [iter([(rows, undecided)])]
    while pending:
        for part, rest in pending[-1]:
            if rest:
                pending.append(_ways_to_meet_one(part, rest, narrow))
                break
            yield part
        else:
            pending.pop()


def _ways_to_meet_one(
    rows: Rows, demands: list[Demand[Step]], narrow: Narrow[Rows, Step]
) -> Iterator[tuple[Rows, list[Demand[Step]]]]:
    """Each part of the rows that meets one of the demands, with the demands that are left.

    Only a cell that must be missing can lead to a dead end, so such a one is taken first.
    """
    having = [narrow(rows, filler.known) for filler, _ in demands]
    place = next((place for place, part in enumerate(having) if part is None), 0)
    (filler, wanted), rest = demands[place], demands[:place] + demands[place + 1 :]
    if (part := having[place]) is not None:
        yield part, rest
    pending = [(0, rows)]
    while pending:
        position, above = pending.pop()
        given = filler.gives[position]
        if not given & wanted or (part := narrow(above, filler.steps[position])) is None:
            continue
        if given & ~wanted:
            pending += [(child, part) for child in reversed(filler.children[position])]
        else:
            yield part, rest


def _laid_out(
    table: TreeTable,
) -> tuple[list[Condition], Sequence[Sequence[int]], list[Value], list[int]]:
    predictions = table.stats.each(attrgetter("prediction"))
    places: dict[Value, int] = {}
    gives = [0] * len(table)
    for position, children in reversed(list(enumerate(table.children))):
        if children:
            gives[position] = reduce(or_, (gives[child] for child in children))
        else:
            gives[position] = 1 << places.setdefault(predictions[position], len(places))
    branches = [condition for _, condition in sorted(branch_conditions(table).items())]
    return branches, table.children, list(places), gives
