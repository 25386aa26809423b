"""Laws of one tree: its stats add up, and its rules give every row exactly one answer."""

from collections.abc import Iterable

from toolz import concat, unique

from funtree.core.nodes import Tree
from funtree.core.stats import combined
from funtree.core.walk import walk
from funtree.errors import TreeError
from funtree.infer.rules import Rule
from funtree.laws.violation import Violation, spell_row, spell_stats
from funtree.verify.budget import DEFAULT_BUDGET, Budget
from funtree.verify.partition import gap, overlap
from funtree.verify.regions import Space


def additive(tree: Tree) -> Violation | None:
    """Every parent's stats are the sum of its children's. The witness is a parent's address."""
    for address, node in walk(tree):
        if node.children and not _adds_up(node):
            parts = " + ".join(spell_stats(child.stats) for child in node.children)
            where = f"the node at {address}" if address else "the root"
            message = f"{where} holds {spell_stats(node.stats)}, but its children hold {parts}"
            return Violation("additive", message, address)
    return None


def exclusive_and_complete(
    rules: Iterable[Rule], *, budget: int = DEFAULT_BUDGET
) -> Violation | None:
    """Exactly one rule covers each possible row. The witness is a row that two cover, or none."""
    given, steps = _rules(rules), Budget(budget)
    # The rules' tree must accept the witness, even if the rules that tested a feature are gone.
    needs = concat(each.values() for each in unique((rule.needs for rule in given), key=id))
    space = Space(concat(rule.conditions for rule in given), needs)
    regions = [space.region(rule.conditions) for rule in given]
    if pair := overlap(regions, space, steps):
        first, second = (given[place] for place in pair)
        row = space.row(space.region(first.conditions + second.conditions))
        message = f"rules {pair[0]} and {pair[1]} both cover {spell_row(row)}: {first}; {second}"
    elif (hole := gap(regions, space, steps)) is not None:
        row = space.row(hole)
        message = f"no rule covers {spell_row(row)}"
    else:
        return None
    return Violation("exclusive_and_complete", message, row)


def _adds_up(node: Tree) -> bool:
    try:
        return combined(child.stats for child in node.children) == node.stats
    except TreeError:  # the children differ in task or labels
        return False


def _rules(rules: Iterable[Rule]) -> list[Rule]:
    if isinstance(rules, Tree):
        raise TreeError("expected rules, not a tree: pass rules(tree)")
    given = list(rules)
    for rule in given:
        if not isinstance(rule, Rule):
            raise TreeError(f"expected a Rule, not {type(rule).__name__}")
    return given
