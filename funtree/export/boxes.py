"""What a picture of a tree shows: its boxes, what is folded away, and the words around them.

The SVG and the DOT pictures both start from here, and differ only in how they draw it.
"""

from collections.abc import Iterator
from typing import Literal, TypeAlias

from attrs import evolve, frozen

from funtree.core.counted import has_counts
from funtree.core.equation_wording import summands_in_full
from funtree.core.equations import Equation
from funtree.core.model import TreeOrModel, tree_of
from funtree.core.nodes import Binary, Leaf, Split, Tree, question_of, tree_table
from funtree.core.stats import Stats, combined
from funtree.core.values import Value
from funtree.core.walk import depth, leaf_count
from funtree.core.wording import format_value, outcome
from funtree.errors import whole
from funtree.export import captions
from funtree.export.palette import LINE, PAPER, WASH, Palette, palette, tint
from funtree.export.rates import (
    RateColours,
    rate_colours,
    rate_remark,
    rate_text,
    rate_title,
    rated_label,
)
from funtree.infer.premises import table_cells
from funtree.support.figures import figure

MaxDepth: TypeAlias = int | Literal["auto"] | None
Colours: TypeAlias = Palette | RateColours

# A tree within these bounds is shown whole.
WHOLE_LEAVES = 64
WHOLE_DEPTH = 20
# A larger one is cut to an overview within these.
FOLDED_ENDS = 20
FOLDED_DEPTH = 10
FOLDED_BRANCHES = 12


@frozen
class InEdge:
    """The way into a box. `answer` is written on it, and `condition` says all that it takes."""

    parent: int
    answer: str
    condition: str
    default: bool = False


@frozen
class NodeBox:
    """A node, or several siblings shown as one, which have no `node`."""

    node: Tree | None
    stats: Stats
    depth: int
    edge: InEdge | None
    hidden: int  # the leaves folded into it
    interval: tuple[str, ...] = ()  # lines for a leaf of an honest or calibrated Model
    label: Value = None  # whose rate it shows in place of a prediction
    is_counted: bool = True  # whether the whole tree has counts

    @property
    def kind(self) -> Literal["question", "leaf", "folded"]:
        return "folded" if self.hidden else "leaf" if isinstance(self.node, Leaf) else "question"

    @property
    def equation(self) -> Equation | None:
        """A linear leaf's equation, which stands in the place of its heading."""
        return self.stats.equation if self.kind == "leaf" else None

    def heading(self, prefix: str) -> str:
        """A leaf's prediction after the prefix, a question's feature, or what is folded away."""
        if self.node is None or self.hidden:
            return f"{figure(self.hidden)} leaves"
        if isinstance(self.node, Leaf):
            is_rate = self.label is not None
            return rate_text(self.stats, self.label) if is_rate else prefix + outcome(self.stats)
        return format_value(self.node.feature)

    def remarks(self) -> tuple[str, ...]:
        if not self.is_counted:
            return ()
        if self.label is not None:
            return rate_remark(self.stats, self.label, leaf=self.kind == "leaf"), *self.interval
        return *captions.remarks(self.stats, leaf=self.kind == "leaf"), *self.interval

    def tooltip(self) -> list[str]:
        """All that is known of the box, uncut."""
        lines = [self.edge.condition] if self.edge else []
        if isinstance(self.node, Split | Binary):
            lines.append(f"asks {format_value(self.node.feature)}")
        if self.is_counted:
            lines.append(f"n = {figure(self.stats.n)}")
        if self.is_counted or self.kind == "leaf":
            lines += *captions.breakdown(self.stats), *self.interval
        if self.equation:
            lines += summands_in_full(self.equation)
        if self.hidden:
            lines.append(f"{figure(self.hidden)} leaves hidden")
        return lines

    def paint(self, colours: Colours) -> tuple[str, str]:
        """The fill and the outline. Only a leaf is coloured, since only a leaf predicts."""
        if self.kind == "leaf":
            colour = colours.colour(self.stats)
            return tint(colour), colour
        return WASH if self.hidden else PAPER, LINE


