"""A tree as an SVG picture, drawn without any other program.

The boxes of one depth share a row. Branches bend only in the clear band between two rows, and
each label is laid out as part of the box that it leads to, so that nothing can overlap. The
elements carry no ids or style sheets, so that any number of pictures can share a page.
"""

from collections.abc import Sequence
from html import escape
from math import ceil, sqrt
from typing import NamedTuple

from toolz import concat, groupby

from funtree.core.model import TreeOrModel
from funtree.core.values import Value
from funtree.core.wording import outcome
from funtree.export.boxes import Colours, MaxDepth, NodeBox, Picture, picture_of
from funtree.export.captions import BRANCH_ROOM, DEFAULT_NOTE, box_lines, named_prediction
from funtree.export.layout import FAMILY, Font, centres
from funtree.export.palette import INK, LINE, MUTED, PAPER, WASH, RampColours, ramp
from funtree.export.rates import RateColours
from funtree.stage import stage
from funtree.support.figures import percent

TITLE = Font(14, bold=True)
HEADING = Font(12, bold=True)
SMALL = Font(11)
EQUATION = Font(12)
RATE = Font(20, bold=True)

MARGIN = 18
GAP = 10  # between neighbours in a row
BEND = 26  # the least height of the band between rows
TEXT_WIDTH = 168  # for a line of text
TERM_WIDTH = 200
NOTE_WIDTH = 560
LINES = 5  # of a name or a list of categories; the tooltip has the rest
PADDING = 7
BAR = 6
STACK = 3  # how far each sheet under a folded box shows
LEGEND_ROW = 21
LEGEND_GAP = 14

_INDENT = "\N{NO-BREAK SPACE}" * 3  # of a term's further lines


@stage
def to_svg(tree: TreeOrModel, /, *, max_depth: MaxDepth = "auto", label: Value = None) -> str:
    """A picture of the tree, folded below `max_depth`.

    `None` never folds. `"auto"` draws a tree whole if it has at most 64 leaves and a depth of at
    most 20. It cuts a larger one at the deepest level, down to 10, that leaves at most 20 ends; a
    split of more than 12 branches then shows its default, its heaviest, and one box for the rest.

    The picture of a Model names its target. Text is quoted as in `to_text`, and every box has a
    tooltip, which a browser shows unless the picture is in an `<img>`. Boxes are sized for DejaVu
    Sans; a few very broad glyphs of scripts other than Latin and Chinese may overflow. The ten
    heaviest classes get hues of their own. The picture has a white background and no ids or style
    sheet, so it suits dark themes, and pages that hold several.

    A linear leaf shows its largest terms and counts the rest. Its tooltip has the whole equation.
    The leaves of an honest or calibrated Model show their intervals or sets.

    With a `label`, every leaf shows the rate of that one label in place of its prediction, which
    suits a slide. The rates are those of `segments`.
    """
    picture = picture_of(tree, max_depth, label, BRANCH_ROOM)
    cards, legend = [_Card(box, picture.prefix) for box in picture.boxes], _legend(picture)

    widths = [max(card.width, _label_width(card.label)) for card in cards]
    xs = centres([box.edge.parent if box.edge else None for box in picture.boxes], widths, gap=GAP)
    span = max(x + width / 2 for x, width in zip(xs, widths, strict=True))
    banner = TITLE.wrap(picture.banner, max(span, 360), lines=2) if picture.banner else ()
    room = max(span, *map(TITLE.width, banner), *(key.width for group in legend for key in group))
    xs = [MARGIN + (room - span) / 2 + x for x in xs]
    levels = _levels(cards, xs, MARGIN + (len(banner) * TITLE.leading + GAP if banner else 0))

    edges = (_edge(index, cards, xs, levels) for index in range(1, len(cards)))
    drawn = (
        card.drawn(x, levels[card.box.depth].top, picture.colours)
        for card, x in zip(cards, xs, strict=True)
    )
    below, bottom = _flowed(legend, levels[-1].bottom + MARGIN, room)
    title = _text(banner, MARGIN + room / 2, MARGIN, TITLE)
    return _page(
        [title, _element("g", *edges, fill="none", stroke=LINE), *drawn, below],
        ceil(room) + 2 * MARGIN,
        ceil(bottom) + MARGIN,
    )


