"""The rule that covers each of many rows, as `explain` gives it for one."""

from functools import cache
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from funtree.core.model import TreeOrModel, fillers_of
from funtree.core.nodes import tree_table
from funtree.infer.predict import Routed
from funtree.infer.premises import irregular_rows
from funtree.infer.rules import LeafPath, Rule, leaf_paths
from funtree.routing.layout import layout_of
from funtree.routing.router import route


def rules_met(tree: TreeOrModel, rows: Routed) -> tuple[list[Rule], NDArray[np.intp]]:
    """The rules that cover some rows, and the place of each row's rule among those.

    Two rows share a rule if they share a leaf of the tree, and of each filler that they need.
    """
    columns, paths = rows.columns, list(leaf_paths(tree))
    leaf = ids = rows.leaf_ids()
    for name, filler in fillers_of(tree).items():
        if (missing := columns[name].missing()).any():
            table = tree_table(filler)
            filled_by = np.where(missing, 1 + route(layout_of(table), len(leaf), columns), 0)
            ids = np.unique(ids * (1 + len(table)) + filled_by, return_inverse=True)[1]
    _, firsts, ids = np.unique(ids, return_index=True, return_inverse=True)
    cells = {name: column.take(firsts).cells() for name, column in columns.items()}

    def rule_of(place: int, way: LeafPath) -> Rule:
        return next(way.rules(lambda step: step.takes(cells[step.feature][place])))

    return [rule_of(place, paths[at]) for place, at in enumerate(leaf[firsts].tolist())], ids


def premises_met(tree: TreeOrModel, rows: Routed) -> list[str]:
    """The conditions of each row's rule, in words that are true of that row."""
    (rules, ids), irregular = rules_met(tree, rows), irregular_rows(tree, rows.columns)

    @cache
    def words(place: int, *has: bool) -> str:
        known = rules[place].known.besides(compress(irregular, has))
        return known.premises(rules[place].conditions, room=None)

    return list(map(words, ids.tolist(), *(mask.tolist() for mask in irregular.values())))