@frozen
class Picture:
    """The boxes come parents before children, and left before right."""

    boxes: list[NodeBox]
    colours: Colours
    banner: str
    prefix: str  # of every leaf's label
    notes: list[str]


def picture_of(
    tree: TreeOrModel, max_depth: MaxDepth, label: Value, room: int | None = None
) -> Picture:
    """What to draw of a tree. A list of categories on an edge ends after `room` characters."""
    root, label = tree_of(tree), None if label is None else rated_label(tree, label)
    limit = branches = None
    if max_depth != "auto":
        limit = None if max_depth is None else whole("max_depth", max_depth, least=0)
    elif leaf_count(root) > WHOLE_LEAVES or depth(root) > WHOLE_DEPTH:
        limit, branches = _overview_depth(root), FOLDED_BRANCHES
    boxes = list(_boxes(tree, limit, branches, room, label))
    if not has_counts(root):
        boxes = [evolve(box, is_counted=False) for box in boxes]
    notes = [*captions.notes(tree), *captions.source_notes(tree, label)]
    if hidden := sum(box.hidden for box in boxes):
        total = leaf_count(root)
        notes.append(f"{figure(hidden)} of {figure(total)} leaves are hidden in folded boxes")
    shown = [box.stats for box in boxes]
    if label is not None:
        return Picture(boxes, rate_colours(label, shown), rate_title(tree, label), "", notes)
    colours, notes = palette(root.stats, shown), [*captions.price_notes(root.stats), *notes]
    return Picture(boxes, colours, captions.banner(tree), captions.leaf_prefix(tree), notes)


def _overview_depth(tree: Tree) -> int:
    """The deepest level at which a folded picture still has few enough ends."""
    level, ends = [tree], 1
    for reached in range(FOLDED_DEPTH):
        ends += sum(min(len(node.children), FOLDED_BRANCHES) - 1 for node in level if node.children)
        if ends > FOLDED_ENDS:
            return reached
        level = [node.children[i] for node in level for i in _kept(node, FOLDED_BRANCHES)]
    return FOLDED_DEPTH


def _kept(node: Tree, branches: int | None) -> list[int]:
    """All the children if they fit; else the default and the heaviest, leaving one place free."""
    indices = range(len(node.children))
    if isinstance(node, Leaf) or branches is None or len(indices) <= branches:
        return list(indices)
    ranked = sorted(indices, key=lambda i: (i != node.default, -node.children[i].stats.n))
    return sorted(ranked[: branches - 1])


def _boxes(
    tree: TreeOrModel, max_depth: int | None, branches: int | None, room: int | None, label: Value
) -> Iterator[NodeBox]:
    table, intervals = tree_table(tree_of(tree)), captions.interval_lines(tree, label)

    def box_of(node: Tree, position: int, level: int, edge: InEdge | None) -> NodeBox:
        hidden = leaf_count(node) if level == max_depth and node.children else 0
        return NodeBox(node, node.stats, level, edge, hidden, intervals.get(position, ()), label)

    known = table_cells(tree)
    pending, index = [(box_of(tree_of(tree), 0, 0, None), 0, known.levels)], -1
    while pending:
        box, position, arriving = pending.pop()
        yield box
        index += 1
        node, level = box.node, box.depth + 1
        if node is None or isinstance(node, Leaf) or box.hidden:
            continue
        ways = captions.branches_of(question_of(node), node.default, arriving, known.orders)
        kept, below = _kept(node, branches), table.children_of(position)
        if rest := [node.children[i] for i in set(range(len(ways))).difference(kept)]:
            others = f"{figure(len(rest))} more values"
            stats, hidden = combined(child.stats for child in rest), sum(map(leaf_count, rest))
            edge = InEdge(index, others, others)
            pending.append((NodeBox(None, stats, level, edge, hidden, (), label), position, {}))
        for i in reversed(kept):
            way = ways[i]
            condition = way.phrase() + (way.others and f", or {way.others}")
            edge = InEdge(index, way.answer(room), condition, i == node.default)
            pending.append((box_of(node.children[i], below[i], level, edge), below[i], way.levels))
