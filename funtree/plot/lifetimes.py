"""The Kaplan–Meier curves of a survival tree's leaves."""

from itertools import product
from textwrap import fill
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from funtree.core.curves import events_text, median_text
from funtree.core.model import Model, TreeOrModel, tree_of
from funtree.core.walk import leaf_count
from funtree.errors import TreeError
from funtree.export.palette import HUES, MUTED
from funtree.infer.segment import Segment
from funtree.infer.segments import segments
from funtree.objectives.hazards import survival_objective
from funtree.plot.canvas import canvas, literal
from funtree.stage import stage
from funtree.support.figures import figure
from funtree.support.table import printable

_STYLES = list(product(("-", "--"), HUES))
_RULE_WIDTH, _RULE_LINES = 52, 3


@stage
def survival(tree: TreeOrModel, /, data: Any = None, *, ax: Axes | None = None) -> Figure:
    """Each leaf's Kaplan–Meier curve, on `data` or else on the training rows.

    The legend has each leaf's number and rule, from the lowest predicted hazard to the highest.
    """
    if not survival_objective(tree_of(tree).stats.objective):
        raise TreeError("survival curves need a tree that was grown under objectives.survival")
    if leaf_count(tree) > len(_STYLES):
        raise TreeError(
            f"{figure(leaf_count(tree))} curves cannot be told apart: "
            f"prune the tree to {len(_STYLES)} leaves or fewer"
        )
    found = sorted(segments(tree, data), key=lambda each: each.rule.prediction)
    drawing, axes = canvas(ax)
    lines, labels = [], []
    for each, (style, hue) in zip(found, _STYLES, strict=False):
        if curve := each.curve:
            times, shares = (0, *curve.times, curve.end), (1, *curve.shares, curve(curve.end))
            lines += axes.step(times, shares, where="post", color=hue, linestyle=style)
            labels.append(f"{_rule(each)}\n{_counts(each)}, median {median_text(curve)}")
    axes.axhline(0.5, color=MUTED, linewidth=0.6, linestyle=":", zorder=0)
    target = tree.schema.target if isinstance(tree, Model) else None
    axes.set_xlabel(printable(target or "time"), **literal())
    axes.set(ylabel="share without the event", xlim=(0, None), ylim=(-0.02, 1.02))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    beside: Any = {"loc": "upper left", "bbox_to_anchor": (1.01, 1), "frameon": False}
    for text in axes.legend(lines, labels, fontsize=8, labelspacing=0.8, **beside).get_texts():
        text.update(literal())
    if ax is None:
        rows = sum(label.count("\n") + 1.8 for label in labels)
        drawing.set_size_inches(10, max(4.4, 0.6 + rows * 0.135))
    return drawing


def _rule(segment: Segment) -> str:
    text = printable(f"{segment.leaf}: {segment.cells()['rule']}")
    return fill(text, _RULE_WIDTH, max_lines=_RULE_LINES, placeholder=" …")


def _counts(segment: Segment) -> str:
    return f"n = {figure(segment.size)}, {events_text(segment.events or 0)}"