class _Card:
    """A box under the label of its edge, with its words wrapped so that its size is known."""

    def __init__(self, box: NodeBox, prefix: str) -> None:
        self.box = box
        self.label = SMALL.wrap(box.edge.answer, TEXT_WIDTH, lines=LINES) if box.edge else ()
        self.label_height = len(self.label) * SMALL.leading + 5 if self.label else 0
        self.font, self.heading = _heading(box, prefix)
        wrapped = (SMALL.wrap(each, TERM_WIDTH, lines=LINES) for each in box.remarks())
        self.remarks = list(concat(wrapped))
        widths = (*map(self.font.width, self.heading), *map(SMALL.width, self.remarks))
        self.width = round(max(40, *widths)) + 2 * PADDING
        words = len(self.heading) * self.font.leading + len(self.remarks) * SMALL.leading
        self.height = words + 2 * PADDING + (BAR + 2 if box.is_counted else -2)

    def drawn(self, x: float, top: float, colours: Colours) -> str:
        """The card centred on `x`, with the top of its box at `top`."""
        edge = self.box.edge
        remarks_top = top + PADDING - 2 + len(self.heading) * self.font.leading
        return _element(
            "g",
            _tooltip(self.box.tooltip()),
            _label(self.label, x, top - self.label_height, default=edge.default) if edge else "",
            self._frame(x, top, colours),
            self._title(x, top + PADDING - 2),
            _text(self.remarks, x, remarks_top, SMALL, fill=MUTED),
            self._bar(x, top + self.height - PADDING - BAR, colours) if self.box.is_counted else "",
            class_=f"funtree-{self.box.kind}",
        )

    def _title(self, x: float, top: float) -> str:
        if self.box.equation is None:
            return _text(self.heading, x, top, self.font)
        left = x - self.width / 2 + PADDING
        return _text(self.heading, left, top, self.font, text_anchor="start")

    def _frame(self, x: float, top: float, colours: Colours) -> str:
        fill, stroke = self.box.paint(colours)
        left, offsets = x - self.width / 2, (2 * STACK, STACK, 0) if self.box.hidden else (0,)
        sheets = ((left + by, top + by, self.width - 2 * by, self.height) for by in offsets)
        return "".join(_rect(*sheet, rx=6, fill=fill, stroke=stroke) for sheet in sheets)

    def _bar(self, x: float, top: float, colours: Colours) -> str:
        length = self.width - 2 * PADDING
        left = x - length / 2
        pieces = [
            _rect(left, top, length, BAR, fill=WASH if self.box.kind == "question" else PAPER)
        ]
        for colour, share in colours.bar(self.box.stats):
            pieces.append(_rect(left, top, share * length, BAR, fill=colour))
            left += share * length
        return "".join(pieces)


def _heading(box: NodeBox, prefix: str) -> tuple[Font, Sequence[str]]:
    if box.label is not None and box.kind == "leaf":
        return RATE, [box.heading(prefix)]
    if box.equation is None:
        return HEADING, HEADING.wrap(box.heading(prefix), TEXT_WIDTH, lines=LINES)
    wrapped = (EQUATION.wrap(each, TERM_WIDTH, lines=3) for each in box_lines(box.equation))
    return EQUATION, [
        _INDENT * bool(row) + line for each in wrapped for row, line in enumerate(each)
    ]


def _label_width(lines: Sequence[str]) -> float:
    return max(map(SMALL.width, lines), default=0) + 2 * PADDING


def _label(lines: Sequence[str], x: float, top: float, *, default: bool) -> str:
    """The words of a branch; those of a default branch are ringed."""
    width, height = _label_width(lines), len(lines) * SMALL.leading + 2
    fill, stroke = (WASH, MUTED) if default else ("none", "none")
    left = x - width / 2
    ring = _rect(left, top, width, height, rx=8, fill=fill, stroke=stroke, stroke_width=0.8)
    words = _text(lines, x, top + 1, SMALL, fill=INK)
    return _element("g", ring, words, class_="funtree-default" if default else "funtree-branch")


class _Level(NamedTuple):
    labels: float  # the y where the tallest label starts
    top: float
    bottom: float


def _levels(cards: Sequence[_Card], xs: Sequence[float], start: float) -> list[_Level]:
    levels: list[_Level] = []
    for level in groupby(lambda pair: pair[0].box.depth, zip(cards, xs, strict=True)).values():
        # Branches that reach far get more height, or they would run together.
        reach = max(abs(x - xs[c.box.edge.parent]) if c.box.edge else 0 for c, x in level)
        labels = levels[-1].bottom + round(BEND + min(reach / 14, 2 * BEND)) if levels else start
        top = labels + max(card.label_height for card, _ in level)
        height = max(card.height + 2 * STACK * bool(card.box.hidden) for card, _ in level)
        levels.append(_Level(labels, top, top + height))
    return levels


def _edge(index: int, cards: Sequence[_Card], xs: Sequence[float], levels: Sequence[_Level]) -> str:
    """The line into a card, as thick as befits its share of the weight."""
    card = cards[index]
    assert card.box.edge is not None
    parent, total = card.box.edge.parent, cards[0].box.stats.n
    above, level = levels[card.box.depth - 1], levels[card.box.depth]
    start, end = _px(xs[parent]), _px(xs[index])
    middle, label = _px((above.bottom + level.labels) / 2), _px(level.top - card.label_height)
    path = (
        f"M{start} {_px(above.top + cards[parent].height)}V{_px(above.bottom)}"
        f"C{start} {middle} {end} {middle} {end} {_px(level.labels)}V{label}"
    )
    share = min(card.box.stats.n / total, 1) if total else 0
    return _element("path", d=path, stroke_width=1 + 3 * sqrt(share))


