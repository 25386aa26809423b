"""A tree as an outline, with one line for each branch.

Indenting every level would make a deep tree's text quadratic in size and too wide to read, so an
outline stops at a fixed depth and its deeper branches continue in numbered parts below.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain

from funtree.core.conditions import briefly
from funtree.core.model import TreeOrModel, tree_of
from funtree.core.nodes import Binary, Leaf, Split, Tree, question_of
from funtree.core.stats import Stats
from funtree.core.walk import leaf_count
from funtree.core.wording import MARK, MARK_NOTE, ROOM, format_value, outcome, stated, support
from funtree.errors import whole
from funtree.export.captions import conditions, filler_notes, named_prediction, unnamed_cells
from funtree.infer.rules import rules
from funtree.stage import stage
from funtree.support.figures import figure

PART_DEPTH = 32
LISTED_LABELS = 10

Subtree = tuple[Tree, int]  # a subtree, and its depth in the whole tree
Phrases = Callable[[Split | Binary], list[str]]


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
    """
    limit = None if max_depth is None else whole("max_depth", max_depth, least=0)
    room = None if width is None or full else whole("width", width, least=1)
    marked = False

    def phrases(node: Split | Binary) -> list[str]:
        nonlocal marked
        found = conditions(node, room)
        if others := unnamed_cells(question_of(node)):
            found[node.default] += f" (or {others})" if full else MARK
            marked = not full
        return found

    parts: list[Subtree] = [(tree_of(tree), 0)]
    # Writing a part may add others to the list, which this loop then reaches too.
    text = "\n\n".join(
        "\n".join(_outline(f"part {i + 1}" if i else "all rows", part, limit, parts, phrases))
        for i, part in enumerate(parts)
    )
    return "\n".join([text, *[MARK_NOTE] * marked, *filler_notes(tree)])


def rule_lines(tree: TreeOrModel, *, width: int | None = ROOM) -> Iterator[str]:
    """A tree's rules, with its default branches marked as in `to_text`."""
    phrase = partial(briefly, mark=MARK, room=width)
    lines = (rule.worded(phrase) for rule in rules(tree))
    return chain(lines, [MARK_NOTE] if tree_of(tree).children else [], filler_notes(tree))


def _outline(
    title: str, part: Subtree, limit: int | None, parts: list[Subtree], phrases: Phrases
) -> Iterator[str]:
    top, start = part
    pending = [(top, start, title, "")]
    while pending:
        node, depth, line, indent = pending.pop()
        if isinstance(node, Leaf):
            yield f"{line} → {outcome(node.stats)}  [{_support(node.stats)}]"
        elif depth == limit:
            hidden = figure(leaf_count(node))
            yield f"{line} … {hidden} leaves hidden  [{_summary(node.stats)}]"
        elif depth == start + PART_DEPTH:
            parts.append((node, depth))
            yield f"{line} … see part {len(parts)}"
        else:
            yield f"{line}  [{_summary(node.stats)}]"
            strokes = [("├─ ", "│  ")] * (len(node.children) - 1) + [("└─ ", "   ")]
            branches = list(zip(node.children, phrases(node), strokes, strict=True))
            for child, phrase, (fork, stem) in reversed(branches):
                pending.append((child, depth + 1, indent + fork + phrase, indent + stem))


def _support(stats: Stats) -> str:
    """How much of a leaf's weight its prediction rests on."""
    if stats.task == "classification" and stats.n:
        return f"{figure(stats.mass[stats.predicted])} of {figure(stats.n)}{stated(stats)}"
    return support(stats)


def _summary(stats: Stats) -> str:
    if not stats.n:
        return support(stats)
    if stats.task == "regression":
        return f"n = {figure(stats.n)}, {named_prediction(stats)}"
    present = [(label, mass) for label, mass in zip(stats.labels, stats.mass, strict=True) if mass]
    if len(present) > LISTED_LABELS:
        return f"n = {figure(stats.n)}, {figure(len(present))} classes"
    return ", ".join(f"{format_value(label)}: {figure(mass)}" for label, mass in present)
