"""Two rows that differ in one feature only, and the leaves that they reach.

The tree is laid over a copy of itself that reads its own cell for that feature and shares all the
others. Each pair of leaves that meet is then reached by two such rows.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import product

from funtree.core.values import Value
from funtree.errors import DataError
from funtree.support.budget import StepBudget
from funtree.verify.domain import Domain
from funtree.verify.excess import Excess, Pairs, Varied, Worthwhile, first_excess
from funtree.verify.filled import meeting
from funtree.verify.overlay import Diagram, Outcome, Side, Terminal
from funtree.verify.space import Atoms, Box, Row, within
from funtree.verify.terms import TermReader, greatest, least


class Twins:
    """The pairs of rows of some boxes that differ only in a feature. There must be some."""

    def __init__(self, domain: Domain, boxes: list[Box], feature: str, budget: StepBudget) -> None:
        self._domain, self._boxes, self._feature, self._budget = domain, boxes, feature, budget
        self._twin = domain.space.spare("")  # the entry for the second row's cell
        self._readers = domain.readers[0].twins(feature, self._twin)
        axis = domain.space.axes[feature]
        if not any(axis.holds_several(b[feature] | b[self._twin]) for b in self._starts(boxes)):
            limit = "where" if axis.holds_several(domain.universe[feature]) else "the scope"
            raise DataError(
                f"{limit} holds {feature!r} to one value, so there is no pair of rows to compare"
            )

    def of_constants(
        self,
        outcome: Outcome,
        worthwhile: Callable[[Diagram, Diagram, Atoms, Atoms], bool],
        choose: Callable[[Atoms, Atoms], Sequence[Atoms]],
    ) -> tuple[Row, Row] | None:
        """Two rows that reach two `worthwhile` leaves.

        `worthwhile` also sees the two rows' atoms of the feature, which `choose` may then narrow.
        """
        feature, twin, pairs = self._feature, self._twin, self._pairs(outcome)

        def of_both(a: Diagram, b: Diagram, box: Box) -> bool:
            return worthwhile(a, b, box[feature], box[twin])

        def search(boxes: list[Box]) -> tuple[Row, Row] | None:
            for *_, box in pairs(boxes, of_both):
                cells = choose(box[feature], box[twin])
                ours, theirs = (self._domain.space.row({**box, feature: cell}) for cell in cells)
                return ours, theirs
            return None

        return self._domain.plainest(search, self._boxes)

    def of_equations(self, allows: Callable[[Value, Value], bool]) -> tuple[Row, Row] | None:
        """Two rows whose cells of the feature it `allows`, of which the first is given more."""
        ours, theirs = (TermReader(self._domain, 0, reader) for reader in self._readers)
        pairs, varied = self._pairs(least, greatest), Varied(self._feature, allows)
        return first_excess([Excess(ours, theirs, pairs, self._budget, varied=varied)], self._boxes)

    def _pairs(self, outcome: Outcome, upper: Outcome | None = None) -> Pairs:
        readers, copies = self._readers, dict[Diagram, Diagram]()

        def with_copy(_: int, name: str, sides: Sequence[Side]) -> Diagram:
            node = readers[0].split(name, sides)
            copied = [(atoms, copies.get(child, child)) for atoms, child in sides]
            copies[node] = readers[1].split(name, copied)
            return node

        def pairs(
            boxes: list[Box], worthwhile: Worthwhile
        ) -> Iterator[tuple[Terminal, Terminal, Box]]:
            for start in self._starts(boxes):
                yield from meeting(tree, copy, start, readers, worthwhile, self._budget)

        tree = self._domain.diagram(outcome, upper=upper, join=with_copy)
        copy = copies.get(tree, tree)
        return pairs

    def _starts(self, boxes: list[Box]) -> Iterator[Box]:
        feature = self._feature
        for ours, theirs in product(boxes, repeat=2):
            if start := within({**ours, self._twin: theirs[feature]}, {**theirs, feature: -1}):
                yield start
