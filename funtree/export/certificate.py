"""Writing a path's certificate. `verify/certificates/checker.py` has the format and the proof."""

import json
from collections.abc import Iterable, Sequence
from fractions import Fraction

from funtree.core.model import TreeOrModel, tree_of
from funtree.core.stats import Stats
from funtree.costs import Cost, error, exactly, traits
from funtree.export.tree_file import file_digest
from funtree.objectives.plain import objective_of
from funtree.pruning.schedule import Schedule, schedule
from funtree.stage import stage
from funtree.support.figures import ratio


@stage
def certificate(tree: TreeOrModel, /, *, cost: Cost = error) -> str:
    """A proof, in JSON, that the tree's pruning path under `cost` is its true sequence.

    It names the tree by the SHA-256 of the bare tree's file. `funtree check` checks it, and so
    does `funtree/verify/certificates/checker.py`, which needs only Python. The proof is exact, so
    under `entropy` it keeps apart two steps that differ only by the rounding of logarithms.
    """
    price = exactly(cost)
    plan = schedule(tree_of(tree), price)
    stats, collapsed_at = list(plan.table.stats), plan.collapse_steps.tolist()
    costs = list(map(price, stats))
    margins = _margins(plan, costs)
    cuts: list[list[int]] = [[] for _ in plan.alphas]
    for t, (step, parent) in enumerate(zip(collapsed_at, plan.table.parents.tolist(), strict=True)):
        if step and (t == 0 or step < collapsed_at[parent]):
            cuts[step].append(t)

    nodes = (
        {"children": arity, "stats": list(map(ratio, stats[t].sums)), "cost": ratio(costs[t])}
        | ({"margin": ratio(margins[t])} if arity else {})
        for t, arity in enumerate(plan.table.arities.tolist())
    )
    steps = (
        {"alpha": ratio(alpha), "leaves": leaves, "rise": ratio(rise), "cuts": cut}
        for alpha, leaves, rise, cut in zip(plan.alphas, plan.leaves, plan.rises, cuts, strict=True)
    )
    return (
        '{\n"format": "funtree-certificate",\n"version": 2,\n'
        f'"tree": "{file_digest(tree_of(tree))}",\n'
        f'"cost": "{_formula(cost, stats)}",\n'
        f'"root_cost": "{ratio(costs[0])}",\n'
        f'"nodes": {_lines(nodes)},\n"steps": {_lines(steps)}\n}}\n'
    )


def _margins(plan: Schedule, costs: Sequence[Fraction]) -> dict[int, Fraction]:
    """What each split is worth at the alpha that collapses it, with those that go at that step."""
    margins: dict[int, Fraction] = {}
    collapsed_at = plan.collapse_steps.tolist()
    for t, children in reversed(list(enumerate(plan.table.children))):
        if step := collapsed_at[t]:
            saved = costs[t] - sum(costs[c] for c in children)
            below = sum(margins[c] for c in children if collapsed_at[c] == step and margins[c] > 0)
            margins[t] = saved - plan.alphas[step] * (len(children) - 1) + below
    return margins


def _formula(cost: Cost, stats: Sequence[Stats]) -> str:
    """The checker's name for the cost, if it can work that out from stats alone."""
    if traits(cost).is_loss and not any(each.verdict for each in stats):
        return objective_of(stats[0]).title
    return "gini" if traits(cost).name == "gini" else "given"


def _lines(records: Iterable[object]) -> str:
    return "[\n" + ",\n".join(map(json.dumps, records)) + "\n]"
