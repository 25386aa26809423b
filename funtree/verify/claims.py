"""Claims about what one tree predicts: throughout a region, or as one feature changes.

The first kind looks at the leaves that the region reaches, and the second at the pairs of leaves
that `twins` finds.
"""

from collections.abc import Callable, Sequence
from functools import cache
from math import inf
from operator import gt, lt, ne
from typing import Any

from toolz import identity

from funtree.core.conditions import Condition, anything
from funtree.core.model import TreeOrModel, schema_of, tree_of
from funtree.core.nodes import Tree
from funtree.core.rewards import NO_CLASSES, Rewards
from funtree.core.schema import Feature
from funtree.core.stats import Stats
from funtree.core.values import Value, category, kind, kind_of, sort_key
from funtree.core.wording import format_value
from funtree.data.rows import cell_for
from funtree.errors import DataError, NeedsClasses, TreeError
from funtree.infer.selectors import Scope, Where
from funtree.stage import stage
from funtree.support.budget import DEFAULT_BUDGET, StepBudget
from funtree.verify.domain import Domain, narrowed
from funtree.verify.extremes import linear_bounds, linear_violation
from funtree.verify.features import features_of, find_feature, is_closed, resolved
from funtree.verify.overlay import Diagram, Outcome, any_true, may_differ, prediction_number
from funtree.verify.space import Atoms, Box, Row, highest, lowest
from funtree.verify.twins import Twins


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
    """`None` if every row of `where` is predicted as claimed, or else a row that is not.

    `where` is a `Condition` or a `Region`, and by default every row. For classes, `predicts` is a
    label, or several of which any will do. For regression it is a number or a closed range
    `(low, high)`, and with `label` it is that label's probability. The row that is returned has no
    missing value, unless every such row has one.

    Like every prover, it covers all the rows that `predict` answers, and `where` describes a row
    before any filling. `scope="seen"` covers only the categories and missing values that a Model's
    table had. With fillers a proof can take exponential time, so after `budget` steps it raises
    `BudgetExceeded`.
    """
    accepts, steps = acceptance(tree_of(tree), predicts, label), StepBudget(budget)
    domain = Domain([tree], where, scope)
    if domain.has_equations:
        return linear_violation(domain, *_range(predicts), steps)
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

    `scope` and `budget` are as for `violation`.
    """
    amount, steps, domain = amount_of(tree, label), StepBudget(budget), Domain([tree], where, scope)
    if domain.has_equations:
        return linear_bounds(domain, steps)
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

    `None` proves that the feature never changes the prediction, whether by its value, by being
    missing or through a filler. It proves nothing about probabilities, or about other columns that
    are proxies for this one. It is an error if no two rows of `where` differ only in `feature`.
    `scope` and `budget` are as for `violation`.
    """
    steps, name = StepBudget(budget), find_feature(feature, features_of(tree)).name
    domain = Domain([tree], where, scope, extra=[anything(name)])
    twins = Twins(domain, domain.boxes, name, steps)
    if domain.has_equations:
        return twins.of_equations(ne)
    return twins.of_constants(prediction_number(*domain.trees), may_differ, lambda *both: both)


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
    """Prove a trend: `None` if the prediction never falls as `feature` rises, or else two rows.

    The rows lie in `where`, differ only in `feature`, and come with the lower value first. With
    `increasing=False`, the prediction must never rise. For classes the trend is that of the
    probability of `label`, by default the second of two. With `decision=True` it is that of
    predicting the label: once given, it is not taken away.

    `order` lists a feature's categories from low to high, and only those are compared. It defaults
    to the order that a Model's table declared.

    A missing value is neither low nor high, so `feature` is known in both rows, and nothing is
    proved about where its missing values go. Other features may be missing, the same ones in both
    rows, as far as the `scope` allows. With `missing=True` any of them may be, whatever the scope;
    with `False`, the proof covers complete rows only. Having no pair to compare is an error.
    `budget` is as for `violation`.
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
    twins = Twins(domain, boxes, name, steps)
    if not domain.has_equations:
        return twins.of_constants(lambda stats: sign * amount(stats), may_fall, in_order)
    rank: Callable[[Value], Any] = levels.index if levels else sort_key
    precedes = lt if increasing else gt
    found = twins.of_equations(lambda more, less: precedes(rank(more), rank(less)))
    return found if increasing or found is None else (found[1], found[0])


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
    if isinstance(root := tree_of(tree).stats, Rewards) and not decision:
        raise NeedsClasses(
            f"{NO_CLASSES}: claim which action it predicts, or a trend of its decision"
        )
    label = label_of(tree, label)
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
    amount, (low, high) = amount_of(tree, label), _range(wanted)
    return lambda stats: low <= amount(stats) <= high


def _range(wanted: Any) -> tuple[float, float]:
    ends = list(map(category, wanted if isinstance(wanted, tuple | list) else [wanted] * 2))
    if len(ends) != 2 or set(map(kind, ends)) != {"number"} or not ends[0] <= ends[1]:
        raise ValueError(f"expected a number, or a range as (low, high), not {wanted!r}")
    return ends[0], ends[1]


def _label(label: Value, labels: tuple[Value, ...]) -> Value:
    """The label itself, provided that the tree has it."""
    label = category(label)
    if kind_of(label) != kind_of(labels[0]) or label not in labels:
        raise DataError(
            f"label must be one of {', '.join(map(format_value, labels))}, not {label!r}"
        )
    return label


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
