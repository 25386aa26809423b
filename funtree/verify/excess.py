"""Whether one linear leaf can predict more than another, for rows that share their cells.

That is hard in general: between two clipped sums of categories' amounts lies a subset sum. So the
search has three outcomes. It gives rows only after predicting them, and gives none only on a bound
that allows for rounding. A claim that it cannot settle in a few hundred divisions is refused.

The bound takes each feature alone. Both terms are linear on a piece of its cells, so they and their
difference are greatest at an end of some piece. Dividing the pieces tightens the bound.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from heapq import heappop, heappush
from itertools import count, pairwise, product
from math import inf
from operator import attrgetter
from sys import float_info
from typing import NamedTuple, TypeAlias

from toolz import concat, unique

from funtree.core.equations import Equation, Term
from funtree.core.values import Value
from funtree.errors import TreeError
from funtree.infer.predict import predict_one
from funtree.support.budget import StepBudget
from funtree.verify.extremes import STEPS_PER_TERM
from funtree.verify.overlay import Diagram, Terminal
from funtree.verify.space import Atoms, Box, Row
from funtree.verify.terms import TermReader, corners, plainer

_DIVISIONS = 400  # of the rows of two leaves, before those are left undecided
_UNDECIDED = 8  # pairs of leaves, before the search for a witness is given up


class Varied(NamedTuple):
    """The one feature in which the two rows differ, and which pairs of its cells count."""

    feature: str
    allows: Callable[[Value, Value], bool]


class _Choice(NamedTuple):
    """One feature's cell in each row, and its term in each equation."""

    ours: Value
    theirs: Value
    our_term: float
    their_term: float

    @property
    def lead(self) -> float:
        return self.our_term - self.their_term


_Piece: TypeAlias = tuple[_Choice, ...]  # one choice, or two and every cell between them
_Pieces: TypeAlias = Mapping[str, Sequence[_Piece]]  # by feature
_Terms: TypeAlias = tuple[Term | None, Term | None]  # of one feature, in each equation
Worthwhile: TypeAlias = Callable[[Diagram, Diagram, Box], bool]
Pairs: TypeAlias = Callable[[list[Box], Worthwhile], Iterable[tuple[Terminal, Terminal, Box]]]

# The corners that are tried for a witness: each feature's choice is the greatest by one of these.
_PROBES: list[Callable[[_Choice], float]] = [
    attrgetter("lead"),
    attrgetter("our_term"),
    lambda choice: -choice.their_term,
]


