"""Whether raising one feature can ever move a prediction the wrong way.

The tree is laid over a copy of itself that reads its own cell for that feature and shares all the
others. A violation is a pair of leaves in the wrong order whose copy can hold the higher cell.
"""

from attrs import evolve

from funtree.core.nodes import Tree
from funtree.core.questions import feature_name
from funtree.core.spelling import spell
from funtree.core.stats import Counts, Stats
from funtree.core.values import Value, category, kind_of
from funtree.errors import TreeError
from funtree.infer.conditions import Condition
from funtree.verify.budget import DEFAULT_BUDGET, Budget
from funtree.verify.overlay import Chart, Outcome, asked, chart, overlay
from funtree.verify.regions import Region, Row, Space, lowest


def monotonicity_violation(
    tree: Tree,
    *,
    feature: str,
    increasing: bool = True,
    label: Value = None,
    missing: bool = False,
    budget: int = DEFAULT_BUDGET,
) -> tuple[Row, Row] | None:
    """Two complete rows that differ only in `feature`, the lower first, and break the trend.

    For classes the trend is that of the probability of `label`, by default the second of two.
    With `missing=True` the rows may lack cells of other features.
    """
    conditions, steps = asked(tree), Budget(budget)
    space = Space(conditions)
    outcome = _outcome(tree.stats, label, 1 if increasing else -1)
    axis = space.axes.get(feature_name(feature))
    if axis is None:
        return None
    if axis.kind == "text":
        raise TreeError(f"{feature!r} is text, which has no order to be monotone in")

    twin = max(space.axes, key=len) + "'"  # longer than any real name

    def on_twin(condition: Condition) -> Condition:
        return evolve(condition, feature=twin) if condition.feature == feature else condition

    wider = Space([*conditions, *map(on_twin, conditions)])
    lower, upper = chart(tree, wider, outcome), chart(tree, wider, outcome, on_twin)
    start = {name: each.whole if missing else each.known for name, each in space.axes.items()}
    start[feature] = start[twin] = axis.known

    def may_fall(a: Chart, b: Chart, region: Region) -> bool:
        return a.most > b.least and lowest(region[feature]) < region[twin].bit_length() - 1

    for _, _, region in overlay(lower, upper, start, may_fall, steps):
        low = lowest(region[feature])
        high = low + 1 + lowest(region[twin] >> (low + 1))
        row = space.row(region)
        return row | {feature: axis.cells[low]}, row | {feature: axis.cells[high]}
    return None


def _outcome(root: Stats, label: Value, sign: int) -> Outcome:
    """What must not fall, as the float that `predict` or `proba` gives."""
    if not isinstance(root, Counts):
        if label is not None:
            raise ValueError("label is for classes, and this is a regression tree")
        return lambda stats: sign * stats.prediction
    place = _place(root.labels, label)

    def probability(stats: Stats) -> float:
        if not isinstance(stats, Counts) or stats.labels != root.labels:
            raise TreeError("a leaf of this tree does not have the labels of its root")
        return sign * float(stats.shares[place])

    return probability


def _place(labels: tuple[Value, ...], label: Value) -> int:
    if label is None and len(labels) <= 2:
        return len(labels) - 1
    label = category(label)
    if kind_of(label) != kind_of(labels[0]) or label not in labels:
        raise ValueError(f"label must be one of {', '.join(map(spell, labels))}, not {label!r}")
    return labels.index(label)
