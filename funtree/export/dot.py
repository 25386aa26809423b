"""A tree in Graphviz's DOT language.

Labels are plain quoted strings, which every version of Graphviz reads alike. They are wrapped but
never cut, since most of Graphviz's formats have no tooltips.
"""

from collections.abc import Iterable, Iterator

from toolz import partition_all

from funtree.core.model import TreeOrModel
from funtree.core.stats import Counts
from funtree.core.values import Value
from funtree.export.boxes import MaxDepth, NodeBox, Picture, picture_of
from funtree.export.captions import DEFAULT_NOTE, box_lines, breakdown
from funtree.export.layout import Font
from funtree.export.palette import INK, LINE, MUTED
from funtree.stage import stage

FONT = Font(11)
TEXT_WIDTH = 220
TERMS = 12

# Graphviz gives a meaning to backslashes and, even in plain strings, to entities such as &lt;.
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;", "\n": "\\n"})
_PIECE = 2000  # characters; Graphviz refuses a quoted string of 16 kB, but joins shorter ones


@stage
def to_dot(tree: TreeOrModel, /, *, max_depth: MaxDepth = None, label: Value = None) -> str:
    """The tree for Graphviz to lay out: all of it, unless `max_depth` folds it as in `to_svg`.

    Boxes list their class shares, and text is wrapped but never cut. Draw it with
    `dot -Tpdf tree.dot -o tree.pdf`. Graphviz is slow on thousands of nodes, so fold a large tree.
    A linear leaf shows its twelve largest terms, and counts the rest. With a `label`, each leaf
    shows the rate of that label and no other share, as in `to_svg`.
    """
    picture = picture_of(tree, max_depth, label)
    arrow = f"bold arrow: default, {DEFAULT_NOTE}" if len(picture.boxes) > 1 else ""
    notes = _quoted(filter(None, [picture.banner, arrow, *picture.notes]))
    font = f'fontname="Helvetica", fontsize={FONT.size}'
    lines = [
        f'graph [ordering=out, {font}, fontcolor="{MUTED}", label={notes}]',
        f'node [shape=box, style="rounded,filled", margin="0.15,0.08", {font}]',
        f'edge [arrowsize=0.6, {font}, fontcolor="{INK}", color="{LINE}"]',
        *(line for i, box in enumerate(picture.boxes) for line in _statements(i, box, picture)),
    ]
    return "digraph tree {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def _statements(index: int, box: NodeBox, picture: Picture) -> Iterator[str]:
    heading = box_lines(box.equation, TERMS) if box.equation else [box.heading(picture.prefix)]
    words = [line for each in (*heading, *box.remarks()) for line in FONT.wrap(each, TEXT_WIDTH)]
    stats = box.stats
    if box.label is None and isinstance(stats, Counts) and stats.mass[stats.predicted] < stats.n:
        words += [line for share in breakdown(stats) for line in FONT.wrap(share, TEXT_WIDTH)]
    fill, outline = box.paint(picture.colours)
    yield f'n{index} [label={_quoted(words)}, color="{outline}", fillcolor="{fill}"]'

    if edge := box.edge:
        style = f', style=bold, color="{MUTED}"' if edge.default else ""
        # Graphviz sets a label right against its edge.
        label = _quoted(f" {line} " for line in FONT.wrap(edge.answer, TEXT_WIDTH))
        yield f"n{edge.parent} -> n{index} [label={label}{style}]"


def _quoted(lines: Iterable[str]) -> str:
    pieces = ("".join(piece) for piece in partition_all(_PIECE, "\n".join(lines)))
    return " + ".join(f'"{piece.translate(_ESCAPES)}"' for piece in pieces) or '""'