class Excess:
    """The search for two rows, of which ours gets more than theirs by over the tolerance.

    Unless a feature is `varied`, they are one row, and the readers are those of two trees.
    `pairs` gives the leaves that they reach together. `undecided` counts those that were left open.
    """

    def __init__(
        self,
        ours: TermReader,
        theirs: TermReader,
        pairs: Pairs,
        budget: StepBudget,
        *,
        tolerance: float = 0,
        varied: Varied | None = None,
    ) -> None:
        self._ours, self._theirs, self._domain = ours, theirs, ours.domain
        self._budget, self._tolerance, self._varied = budget, tolerance, varied
        self._pairs, self.undecided = pairs, 0
        self._last: tuple[Row, Row] | None = None

    def rows(self, boxes: list[Box]) -> tuple[Row, Row] | None:
        """Two such rows from some boxes, if any are found."""

        def search(boxes: list[Box]) -> tuple[Row, Row] | None:
            for a, b, box in self._pairs(boxes, self._is_possible):
                if self.undecided >= _UNDECIDED:
                    break
                if found := self._witness(a, b, box):
                    self._last = found
                    return found
            return None

        if found := self._domain.plainest(search, boxes) or self._last:
            ours, theirs = plainer(self._domain.space, found, self._is_witness)
            return ours, theirs
        return None

    def _is_possible(self, a: Diagram, b: Diagram, box: Box) -> bool:
        """False only if no rows of the box will do, where ours reaches `a` and theirs `b`."""
        if not a.high - b.low > self._tolerance:
            return False
        if not (isinstance(a, Terminal) and isinstance(b, Terminal)):
            return True
        x, y = self._ours.equation(a), self._theirs.equation(b)
        return self._ceiling(x, y, self._pieces(x, y, box)) > self._tolerance

    def _is_witness(self, ours: Row, theirs: Row) -> bool:
        varied = self._varied
        if varied and not varied.allows(ours[varied.feature], theirs[varied.feature]):
            return False
        a, b = (self._domain.subjects[each.side] for each in (self._ours, self._theirs))
        return bool(predict_one(a, ours) - predict_one(b, theirs) > self._tolerance)

    def _witness(self, a: Terminal, b: Terminal, box: Box) -> tuple[Row, Row] | None:
        """Branch and bound, among the rows of two leaves."""
        x, y = self._ours.equation(a), self._theirs.equation(b)
        row, order, parts = self._domain.space.row(box), count(), [self._pieces(x, y, box)]
        pending: list[tuple[float, int, _Pieces]] = []
        for _ in range(_DIVISIONS):
            for part in parts:
                if (ceiling := self._ceiling(x, y, part)) > self._tolerance:
                    heappush(pending, (-ceiling, -next(order), part))
            if not pending:
                return None
            *_, pieces = heappop(pending)
            for key in _PROBES:
                chosen = {name: max(concat(each), key=key) for name, each in pieces.items()}
                ours = row | {name: choice.ours for name, choice in chosen.items()}
                theirs = row | {name: choice.theirs for name, choice in chosen.items()}
                if self._is_witness(ours, theirs):
                    return ours, theirs
            if not (parts := self._halves(x, y, pieces)):
                break  # the bound rests on values that the fillers may not give together
        self.undecided += 1
        return None

    def _ceiling(self, x: Equation, y: Equation, pieces: _Pieces) -> float:
        """No less than the most by which one equation exceeds the other."""
        self._budget.spend(STEPS_PER_TERM * len(pieces))
        ends = {name: list(concat(each)) for name, each in pieces.items()}
        if not all(ends.values()):
            return -inf
        leads = [max(choice.lead for choice in each) for each in ends.values()]
        if x == y and all(lead <= 0 for lead in leads):  # the two sums are rounded in step
            return 0
        top = x.of_terms(max(each.our_term for each in ends[name]) for name in x.features)
        bottom = y.of_terms(min(each.their_term for each in ends[name]) for name in y.features)
        unclipped = x.intercept - y.intercept + sum(leads) + _rounding(x, y)
        return min(top - bottom, max(unclipped, x.low - bottom, top - y.high))

    def _pieces(self, x: Equation, y: Equation, box: Box) -> _Pieces:
        varied = [self._varied.feature] if self._varied else []
        names = unique([*varied, *x.features, *y.features])
        return {name: list(self._pieces_of(name, _terms(x, y, name), box)) for name in names}

    def _pieces_of(self, name: str, terms: _Terms, box: Box) -> Iterator[_Piece]:
        axis, bends = self._domain.space.axes[name], corners(*terms)
        ours, theirs = (each.atoms(name, box) for each in (self._ours, self._theirs))

        def cells(atoms: Atoms) -> list[Value]:
            return [*concat(axis.stretches(atoms, bends)), *[None] * bool(atoms & axis.missing)]

        if self._varied and name == self._varied.feature:
            allows = self._varied.allows
            pairs = (pair for pair in product(cells(ours), cells(theirs)) if allows(*pair))
            choices = concat(self._choices(name, terms, *pair, box) for pair in pairs)
            yield from zip(unique(choices, key=attrgetter("our_term", "their_term")))
            # Any other two cells do no better than these, or than two that are all but equal.
            shared = ours & theirs & axis.known if bends else 0
        else:
            shared = ours & theirs
        for stretch in axis.stretches(shared, bends):
            ends = [self._known(terms, cell) for cell in stretch]
            yield from pairwise(ends) if bends and ends[1:] else zip(ends[:1])
        if shared & axis.missing:
            yield from zip(self._choices(name, terms, None, None, box))

    def _known(self, terms: _Terms, cell: Value) -> _Choice:
        ours, theirs = terms
        return _Choice(cell, cell, self._ours.value(ours, cell), self._theirs.value(theirs, cell))

    def _choices(
        self, name: str, terms: _Terms, ours: Value, theirs: Value, box: Box
    ) -> list[_Choice]:
        """Two cells with the terms that they may have. Only a filled cell may have several."""

        def values(reader: TermReader, term: Term | None, cell: Value) -> list[float]:
            seen = reader.fills(name, box) if cell is None else [cell]
            return [reader.value(term, each) for each in seen]

        highs, lows = values(self._ours, terms[0], ours), values(self._theirs, terms[1], theirs)
        if ours is theirs is None and self._fill_alike(name):
            return [_Choice(None, None, *pair) for pair in zip(highs, lows, strict=True)]
        return [_Choice(ours, theirs, max(highs), min(lows))] if highs and lows else []

    def _fill_alike(self, name: str) -> bool:
        """Whether both rows are given the same cell where they lack one."""
        ours, theirs = (
            (each.reader.entries.get(name), self._domain.fillers[each.side].get(name))
            for each in (self._ours, self._theirs)
        )
        return ours == theirs

    def _halves(self, x: Equation, y: Equation, pieces: _Pieces) -> list[_Pieces]:
        """The pieces divided on the feature whose terms vary most; nothing if none varies."""
        name = max(pieces, key=lambda each: _spread(pieces[each]), default=None)
        if name is None or not _spread(own := pieces[name]):
            return []
        if own[1:]:
            own = sorted(own, key=lambda piece: piece[0].our_term + piece[0].their_term)
            halves = [own[: len(own) // 2], own[len(own) // 2 :]]
        else:
            ((low, high),) = own
            middle = self._known(_terms(x, y, name), low.ours / 2 + high.ours / 2)
            is_between = low.ours < middle.ours < high.ours
            halves = [[(low, middle)], [(middle, high)]] if is_between else [[(low,)], [(high,)]]
        return [{**pieces, name: half} for half in halves]


def first_excess(searches: Sequence[Excess], boxes: list[Box]) -> tuple[Row, Row] | None:
    """The rows that some search finds, or `None` if all prove that there are none."""
    found = next(filter(None, (each.rows(boxes) for each in searches)), None)
    if found is None and any(each.undecided for each in searches):
        raise TreeError(
            "this claim about linear leaves cannot be decided exactly: no row was found to break "
            "it, but the equations come too close for a proof, or turn on cells that are filled in"
        )
    return found


def _terms(x: Equation, y: Equation, name: str) -> _Terms:
    ours, theirs = (next((t for t in each.terms if t.feature == name), None) for each in (x, y))
    return ours, theirs


def _spread(pieces: Sequence[_Piece]) -> float:
    _, _, ours, theirs = zip(*concat(pieces), strict=True)
    return float(max(ours) - min(ours) + max(theirs) - min(theirs))


def _rounding(*equations: Equation) -> float:
    """More than all that rounding can add to the difference of two sums."""
    sizes = [abs(each.intercept) for each in equations]
    sizes += (max(map(abs, term.extremes)) for each in equations for term in each.terms)
    return 4 * len(sizes) * float_info.epsilon * sum(sizes) + float_info.min
