"""Proofs through fillers. What a tree sees of a filled feature gets its own entry in the box.

The overlay runs on those entries as if they were cells, so it takes no longer than it does without
fillers. It may thus reach leaves that no row does. Each leaf that matters to the claim is therefore
traced back through the fillers to rows as they come, and is passed over if there are none.

Two readers may see one known cell alike and fill it differently: two Models can, and so can two
rows that differ in a cell that its filler reads. They `fork` on whether the cell is known.
"""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from functools import reduce
from operator import or_
from typing import TypeAlias, final

from attrs import evolve, field, frozen

from funtree.core.filling import Filler, unfilled
from funtree.support.budget import StepBudget
from funtree.verify.overlay import Decision, Diagram, Side, Terminal, balanced, overlay
from funtree.verify.space import Atoms, Box

Step: TypeAlias = tuple[str, Atoms]  # an entry of the box, and the atoms that it keeps


@final
@frozen
class Reader:
    """How one tree reads one row from a box.

    `fillers` give atoms for their values, and `entries` names the entry that holds what the tree
    sees of each of their features. `moved` names the entries that stand in for the row's own cells.
    """

    fillers: Mapping[str, Filler[Step]]
    entries: Mapping[str, str]
    forks: Container[str] = ()
    moved: Mapping[str, str] = field(factory=dict)

    def split(self, name: str, sides: Sequence[Side]) -> Diagram:
        """The tree's question about a feature, as decisions on the entries of a box."""
        own = self.moved.get(name, name)
        seen = balanced(self.entries.get(name, own), sides)
        if name not in self.forks or name not in self.fillers:
            return seen
        _, known = self.fillers[name].known
        return Decision(seen.low, seen.high, seen.size, own, known, balanced(own, sides), seen)

    def twins(self, feature: str, twin: str) -> tuple["Reader", "Reader"]:
        """The readers of two rows. The second has `twin` for its cell of the feature."""

        def moved(step: Step) -> Step:
            return (twin, step[1]) if step[0] == feature else step

        fillers = {name: filler.map(moved) for name, filler in self.fillers.items()}
        forks = {name for name, filler in fillers.items() if filler != self.fillers[name]}
        entries = {name: entry + "'" * (name in forks) for name, entry in self.entries.items()}
        return evolve(self, forks=forks), Reader(fillers, entries, forks, {feature: twin})


def by_entry(readers: Iterable[Reader]) -> dict[str, Filler[Step]]:
    """The fillers of some readers. Those that share an entry are one."""
    return {each.entries[name]: each.fillers[name] for each in readers for name in each.fillers}


def as_seen(box: Box, fillers: Mapping[str, Filler[Step]]) -> Box:
    """The box with the fillers' entries, each of which holds all that a tree might see there."""
    seen = {}
    for entry, filler in fillers.items():
        (name, known), (_, missing) = filler.known, filler.steps[0]
        seen[entry] = box[name] & known | (reduce(or_, filler.values) if box[name] & missing else 0)
    return {**box, **seen}


def meeting(
    a: Diagram,
    b: Diagram,
    box: Box,
    readers: Iterable[Reader],
    worthwhile: Callable[[Diagram, Diagram, Box], bool],
    budget: StepBudget,
) -> Iterator[tuple[Terminal, Terminal, Box]]:
    """`overlay`, on rows as they come. Two leaves recur for as long as they are `worthwhile`."""
    fillers = by_entry(readers)
    for x, y, seen in overlay(a, b, as_seen(box, fillers), worthwhile, budget):
        found = _as_they_come(x, y, seen, fillers, worthwhile, budget) if fillers else [seen]
        yield from ((x, y, rows) for rows in found)


def _as_they_come(
    x: Terminal,
    y: Terminal,
    seen: Box,
    fillers: Mapping[str, Filler[Step]],
    worthwhile: Callable[[Diagram, Diagram, Box], bool],
    budget: StepBudget,
) -> Iterator[Box]:
    def narrow(box: Box, step: Step) -> Box | None:
        budget.spend(1)
        name, atoms = step
        part = {**box, name: box[name] & atoms}
        return part if part[name] and worthwhile(x, y, part) else None

    rows, demands = dict(seen), []
    for entry, filler in fillers.items():
        (name, known), (_, missing) = filler.known, filler.steps[0]
        wanted = filler.wanted(seen[entry].__and__)
        rows[name] &= seen[entry] & known | (missing if wanted else 0)
        demands.append((filler, wanted))
    start: Box = rows
    if all(start.values()) and worthwhile(x, y, start):
        yield from (part for part in unfilled(start, demands, narrow) if worthwhile(x, y, part))
