"""The least and the greatest prediction of a tree with equations, with rows that attain them.

Each term reads one cell, and neither a float sum nor clipping falls when a term rises. So a leaf
predicts most where each of its terms is greatest, and that holds to the last bit.

Fillers tie the terms together, since a filled cell follows from the others. Granting it any value
that its filler may give yields a bound. Where the bound rests on such a value, the box is divided
by the filler's leaves, and the most promising part is taken first.
"""

from collections.abc import Iterator
from heapq import heappop, heappush
from itertools import count
from math import inf
from typing import NamedTuple

from funtree.core.equations import Equation
from funtree.core.filling import unfilled
from funtree.infer.predict import predict_one
from funtree.support.budget import StepBudget
from funtree.verify.domain import Domain
from funtree.verify.filled import Step
from funtree.verify.overlay import Diagram, Terminal
from funtree.verify.space import Box, Row, within
from funtree.verify.terms import TermReader, corners, greatest, least, plainer

STEPS_PER_TERM = 30  # a prover takes about so many while the cells of one term are tried


class _Peak(NamedTuple):
    """A bound on a leaf's signed predictions. The `cells` attain it, unless one is `unsettled`."""

    height: float
    cells: Row
    unsettled: str | None = None


def linear_bounds(domain: Domain, budget: StepBudget) -> tuple[float, float]:
    """`bounds`, for a tree with equations."""
    low, high = (
        sign * max(height for height, _ in _records(domain, domain.boxes, sign, -inf, budget))
        for sign in (-1, 1)
    )
    return low, high


def linear_violation(domain: Domain, low: float, high: float, budget: StepBudget) -> Row | None:
    """`violation`, for a tree with equations."""

    def search(boxes: list[Box]) -> tuple[Row] | None:
        ends = (-1, -low), (1, high)
        rows = (row for end in ends for _, row in _records(domain, boxes, *end, budget))
        return next(((row,) for row in rows), None)

    def is_outside(row: Row) -> bool:
        return not low <= predict_one(domain.subjects[0], row) <= high

    found = domain.plainest(search, domain.boxes)
    return found and plainer(domain.space, found, is_outside)[0]


def _records(
    domain: Domain, boxes: list[Box], sign: int, record: float, budget: StepBudget
) -> Iterator[tuple[float, Row]]:
    """Rows whose predictions, times the sign, each pass the record. The last is the greatest."""
    terms = TermReader(domain, 0, domain.readers[0])

    def peak(leaf: Terminal, box: Box) -> _Peak:
        equation = terms.equation(leaf)
        budget.spend(STEPS_PER_TERM * len(equation.terms))
        return _peak(terms, equation, box, sign)

    def may_pass(node: Diagram, box: Box) -> bool:
        if max(sign * node.low, sign * node.high) <= record:
            return False
        return not isinstance(node, Terminal) or peak(node, box).height > record

    for leaf, rows in domain.reachable(
        domain.diagram(least, upper=greatest), boxes, may_pass, budget
    ):
        parts, order = [rows], count()
        pending: list[tuple[float, int, _Peak, Box]] = []
        while True:
            for part in parts:
                if (found := peak(leaf, part)).height > record:
                    heappush(pending, (-found.height, -next(order), found, part))
            if not pending:
                break
            *_, best, box = heappop(pending)
            if best.unsettled is None:
                yield (record := best.height), domain.space.row(box) | best.cells
                break
            parts = _by_fill(terms, best.unsettled, box)


def _peak(terms: TermReader, equation: Equation, box: Box, sign: int) -> _Peak:
    values, cells, unsettled = [], {}, None
    for term in equation.terms:
        name = term.feature
        axis, atoms = terms.domain.space.axes[name], terms.atoms(name, box)
        known = (cell for stretch in axis.stretches(atoms, corners(term)) for cell in stretch)
        options = [(sign * terms.value(term, cell), cell) for cell in known]
        fills = terms.fills(name, box) if atoms & axis.missing else []
        options += [(sign * terms.value(term, fill), None) for fill in fills]
        if not options:
            return _Peak(-inf, {})
        value, cells[name] = max(options, key=lambda option: option[0])
        values.append(sign * value)
        if cells[name] is None and len(fills) > 1:
            unsettled = unsettled or name
    return _Peak(sign * equation.of_terms(values), cells, unsettled)


def _by_fill(terms: TermReader, name: str, box: Box) -> list[Box]:
    """The box in parts: one for each way of filling a feature, and then where it is known."""

    def narrow(rows: Box, step: Step) -> Box | None:
        return within(rows, dict([step]))

    filler, parts = terms.reader.fillers[name], list[Box | None]()
    if lacking := narrow(box, filler.steps[0]):
        for place in range(len(filler.values)):
            parts += unfilled(lacking, [(filler, 1 << place)], narrow)
    return list(filter(None, [*parts, narrow(box, filler.known)]))
