"""Claims about what one tree predicts: throughout a region, or as one feature changes.

The first kind looks at the leaves that the region reaches. For the second, the tree is laid over a
copy of itself that reads its own cell for that feature and shares all the others. Each pair of
leaves that meet is then reached by two rows that differ in that feature only.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import product
from math import inf
from typing import Any

from toolz import identity

from funtree.core.conditions import Condition, anything
from funtree.core.model import TreeOrModel, schema_of, tree_of
from funtree.core.nodes import Tree
from funtree.core.schema import Feature
from funtree.core.stats import Stats
from funtree.core.values import Value, category, kind, kind_of
from funtree.core.wording import format_value
from funtree.data.rows import cell_for
from funtree.errors import DataError, TreeError
from funtree.infer.selectors import Scope, Where
from funtree.stage import stage
from funtree.support.budget import DEFAULT_BUDGET, StepBudget
from funtree.verify.domain import Domain, narrowed
from funtree.verify.features import features_of, find_feature, is_closed, resolved
from funtree.verify.filled import meeting
from funtree.verify.overlay import (
    Diagram,
    Outcome,
    Side,
    any_true,
    may_differ,
    prediction_number,
)
from funtree.verify.space import Atoms, Box, Row, highest, lowest, within


@stage
def violation(
    tree: TreeOrModel,
    /,
    *,
    where: Where | None = None,
    predicts: Any,
    label: Value = None,
    scope: Scope = "all",
    budget: int = DEFAULT_BUDGET,
) -> Row | None:
    """A row of `where` that is not predicted as claimed, or `None` if every row is.

    For classes, `predicts` is a label, or several of which any will do. For regression it is a
    number or a closed range `(low, high)`, and with `label` it is that label's probability.
    The witness has no missing cell, if such a one exists.

    Like every prover, it covers all the rows that `predict` answers, and `where` describes a row
    before any filling. `scope="seen"` keeps to the categories and missing cells of a Model's
    table.
    """
    accepts, steps = acceptance(tree_of(tree), predicts, label), StepBudget(budget)
    domain = Domain([tree], where, scope)
    is_wrong = domain.diagram(lambda stats: not accepts(stats))

    def search(boxes: list[Box]) -> tuple[Row] | None:
        wrong = domain.reachable(is_wrong, boxes, any_true, steps)
        return next(((domain.space.row(box),) for _, box in wrong), None)

    found = domain.plainest(search, domain.boxes)
    return found and found[0]


@stage
def bounds(
    tree: TreeOrModel,
    /,
    *,
    where: Where | None = None,
    label: Value = None,
    scope: Scope = "all",
    budget: int = DEFAULT_BUDGET,
) -> tuple[float, float]:
    """The least and the greatest prediction for any row of `where`. Some row attains each.

    For classes they bound the probability of `label`, by default the second of two.
    """
    amount, steps, domain = amount_of(tree, label), StepBudget(budget), Domain([tree], where, scope)
    low, high = inf, -inf

    def may_widen(node: Diagram, _: Box) -> bool:
        return node.low < low or node.high > high

    for leaf, _ in domain.reachable(domain.diagram(amount), domain.boxes, may_widen, steps):
        low, high = min(low, leaf.low), max(high, leaf.high)
    return low, high


@stage
def dependence(
    tree: TreeOrModel,
    /,
    *,
    feature: str,
    where: Where | None = None,
    scope: Scope = "all",
    budget: int = DEFAULT_BUDGET,
) -> tuple[Row, Row] | None:
    """Two rows of `where` that differ only in `feature` and are predicted differently, or `None`.

    `None` proves that the prediction never turns on that cell, whether known or missing, nor does
    it through a filler. It does not speak of probabilities, or of other columns that stand in for
    this one. It is an error if no two rows of `where` differ only in `feature`.
    """
    steps, name = StepBudget(budget), find_feature(feature, features_of(tree)).name
    domain = Domain([tree], where, scope, extra=[anything(name)])
    outcome = prediction_number(*domain.trees)
    return _two_rows(domain, domain.boxes, name, outcome, may_differ, lambda *both: both, steps)


@stage
def monotonicity_violation(
    tree: TreeOrModel,
    *,
    feature: str,
    increasing: bool = True,
    label: Value = None,
    decision: bool = False,
    order: Sequence[Value] | None = None,
    missing: bool | None = None,
    where: Where | None = None,
    scope: Scope = "all",
    budget: int = DEFAULT_BUDGET,
) -> tuple[Row, Row] | None:
    """Two rows of `where` that differ only in `feature`, the lower first, and break the trend.

    For classes the trend is that of the probability of `label`, by default the second of two.
    With `decision=True` it is that of predicting the label: once given, it is not taken away.

    `order` lists the categories from low to high, and only those are compared. It defaults to the
    order that a Model's table declared.

    A missing cell is neither low nor high, so `feature` is known in both rows, and nothing is
    proved about where its missing cells go. The other cells may be missing, in both rows the same
    ones, as far as the `scope` allows. With `missing=True` any of them may be, whatever the scope;
    with `False`, the proof covers complete rows only. Having no pair to compare is an error.
    """
    amount, sign = amount_of(tree, label, decision=decision), 1 if increasing else -1
    steps, known = StepBudget(budget), find_feature(feature, features_of(tree))
    name = known.name
    levels = _declared(schema_of(tree).get(name, known)) if order is None else _given(known, order)
    scale = Condition(name, among=levels)
    domain = Domain([tree], where, scope, missing=bool(missing), extra=[scale])
    axes = domain.space.axes
    atoms = [axes[name].atom(level) for level in levels or ()]
    # A set of atoms as a set of ranks. Without levels, the atoms are already in order.
    ranks: Callable[[Atoms], int] = identity
    if levels:
        ranks = cache(lambda some: sum(1 << i for i, atom in enumerate(atoms) if atom & some))

    def may_fall(a: Diagram, b: Diagram, ours: Atoms, theirs: Atoms) -> bool:
        return a.high > b.low and lowest(ranks(ours)) < highest(ranks(theirs))

    def in_order(ours: Atoms, theirs: Atoms) -> list[Atoms]:
        low = lowest(ranks(ours))
        high = low + 1 + lowest(ranks(theirs) >> (low + 1))
        return [atoms[rank] if levels else 1 << rank for rank in (low, high)]

    complete = {} if missing or missing is None else {n: axis.known for n, axis in axes.items()}
    boxes = narrowed(domain.boxes, complete | domain.space.box([scale]))
    if not boxes:
        raise DataError("every row of this region has a missing cell, so none would be compared")
    return _two_rows(domain, boxes, name, lambda s: sign * amount(s), may_fall, in_order, steps)


def label_of(tree: TreeOrModel, label: Value) -> Value:
    """The label to follow, by default the second of two; `None` for a regression tree."""
    root = tree_of(tree).stats
    if root.task != "classification":
        if label is not None:
            raise ValueError("label is for classes, and this is a regression tree")
        return None
    labels = root.labels
    return labels[-1] if label is None and len(labels) <= 2 else _label(label, labels)


def amount_of(tree: TreeOrModel, label: Value, *, decision: bool = False) -> Outcome:
    """The float that `predict` gives, or for classes the one that `proba` gives for a label.

    With `decision`, it is 1 where the label is predicted and 0 elsewhere.
    """
    root, label = tree_of(tree).stats, label_of(tree, label)
    if root.task != "classification":
        if decision:
            raise ValueError("decision is for classes, and this is a regression tree")
        return lambda stats: stats.prediction
    place = root.labels.index(label)

    def amount(stats: Any) -> float:
        return float(stats.prediction == label if decision else stats.shares[place])

    return amount


def acceptance(tree: Tree, wanted: Any, label: Value = None) -> Callable[[Stats], bool]:
    """Whether a leaf predicts as wanted: one of some labels, or an amount within a range."""
    several = isinstance(wanted, tuple | list | set | frozenset)
    if tree.stats.task == "classification" and label is None:
        labels = {_label(each, tree.stats.labels) for each in (wanted if several else [wanted])}
        return lambda stats: stats.prediction in labels
    amount = amount_of(tree, label)
    ends = list(map(category, wanted if isinstance(wanted, tuple | list) else [wanted] * 2))
    if len(ends) != 2 or set(map(kind, ends)) != {"number"} or not ends[0] <= ends[1]:
        raise ValueError(f"expected a number, or a range as (low, high), not {wanted!r}")
    low, high = ends
    return lambda stats: low <= amount(stats) <= high


def _label(label: Value, labels: tuple[Value, ...]) -> Value:
    """The label itself, provided that the tree has it."""
    label = category(label)
    if kind_of(label) != kind_of(labels[0]) or label not in labels:
        raise DataError(
            f"label must be one of {', '.join(map(format_value, labels))}, not {label!r}"
        )
    return label


def _two_rows(
    domain: Domain,
    boxes: list[Box],
    feature: str,
    outcome: Outcome,
    worthwhile: Callable[[Diagram, Diagram, Atoms, Atoms], bool],
    choose: Callable[[Atoms, Atoms], Sequence[Atoms]],
    budget: StepBudget,
) -> tuple[Row, Row] | None:
    """Two rows that differ only in the feature, and reach two `worthwhile` leaves.

    `worthwhile` also sees the two rows' atoms of the feature, which `choose` may then narrow.
    """
    twin, axis = domain.space.spare(""), domain.space.axes[feature]  # the second row's cell
    readers = domain.readers[0].twins(feature, twin)
    copies: dict[Diagram, Diagram] = {}

    def starts(boxes: list[Box]) -> Iterator[Box]:
        for ours, theirs in product(boxes, repeat=2):
            if start := within({**ours, twin: theirs[feature]}, {**theirs, feature: -1}):
                yield start

    def with_copy(_: int, name: str, sides: Sequence[Side]) -> Diagram:
        node = readers[0].split(name, sides)
        copied = [(atoms, copies.get(child, child)) for atoms, child in sides]
        copies[node] = readers[1].split(name, copied)
        return node

    def of_both(a: Diagram, b: Diagram, box: Box) -> bool:
        return worthwhile(a, b, box[feature], box[twin])

    def search(boxes: list[Box]) -> tuple[Row, Row] | None:
        for start in starts(boxes):
            for *_, box in meeting(tree, copies.get(tree, tree), start, readers, of_both, budget):
                cells = choose(box[feature], box[twin])
                ours, theirs = (domain.space.row({**box, feature: cell}) for cell in cells)
                return ours, theirs
        return None

    if not any(axis.holds_several(start[feature] | start[twin]) for start in starts(boxes)):
        limit = "where" if axis.holds_several(domain.universe[feature]) else "the scope"
        raise DataError(
            f"{limit} holds {feature!r} to one value, so there is no pair of rows to compare"
        )
    tree = domain.diagram(outcome, join=with_copy)
    return domain.plainest(search, boxes)


def _declared(feature: Feature) -> list[Value] | None:
    """The categories from low to high, or `None` where the values have their own order."""
    if is_closed(feature) and feature.ordered:
        return list(feature.levels)
    if feature.kind == "text":
        raise TreeError(f"{feature.name!r} is text: give its categories from low to high as order=")
    return None


def _given(feature: Feature, order: Sequence[Value]) -> list[Value]:
    """A user's order of categories, which must have them all."""
    levels = [] if isinstance(order, str) else [cell_for(feature, level) for level in order]
    if len(levels) < 2 or None in levels or len(set(levels)) < len(levels):
        raise ValueError(f"order must list two or more distinct known values, unlike {order!r}")
    if left_out := feature.categories.difference(levels):
        raise ValueError(
            f"order lacks {format_value(min(left_out))}, a category of {feature.name!r}"
        )
    if is_closed(feature):
        resolved(Condition(feature.name, among=levels), {feature.name: feature})
    return levels
