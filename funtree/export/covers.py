"""A calibration's intervals or sets by leaf, for code that gives them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from funtree.core.calibration import LabelSets, Margins
from funtree.core.model import TreeOrModel, tree_of
from funtree.core.nodes import Tree, tree_from, tree_table
from funtree.core.values import Value
from funtree.core.walk import graft
from funtree.export.decision_list import DecisionList, Output, gives
from funtree.infer.covering import calibration_for
from funtree.infer.ties import tie_tree
from funtree.objectives.plain import numeric_objective_of


class Covers(NamedTuple):
    """The tree to write, and for each of its leaves any margin or set.

    A leaf with a tie is split by the tie's questions, so `leaves` has each leaf's own number.
    """

    tree: Tree
    leaves: Sequence[int]
    margins: Sequence[float] = ()
    sets: Sequence[Sequence[Value]] = ()

    def end(
        self, at: DecisionList, side: str, predicted: str, literal: Callable[[float], str]
    ) -> str:
        """The code of the low or high end of a leaf's interval, given that of its prediction."""
        stats, margin = at.otherwise, self.margins[at.leaf]
        if stats.equation is not None:
            return f"{predicted} {'-' if side == 'low' else '+'} {literal(margin)}"
        if side == "high":
            return literal(stats.prediction + margin)
        return literal(max(stats.prediction - margin, numeric_objective_of(stats).least_target))


def covers_for(subject: TreeOrModel, output: Output) -> Covers:
    """What an output needs of a Model's calibration, which for most is nothing."""
    tree, asker = tree_of(subject), gives(output)
    table = tree_table(tree)
    numbers = range(len(table.leaves))
    if output in ("low", "high", "interval"):
        return Covers(tree, numbers, calibration_for(subject, Margins, asker).margins)
    if output != "set":
        return Covers(tree, numbers)
    calibration = calibration_for(subject, LabelSets, asker)
    distinct, codes = calibration.coded
    named = [[tree.stats.labels[place] for place in each] for each in distinct]
    sets = [named[code] for code in codes.tolist()]
    if (tie := calibration.tie) is None:
        return Covers(tree, numbers, sets=sets)

    questions, position = tree_table(tie_tree(tie)), table.leaves.item(tie.leaf)
    split = tree_from(questions.with_stats([table.stats[position]] * len(questions)))
    parts = [-1 if end.prediction else tie.leaf for end in questions.stats.take(questions.leaves)]
    before, after = numbers[: tie.leaf], numbers[tie.leaf + 1 :]
    return Covers(
        graft(tree, table.address(position), split),
        [*before, *[tie.leaf] * len(parts), *after],
        sets=[sets[each] for each in (*before, *parts, *after)],
    )
