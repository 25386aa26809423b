"""Why a row is predicted as it is: the conditions that suffice."""

from typing import Any

from attrs import evolve
from toolz import keyfilter

from funtree.core.model import TreeOrModel
from funtree.infer.rules import Rule, explain, predicted_by
from funtree.infer.selectors import Scope
from funtree.stage import stage
from funtree.support.budget import DEFAULT_BUDGET, StepBudget
from funtree.verify.domain import Domain
from funtree.verify.overlay import any_true


@stage
def sufficient_reason(
    tree: TreeOrModel, row: Any, *, scope: Scope = "all", budget: int = DEFAULT_BUDGET
) -> Rule:
    """Those conditions of `explain`'s rule that force its prediction, with none to spare.

    Every row that meets them gets the prediction, whatever its other cells are or lack. Several
    such sets may exist: conditions are dropped from the root down, which need not leave the fewest.
    The rule can span many leaves, so it has no stats. In a linear tree, it forces an equation.

    `scope` and `budget` are as for `violation`.
    """
    rule, steps, domain = explain(tree, row), StepBudget(budget), Domain([tree], scope=scope)
    otherwise = domain.diagram(lambda stats: predicted_by(stats) != rule.prediction)
    universe, own = domain.universe, domain.space.box(rule.conditions)
    # A cell that the row has and the scope lacks can be all that meets a condition.
    box = {**universe, **{name: atoms & universe[name] or atoms for name, atoms in own.items()}}
    kept = set()
    for name, atoms in own.items():
        gained = {**box, name: universe[name] & ~atoms}
        if gained[name] and any(domain.reachable(otherwise, [gained], any_true, steps)):
            kept.add(name)
        else:
            box[name] |= universe[name]
    return evolve(
        rule,
        conditions=[each for each in rule.conditions if each.feature in kept],
        stats=None,
        defaults=keyfilter(kept.__contains__, rule.defaults),
        scope=scope,
    )