class _Key(NamedTuple):
    """An entry of the legend, as markup whose top left corner is at the origin."""

    markup: str
    width: float


def _legend(picture: Picture) -> list[list[_Key]]:
    """The colours, the default mark and the notes, in groups that each start a row."""
    colours = picture.colours
    if isinstance(colours, RateColours):
        groups = [[_ramp("0%", percent(colours.high))]]
    elif isinstance(colours, RampColours) and colours.low.estimate == colours.high.estimate:
        groups = [[_swatch(ramp(0.5), named_prediction(colours.low))]]
    elif isinstance(colours, RampColours):
        groups = [[_ramp(named_prediction(colours.low), outcome(colours.high))]]
    else:
        groups = [[_swatch(colour, name) for colour, name in colours.key()]]
    if len(picture.boxes) > 1:
        width = _label_width(["default"])
        mark = _label(["default"], width / 2, -1, default=True)
        groups.append([_explained(mark, width + 6, DEFAULT_NOTE)])
    lines = concat(SMALL.wrap(note, NOTE_WIDTH) for note in picture.notes)
    return groups + [[_explained("", 0, line)] for line in lines]


def _flowed(groups: list[list[_Key]], top: float, room: float) -> tuple[str, float]:
    """The legend in rows that fit the room, and the y where they end."""
    pieces = []
    for group in groups:
        x = 0.0
        for key in group:
            if x and x + key.width > room:
                x, top = 0, top + LEGEND_ROW
            place = f"translate({MARGIN + x:.1f} {top:.1f})"
            pieces.append(_element("g", key.markup, transform=place))
            x += key.width + LEGEND_GAP
        top += LEGEND_ROW
    return _element("g", *pieces, class_="funtree-legend"), top - LEGEND_ROW + SMALL.leading


def _explained(mark: str, indent: float, words: str) -> _Key:
    markup = _text([words], indent, 0, SMALL, fill=MUTED, text_anchor="start")
    return _Key(mark + markup, indent + SMALL.width(words))


def _swatch(colour: str, name: str) -> _Key:
    (short,) = SMALL.wrap(name, 2 * TEXT_WIDTH, lines=1)
    return _explained(_tooltip([name]) + _rect(0, 2, 11, 11, rx=2, fill=colour), 16, short)


def _ramp(low: str, high: str) -> _Key:
    """The ramp in slices, since a gradient would need an id."""
    start, slices = round(SMALL.width(low)) + 6, 24
    pieces = [_text([low], start - 6, 0, SMALL, fill=MUTED, text_anchor="end")]
    pieces += [  # each runs on under the next, so that no seam shows
        _rect(start + 4 * i, 3, 4 * (slices - i), 9, fill=ramp(i / (slices - 1)))
        for i in range(slices)
    ]
    return _explained("".join(pieces), start + 4 * slices + 6, high)


def _page(pieces: Sequence[str], width: int, height: int) -> str:
    # The picture brings its own paper, so that it reads the same in a dark notebook.
    paper = _rect(0, 0, width, height, rx=8, fill=PAPER)
    return _element(
        "svg",
        "\n".join(["", paper, *filter(None, pieces), ""]),
        xmlns="http://www.w3.org/2000/svg",
        width=width,
        height=height,
        viewBox=f"0 0 {width} {height}",
        aria_label="A decision tree",
        font_family=FAMILY,
        fill=INK,
        text_anchor="middle",
        direction="ltr",
        **{"xml:space": "preserve"},
    )


def _element(tag: str, *content: str, **attributes: str | float) -> str:
    """An element around markup. In an attribute's name, `_` stands for `-`.

    >>> _element("rect", x=1.04, stroke_width=2, class_="a")
    '<rect x="1" stroke-width="2" class="a"/>'
    """
    pairs = "".join(
        f' {name.strip("_").replace("_", "-")}="{value if isinstance(value, str) else _px(value)}"'
        for name, value in attributes.items()
    )
    return f"<{tag}{pairs}>{''.join(content)}</{tag}>" if content else f"<{tag}{pairs}/>"


def _px(length: float) -> str:
    """A length to a tenth of a pixel."""
    return f"{length:.1f}".removesuffix(".0")


def _rect(x: float, y: float, width: float, height: float, **style: str | float) -> str:
    return _element("rect", x=x, y=y, width=width, height=height, **style)


def _text(lines: Sequence[str], x: float, top: float, font: Font, **style: str | float) -> str:
    """Lines of printable text, from `top` down."""
    style = {"font_size": font.size, **style}
    if font.bold:
        style["font_weight"] = "bold"
    baseline = top + font.leading / 2 + 0.35 * font.size
    return "".join(
        _element("text", escape(line, quote=False), x=x, y=baseline + row * font.leading, **style)
        for row, line in enumerate(lines)
    )


def _tooltip(lines: Sequence[str]) -> str:
    """A tooltip of printable lines."""
    return _element("title", escape("\n".join(lines), quote=False))
