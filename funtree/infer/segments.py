"""A tree's leaves as segments of a population: who is in each, how many, and how they fare."""

from collections.abc import Sequence
from typing import Any, final

import numpy as np
from attrs import evolve, frozen
from numpy.typing import NDArray

from funtree.core.conditions import briefly, conjunction
from funtree.core.model import TreeOrModel, tree_of
from funtree.core.nodes import Leaf
from funtree.core.stats import Counts, Stats, combined
from funtree.core.values import Value
from funtree.core.walk import leaf_count, leaves
from funtree.core.wording import spell
from funtree.errors import TreeError
from funtree.grow.refit import in_common
from funtree.grow.sums import bare_stats
from funtree.grow.training import training
from funtree.infer.labelled import labelled
from funtree.infer.outcomes import label_meant
from funtree.infer.predict import reached
from funtree.infer.rules import Rule, rules
from funtree.routing.spans import Spans
from funtree.stage import stage
from funtree.support.figures import figure, fixed, percent
from funtree.support.numbers import nearest
from funtree.support.table import Record, Table


@final
@frozen
class Segment:
    """One leaf, and the rows that reach it. `size` is their weight, and `share` its part of all.

    For classes, `rate` is the share of `label` among them; for numbers, `mean` is their mean.
    `lift` is that figure over the same one for all rows. Each is `None` where it is undefined.
    """

    leaf: int
    rule: Rule
    size: float
    share: float
    lift: float | None
    label: Value = None
    rate: float | None = None
    mean: float | None = None

    def record(self) -> Record:
        """The segment as a row of a `Table`."""
        rule = {"rule": conjunction(self.rule.conditions), "prediction": self.rule.prediction}
        found = (
            {"mean": self.mean} if self.label is None else {"label": self.label, "rate": self.rate}
        )
        sizes = {"size": self.size, "share": self.share}
        return {"leaf": self.leaf, **rule, **sizes, **found, "lift": self.lift}

    def cells(self) -> Record:
        found: Record = {"mean": "-" if self.mean is None else figure(self.mean, 4)}
        if self.label is not None:
            found = {
                "of": spell(self.label),
                "rate": "-" if self.rate is None else percent(self.rate),
            }
        return {
            "leaf": self.leaf,
            "size": figure(self.size),
            "share": percent(self.share),
            **found,
            "lift": fixed(self.lift, 2),
            "rule": " and ".join(map(briefly, self.rule.conditions)) or "all rows",
        }


@stage
def leaf_ids(tree: TreeOrModel, rows: Any) -> NDArray[np.intp]:
    """The place of each row's leaf in `leaves(tree)`, which is that of its rule in `rules(tree)`.

    >>> from funtree import cart, dataset
    >>> leaf_ids(cart(dataset({"x": [1, 2, 9], "y": ["a", "a", "b"]})), {"x": [7, 0]}).tolist()
    [1, 0]
    """
    flat, positions = reached(tree, rows)
    return (np.cumsum(flat.arities == 0, dtype=np.intp) - 1).take(positions)


@stage
def segments(tree: TreeOrModel, /, *, data: Any = None, label: Value = None) -> Table[Segment]:
    """One `Segment` for each leaf, counted on `data` or else on the training rows.

    Rates are those of `label`: by default the second of two, or among more, each leaf's prediction.
    A Model takes a plain table as `data`, as well as a Dataset.
    """
    root = tree_of(tree).stats
    if isinstance(root, Counts) and (label is not None or len(root.labels) <= 2):
        label = label_meant(root.labels, label)
    elif label is not None:
        raise TreeError("a label needs classes, and this is a regression tree")
    parts = [leaf.stats.bare for leaf in leaves(tree)] if data is None else _counted(tree, data)
    whole = root.bare if data is None else combined(parts)
    if not whole.n:
        raise TreeError("this tree has counted no rows: give its segments some as data=")
    pairs = enumerate(zip(rules(tree), parts, strict=True))
    return Table(_segment(leaf, rule, part, whole, label) for leaf, (rule, part) in pairs)


def _counted(tree: TreeOrModel, data: Any) -> Sequence[Stats]:
    held = labelled(tree, data)
    rows = training(in_common(Leaf(tree_of(tree).stats), held)[1])
    groups = Spans.grouped(leaf_ids(tree, held)[rows.source], leaf_count(tree))
    return bare_stats(rows, groups)


def _segment(leaf: int, rule: Rule, part: Any, whole: Any, label: Value) -> Segment:
    if isinstance(whole, Counts):
        label = rule.prediction if label is None else label
    segment = Segment(leaf, rule, nearest(part.n), nearest(part.n / whole.n), None, label)
    if not part.n:
        return segment
    if label is None:
        own, overall = part.mean, whole.mean
        segment = evolve(segment, mean=float(own))
    else:
        own, overall = (each.shares[each.labels.index(label)] for each in (part, whole))
        segment = evolve(segment, rate=float(own))
    return evolve(segment, lift=nearest(own / overall) if overall else None)
