"""Writing a path's certificate. The docstring of `checker` has the format and the proof."""

import json
from collections.abc import Iterable, Sequence
from decimal import Decimal
from fractions import Fraction

from funtree.core.model import TreeOrModel, tree_of
from funtree.core.nodes import Tree
from funtree.core.nodes import nodes as preorder
from funtree.core.stats import Stats
from funtree.costs import Cost, error, exactly, traits
from funtree.objectives.plain import objective_of
from funtree.pruning.schedule import Schedule, schedule
from funtree.stage import stage
from funtree.support.numbers import Exact


@stage
def certificate(tree: TreeOrModel, /, *, cost: Cost = error) -> str:
    """A proof, in JSON, that the tree's pruning path under `cost` is its true sequence.

    `funtree check FILE` checks it. So does `funtree/verify/certificates/checker.py`, which needs
    only Python. The checker works out `error` and `gini` from the stats of a tree without verdicts,
    and takes any other cost as given. The proof is exact, so under `entropy` it keeps apart two
    steps that differ only by the rounding of logarithms.
    """
    price = exactly(cost)
    plan = schedule(tree_of(tree), price)
    outline, falls = plan.table, plan.collapse_steps.tolist()
    every = list(preorder(plan.tree))
    costs = [price(node.stats) for node in every]
    margins = _margins(plan, costs)
    cuts: list[list[int]] = [[] for _ in plan.alphas]
    for t, fall in enumerate(falls):
        if fall and (t == 0 or fall < falls[outline.parents[t]]):
            cuts[fall].append(t)

    nodes = (
        {"children": len(node.children), "stats": _amounts(node.stats), "cost": _text(costs[t])}
        | ({"margin": _text(margins[t])} if node.children else {})
        for t, node in enumerate(every)
    )
    steps = (
        {"alpha": _text(alpha), "leaves": leaves, "rise": _text(rise), "cuts": cut}
        for alpha, leaves, rise, cut in zip(plan.alphas, plan.leaves, plan.rises, cuts, strict=True)
    )
    return (
        '{\n"format": "funtree-certificate",\n"version": 1,\n'
        f'"cost": "{_formula(cost, every)}",\n'
        f'"root_cost": "{_text(costs[0])}",\n'
        f'"nodes": {_lines(nodes)},\n"steps": {_lines(steps)}\n}}\n'
    )


def _margins(plan: Schedule, costs: Sequence[Fraction]) -> dict[int, Fraction]:
    """What each split is worth at the alpha of its fall, with those that fall with it."""
    margins: dict[int, Fraction] = {}
    for t, children in reversed(list(enumerate(plan.table.children))):
        if fall := plan.collapse_steps.item(t):
            saved = costs[t] - sum(costs[c] for c in children)
            below = sum(
                margins[c] for c in children if plan.collapse_steps[c] == fall and margins[c] > 0
            )
            margins[t] = saved - plan.alphas[fall] * (len(children) - 1) + below
    return margins


def _formula(cost: Cost, nodes: Sequence[Tree]) -> str:
    """The checker's name for the cost, if it can work that out from stats alone."""
    if traits(cost).is_loss and not any(node.stats.verdict for node in nodes):
        return objective_of(nodes[0].stats).title
    return "gini" if traits(cost).name == "gini" else "given"


def _amounts(stats: Stats) -> list[str]:
    return list(map(_text, stats.sums))


def _text(number: Exact) -> str:
    """A fraction of any length. Python's own `str` refuses integers of over 4,300 digits."""
    above, below = map(Decimal, number.as_integer_ratio())
    return f"{above}" if below == 1 else f"{above}/{below}"


def _lines(records: Iterable[object]) -> str:
    return "[\n" + ",\n".join(map(json.dumps, records)) + "\n]"
