"""A calibration's intervals or sets by leaf, for the code and the text that give them."""

from collections.abc import Callable, Sequence
from math import ceil, log10
from typing import NamedTuple

from funtree.core.calibration import Calibration, LabelSets, Margins, level_text
from funtree.core.model import TreeOrModel, guarantee_of, tree_of
from funtree.core.nodes import Tree, tree_from, tree_table
from funtree.core.stats import Stats
from funtree.core.values import Value
from funtree.core.walk import graft
from funtree.core.wording import format_value
from funtree.export.decision_list import DecisionList, Output, gives
from funtree.infer.covering import calibration_for
from funtree.infer.ties import tie_tree
from funtree.objectives.plain import numeric_objective_of
from funtree.support.figures import counted, figure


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
        return literal(_ends(stats, margin)[side == "high"])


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


def cover_texts(subject: TreeOrModel) -> dict[int, str]:
    """Each leaf's interval or set in a few words, by its position. Without a calibration, none."""
    if (calibration := guarantee_of(subject, Calibration)) is None:
        return {}
    table = tree_table(tree_of(subject))
    if isinstance(calibration, Margins):
        texts = list(map(_interval_text, table.stats.take(table.leaves), calibration.margins))
    else:
        assert isinstance(calibration, LabelSets)
        names = list(map(format_value, table.stats[0].labels))
        texts = ["{" + ", ".join(names[at] for at in each) + "}" for each in calibration.sets]
        if tie := calibration.tie:
            texts[tie.leaf] += f", and {names[tie.place]} for some rows"
    level = level_text(calibration.level)
    return {at: f"{level}: {text}" for at, text in zip(table.leaves.tolist(), texts, strict=True)}


def calibration_notes(*trees: TreeOrModel) -> list[str]:
    """A line on each calibration."""
    found = filter(None, (guarantee_of(tree, Calibration) for tree in trees))
    return [
        f"{each.title} were calibrated on {counted(each.rows, 'held-out row')}: "
        "the level holds over all rows, and not in each leaf"
        for each in found
    ]


def _interval_text(stats: Stats, margin: float) -> str:
    if stats.equation is not None:
        return f"± {figure(margin, 4)}"
    ends = _ends(stats, margin)
    spare = log10(max(map(abs, ends)) / margin) if margin else 3  # digits that the ends share
    return " to ".join(figure(end, 3 + ceil(min(spare, 14))) for end in ends)


def _ends(stats: Stats, margin: float) -> tuple[float, float]:
    least = numeric_objective_of(stats).least_target
    return max(stats.prediction - margin, least), stats.prediction + margin
