"""A tree as an outline, with one line for each branch.

Indenting every level would make a deep tree's text quadratic in size and too wide to read, so an
outline stops at a fixed depth and its deeper branches continue in numbered parts below.
"""

from collections.abc import Callable, Iterator, Mapping
from itertools import chain
from typing import NamedTuple

from funtree.core.conditions import Condition, alternatives, briefly
from funtree.core.equation_wording import summands_in_full, summands_within
from funtree.core.equations import Equation
from funtree.core.model import TreeOrModel, fillers_of, tree_of
from funtree.core.nodes import Leaf, Tree, question_of, tree_table
from funtree.core.rewards import Rewards
from funtree.core.stats import Counts, Stats
from funtree.core.tree_table import TreeTable
from funtree.core.walk import leaf_count
from funtree.core.wording import MARK, MARK_NOTE, ROOM, format_value, outcome, stated, support
from funtree.errors import whole
from funtree.export.captions import (
    Branch,
    branches_of,
    filler_notes,
    honesty_notes,
    interval_texts,
    named_prediction,
    notes,
)
from funtree.export.covers import calibration_notes, cover_texts
from funtree.infer.premises import Levels, Orders, orders_of, table_cells
from funtree.infer.rules import rules
from funtree.stage import stage
from funtree.support.budget import DEFAULT_BUDGET
from funtree.support.figures import figure

PART_DEPTH = 32
LISTED_LABELS = 10
LINE = 72  # the characters of an equation on one line

# A subtree, its position and depth in the whole tree, and the levels that reach it.
Subtree = tuple[Tree, int, int, Levels]
Phrase = Callable[[Branch], str]
Lines = Callable[[Equation], list[str]]


@stage
def to_text(
    tree: TreeOrModel,
    /,
    *,
    max_depth: int | None = None,
    width: int | None = ROOM,
    full: bool = False,
) -> str:
    """The tree as an outline. Below `max_depth`, a branch only says how many leaves it hides.

    A default branch is marked `*`, and a list of categories ends after `width` characters.
    `full=True` says in words what each default takes, and lists every category.

    A linear leaf's equation stands under it, and ends after three times `width`. With `full=True`
    it is whole and unrounded, with the ranges that it clips to and its terms for missing cells.
    An honest Model's counts come with the 95% interval of their rate or mean.
    If `conformal` has calibrated a Model, each leaf ends with its interval or set.
    """
    limit = None if max_depth is None else whole("max_depth", max_depth, least=0)
    room = None if width is None or full else whole("width", width, least=1)
    marked = False

    def phrase(branch: Branch) -> str:
        nonlocal marked
        if full:
            return branch.phrase() + (branch.others and f" (or {branch.others})")
        marked |= bool(branch.others)
        return branch.phrase(room) + MARK * bool(branch.others)

    def lines(equation: Equation) -> list[str]:
        if full:
            return summands_in_full(equation)
        return _flowed(summands_within(equation, room and 3 * room))

    parts: list[Subtree] = [(tree_of(tree), 0, 0, table_cells(tree).levels)]
    table, intervals = tree_table(tree_of(tree)), interval_texts(tree)
    outline = _Outline(
        table, intervals, cover_texts(tree), limit, parts, phrase, lines, orders_of(tree)
    )
    # Writing a part may add others to the list, which this loop then reaches too.
    text = "\n\n".join(
        "\n".join(_outline(f"part {i + 1}" if i else "all rows", part, outline))
        for i, part in enumerate(parts)
    )
    under = (filler_notes if full else notes)(tree)
    return "\n".join(
        [text, *[MARK_NOTE] * marked, *under, *honesty_notes(tree), *calibration_notes(tree)]
    )


def rule_lines(
    tree: TreeOrModel, *, width: int | None = ROOM, budget: int = DEFAULT_BUDGET
) -> Iterator[str]:
    """A tree's rules, with its default branches marked as in `to_text`.

    A filled feature's missing cells need not go with its unseen ones, so it says which it takes.
    """

    orders = orders_of(tree)

    def phrase(condition: Condition) -> str:
        order = orders.get(condition.feature)
        if condition.feature not in fillers_of(tree):
            return briefly(condition, MARK, width, order)
        words = alternatives(condition, width, order)
        return f"({' or '.join(words)})" if words[1:] else words[0]

    lines = (rule.worded(phrase, width) for rule in rules(tree, budget=budget))
    return chain(lines, [MARK_NOTE] if tree_of(tree).children else [], notes(tree))


class _Outline(NamedTuple):
    """What the parts of an outline share."""

    table: TreeTable
    intervals: Mapping[int, str]
    covers: Mapping[int, str]
    limit: int | None
    parts: list[Subtree]
    phrase: Phrase
    lines: Lines
    orders: Orders


def _outline(title: str, part: Subtree, outline: _Outline) -> Iterator[str]:
    table, intervals, covers, limit, parts, phrase, lines, orders = outline
    _, _, start, _ = part
    pending, is_counted = [(*part, title, "")], table.stats.has_counts

    def counts(words: str) -> str:
        return f"  [{words}]" if is_counted else ""

    while pending:
        node, position, depth, levels, line, indent = pending.pop()
        interval = f"; {intervals[position]}" if position in intervals else ""
        cover = f"  {covers[position]}" if position in covers else ""
        if isinstance(node, Leaf) and node.stats.equation:
            first, *others = lines(node.stats.equation)
            yield f"{line}{counts(_summary(node.stats) + interval)}{cover}"
            yield f"{indent}→ {first}"
            yield from (f"{indent}  {each}" for each in others)
        elif isinstance(node, Leaf):
            yield f"{line} → {outcome(node.stats)}{counts(_support(node.stats) + interval)}{cover}"
        elif depth == limit:
            hidden = figure(leaf_count(node))
            yield f"{line} … {hidden} leaves hidden{counts(_summary(node.stats))}"
        elif depth == start + PART_DEPTH:
            parts.append((node, position, depth, levels))
            yield f"{line} … see part {len(parts)}"
        else:
            yield line + counts(_summary(node.stats))
            strokes = [("├─ ", "│  ")] * (len(node.children) - 1) + [("└─ ", "   ")]
            ways = branches_of(question_of(node), node.default, levels, orders)
            branches = list(
                zip(node.children, table.children_of(position), ways, strokes, strict=True)
            )
            for child, at, way, (fork, stem) in reversed(branches):
                words = indent + fork + phrase(way)
                pending.append((child, at, depth + 1, way.levels, words, indent + stem))


def _flowed(summands: list[str]) -> list[str]:
    """Lines that break only between summands."""
    lines = summands[:1]
    for each in summands[1:]:
        lines[-1:] = [f"{lines[-1]} {each}"] if len(lines[-1] + each) < LINE else [lines[-1], each]
    return lines


def _support(stats: Stats) -> str:
    """How much of a leaf's weight its prediction rests on."""
    if isinstance(stats, Counts) and stats.n:
        return f"{figure(stats.mass[stats.predicted])} of {figure(stats.n)}{stated(stats)}"
    return support(stats)


def _summary(stats: Stats) -> str:
    if not stats.n or isinstance(stats, Rewards):
        return support(stats)
    if stats.task == "regression":
        return f"n = {figure(stats.n)}, {named_prediction(stats)}"
    present = [(label, mass) for label, mass in zip(stats.labels, stats.mass, strict=True) if mass]
    if len(present) > LISTED_LABELS:
        return f"n = {figure(stats.n)}, {figure(len(present))} classes"
    return ", ".join(f"{format_value(label)}: {figure(mass)}" for label, mass in present)
