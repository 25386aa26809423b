"""Claims about two rows that differ in one feature only.

The tree is laid over a copy of itself that reads its own cell for that feature and shares all the
others. Each pair of leaves that meet is then reached by two such rows.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import product

from toolz import identity

from funtree.core.conditions import Condition, anything
from funtree.core.model import TreeOrModel, schema_of
from funtree.core.schema import Feature
from funtree.core.values import Value
from funtree.core.wording import spell
from funtree.data.needs import cell_for
from funtree.errors import TreeError
from funtree.infer.subset import Where
from funtree.stage import stage
from funtree.verify.budget import DEFAULT_BUDGET, Budget
from funtree.verify.equivalence import numbering
from funtree.verify.fillers import check_unread
from funtree.verify.overlay import Chart, may_differ, overlay, renamed
from funtree.verify.space import Atoms, Box, Row, highest, lowest
from funtree.verify.survey import Survey, within
from funtree.verify.vocabulary import amount_of, feature_named, is_closed, understood


@stage
def dependence(
    tree: TreeOrModel,
    /,
    *,
    feature: str,
    where: Where | None = None,
    budget: int = DEFAULT_BUDGET,
) -> tuple[Row, Row] | None:
    """Two rows of `where` that differ only in `feature` and are predicted differently, or `None`.

    `None` proves that the prediction never turns on that cell, whether known or missing. It does
    not speak of probabilities, or of other columns that stand in for this one.
    """
    steps, name = Budget(budget), feature_named(feature, schema_of(tree)).name
    survey = Survey([tree], where, marks=[anything(name)])
    twins = _Twins(survey, name, survey.chart(numbering(*survey.trees)))
    for boxes in survey.complete(), survey.boxes:
        for box, ours, theirs in twins.meetings(
            boxes, lambda a, b, *_: may_differ(a, b, {}), steps
        ):
            return twins.row(box, ours), twins.row(box, theirs)
    check_unread(tree, name)
    return None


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
    budget: int = DEFAULT_BUDGET,
) -> tuple[Row, Row] | None:
    """Two rows of `where` that differ only in `feature`, the lower first, and break the trend.

    For classes the trend is that of the probability of `label`, by default the second of two.
    With `decision=True` it is that of predicting the label: once given, it is not taken away.

    `order` lists the categories from low to high, and only those are compared. It defaults to the
    order that a Model's table declared.

    A missing cell is neither low nor high, so `feature` is known in both rows, and nothing is
    proved about where its missing cells go. With `missing=True` the proof covers rows that lack
    any of the other cells, both rows the same ones; with `False`, complete rows only. By default
    it covers gaps in those columns of a Model that had some in training, and a bare tree has none.
    """
    amount, sign = amount_of(tree, label, decision=decision), 1 if increasing else -1
    steps, known = Budget(budget), feature_named(feature, schema_of(tree))
    name, levels = known.name, _levels(known, order)
    scale = Condition(name, among=levels)
    survey = Survey([tree], where, marks=[scale])
    axis = survey.space.axes[name]
    atoms = [axis.atom(level) for level in levels or ()]
    ranks: Callable[[Atoms], int] = identity
    if levels:
        ranks = cache(lambda some: sum(1 << i for i, atom in enumerate(atoms) if atom & some))

    def may_fall(a: Chart, b: Chart, ours: Atoms, theirs: Atoms) -> bool:
        return a.most > b.least and lowest(ranks(ours)) < highest(ranks(theirs))

    gaps = {n for n, f in survey.features.items() if missing is None and f.gaps}
    boxes = survey.complete(but=survey.space.axes if missing else gaps, limits=[scale])
    if not boxes:
        raise ValueError("every row of this region has a missing cell, so none would be compared")
    twins = _Twins(survey, name, survey.chart(lambda stats: sign * amount(stats)))
    for box, ours, theirs in twins.meetings(boxes, may_fall, steps):
        low = lowest(ranks(ours))
        high = low + 1 + lowest(ranks(theirs) >> (low + 1))
        first, second = (twins.row(box, atoms[i] if levels else 1 << i) for i in (low, high))
        return first, second
    if missing:
        check_unread(tree, name)
    return None


class _Twins:
    """A tree over its copy. The copy's cell of the feature is held under a name of its own."""

    def __init__(self, survey: Survey, feature: str, chart: Chart) -> None:
        self._space, self._feature = survey.space, feature
        self._twin = max(survey.space.axes) + "'"  # sorts after every real name
        self._charts = chart, renamed(chart, feature, self._twin)

    def meetings(
        self,
        boxes: Sequence[Box],
        worthwhile: Callable[[Chart, Chart, Atoms, Atoms], bool],
        budget: Budget,
    ) -> Iterator[tuple[Box, Atoms, Atoms]]:
        """For each two leaves that meet: the shared cells, and each row's cells of the feature."""
        feature, twin = self._feature, self._twin

        def of_both(a: Chart, b: Chart, box: Box) -> bool:
            return worthwhile(a, b, box[feature], box[twin])

        for ours, theirs in product(boxes, repeat=2):
            if start := within({**ours, twin: theirs[feature]}, {**theirs, feature: -1}):
                for *_, box in overlay(*self._charts, start, of_both, budget):
                    yield box, box[feature], box[twin]

    def row(self, box: Box, atoms: Atoms) -> Row:
        return self._space.row({**box, self._feature: atoms})


def _levels(feature: Feature, order: Sequence[Value] | None) -> list[Value] | None:
    """The categories from low to high, or `None` where the values have their own order."""
    if order is None:
        if is_closed(feature) and feature.ordered:
            return list(feature.levels)
        if feature.kind == "text":
            raise TreeError(
                f"{feature.name!r} is text: give its categories from low to high as order="
            )
        return None
    levels = [] if isinstance(order, str) else [cell_for(feature, level) for level in order]
    if len(levels) < 2 or None in levels or len(set(levels)) < len(levels):
        raise ValueError(f"order must list two or more distinct known values, unlike {order!r}")
    if left_out := feature.categories.difference(levels):
        raise ValueError(f"order lacks {spell(min(left_out))}, a category of {feature.name!r}")
    if is_closed(feature):
        understood(Condition(feature.name, among=levels), {feature.name: feature}, {})
    return levels
