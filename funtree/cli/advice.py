"""Why pruning left only the root, and what to do about it.

A remedy that needs another fit is tried first, and is advised only if it gives a useful tree.
"""

from argparse import Namespace
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

from funtree import costs
from funtree.cli.choosing import Choice
from funtree.cli.options import cost
from funtree.cli.output import spelled
from funtree.core.nodes import Tree
from funtree.core.stats import Counts
from funtree.core.wording import spell
from funtree.costs import Cost
from funtree.data.dataset import Dataset
from funtree.errors import option
from funtree.pruning.path import pruning_path
from funtree.selection.sizes import steps_of
from funtree.support.figures import legible, percent
from funtree.support.tabular import printable

Refit: TypeAlias = Callable[[Namespace], Choice]

_TINY = 50  # rows, of which a fold holds too few to tell a good split from luck
_COMMON = 0.7  # the share at which one class may be the best guess in every leaf
_MANY_LEVELS = 20
_LEAF_SHARE = 50  # a leaf of a fiftieth of the rows is too large to fit noise
_INSTEAD = "in place of any other pruning option"


def is_tiny(data: Dataset) -> bool:
    """Whether the table is so small that the grown tree is worth seeing whole."""
    return len(data) <= _TINY


def why_only_the_root(choice: Choice, data: Dataset, args: Namespace, refit: Refit) -> str:
    """The likely cause, and on a second line the options that mend it, if any do."""
    if choice.method == "alpha" and (alpha := _last_alpha(choice, cost(args))):
        return f"None saves as much as a leaf costs.\nGive --alpha {alpha} to keep the best."
    if choice.scores and min(each.error for each in choice.scores) < choice.scores[-1].error:
        return "Some help, but by less than the margin allowed.\nGive --within-se 0 to keep them."
    if is_tiny(data):
        return (
            f"{len(data)} rows are too few to show that any helps on new ones.\n"
            f"Give --no-prune, {_INSTEAD}, to keep the grown tree."
        )
    for cause, name, value in _suspects(choice.grown, data, args):
        given = [*(args.ignore or ()), value] if name == "ignore" else value
        if _is_useful(refit(Namespace(**vars(args) | {name: given}))):
            return f"{cause}\nGive {printable(spelled(option(name, value)))} to get a tree."
    if (cause := _imbalance(choice.grown)) and (alpha := _last_alpha(choice, costs.gini)):
        return (
            f"{cause}\nGive --cost gini --alpha {alpha}, {_INSTEAD}, "
            "to see where the others are likeliest."
        )
    return (
        f"No column predicts {printable(data.target.name)} better than one guess for all rows.\n"
        "The grown tree probably fits noise: check the target, or add other columns."
    )


def _last_alpha(choice: Choice, price: Cost) -> str:
    """An alpha that selects the last step before the root; empty if none does."""
    steps = (
        steps_of(choice.sizes, price) if choice.sizes else pruning_path(choice.grown, cost=price)
    )
    last = next((step for step in steps[-2::-1] if step.alpha < step.until), None)
    return str(legible(last.alpha, last.until, floats=False)) if last else ""


def _imbalance(tree: Tree) -> str:
    """That one class outnumbers the others by far; empty if none does."""
    root = tree.stats
    if not isinstance(root, Counts) or (share := max(root.mass) / root.n) < _COMMON:
        return ""
    common = spell(root.labels[root.mass.index(max(root.mass))])
    return f"The class {common} is {percent(share)} of the rows, and the best guess everywhere."


def _suspects(tree: Tree, data: Dataset, args: Namespace) -> Iterator[tuple[str, str, Any]]:
    """Each cause that the table makes likely, with the option and value that would remove it."""
    widest = max(data.schema.features, key=lambda feature: len(feature.levels))
    if len(widest.levels) > _MANY_LEVELS:
        many = f"The {len(widest.levels):,} categories of {printable(widest.name)}"
        yield f"{many} fit noise, and hide the splits that help.", "ignore", widest.name
    may_choose = "objective" in args and data.objective is None and args.learner != "optimal"
    if may_choose and (cause := _imbalance(tree)):
        remedy = "A probability objective finds where the others are likelier."
        yield f"{cause} {remedy}", "objective", "log_loss"
    if args.learner in (None, "cart") and args.min_leaf is None:
        least = max(5, len(data) // _LEAF_SHARE)
        yield "Small leaves fit noise, and hide the splits that help.", "min_leaf", least


def _is_useful(choice: Choice) -> bool:
    """Whether the tree has splits, and beats the root by more than luck where that was measured."""
    if not choice.scores or choice.step is None:
        return bool(choice.tree.children)
    best, root = choice.scores[choice.step[0]], choice.scores[-1]
    return best.error + best.se < root.error
