"""Rows, prunings and alphas that suit one tree, aimed at the places where it changes its mind."""

from collections import defaultdict
from datetime import date, timedelta
from math import inf, nextafter

from hypothesis import strategies as st

from funtree.core.nodes import Binary, Split, Tree, nodes
from funtree.core.questions import AtMost, IsKnown, OneOf
from funtree.core.values import Value


def rows_for(
    tree: Tree, *, missing: bool = True, unseen: bool = True
) -> st.SearchStrategy[dict[str, Value]]:
    """A row with a cell for each feature of the tree: at and beside thresholds, seen or not."""
    cells: defaultdict[str, list[Value]] = defaultdict(list)
    named: defaultdict[str, list[Value]] = defaultdict(list)
    for node in nodes(tree):
        match node:
            case Split(_, name, values):
                named[name] += [v for v in values if v is not None]
            case Binary(_, OneOf(name, left, right)):
                named[name] += sorted(left | right)
            case Binary(_, AtMost(name, float() as t)):
                cells[name] += [t, nextafter(t, inf), nextafter(t, -inf)]
            case Binary(_, AtMost(name, int() as t)):
                cells[name] += [t, t + 1, t - 1]
            case Binary(_, AtMost(name, date() | timedelta() as t)):
                cells[name] += [t, t + timedelta(1)]
            case Binary(_, AtMost(name, t)):
                cells[name] += [t]
            case Binary(_, IsKnown(name)):
                cells[name] += []
    for name, values in named.items():
        cells[name] += values
        if unseen and not isinstance(values[0], bool):
            cells[name].append(max(values) + ("?" if isinstance(values[0], str) else 1))
    return st.fixed_dictionaries(
        {
            name: st.sampled_from([*dict.fromkeys(values or [0.0]), *[None] * missing])
            for name, values in cells.items()
        }
    )
