"""Why `fit` gave one leaf: the table allows no split, an option forbids them all, or none helps.

An option is blamed by trying without it, and a remedy that needs another fit is tried first.
"""

import warnings
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import Any, TypeAlias, cast

import funtree as ft
from funtree.cli.arguments import LEARNERS, OPTIMAL_DEPTH, Arguments, builder_from, flag
from funtree.cli.output import with_flags
from funtree.cli.reading import AnyTable
from funtree.cli.summary import Fit
from funtree.core.wording import format_value
from funtree.errors import option
from funtree.grow.builders import tree_built
from funtree.grow.monotone import other_label, outcome_text
from funtree.objectives.plain import objective_of
from funtree.support.figures import figure, legible, percent
from funtree.support.table import printable

Retry: TypeAlias = Callable[[Arguments], Fit]

_TINY = 50  # rows, of which a fold holds too few to tell a good split from luck
_MAJORITY = 0.7  # the share at which one class may be the best guess in every leaf
_MANY_LEVELS = 20
_LEAF_SHARE = 50  # a leaf of a fiftieth of the rows is too large to fit noise
_INSTEAD = "in place of any other pruning option"


# Each option that can forbid a split, with the settings under which it forbids none.
_RELAXED: dict[str, dict[str, object]] = {
    "min_split": {"min_split": None},
    "min_leaf": {"min_leaf": None},
    "min_weight": {"min_weight": None},
    "min_impurity": {"min_impurity": None},
    "monotone": {"monotone": None, "label": None},
    "min_level": {"min_level": 1},
    "min_gain": {"min_gain": None},
    "min_cases": {"min_cases": Fraction(1, 1000)},
}
_FORBIDS = {
    "min_split": "The table has fewer rows than --min-split asks.",
    "min_leaf": "No question leaves as many rows on each side as --min-leaf asks.",
    "min_weight": "No question leaves as much weight on each side as --min-weight asks.",
    "min_impurity": "The table is already as pure as --min-impurity asks.",
    "monotone": "The splits run against --monotone.",
    "min_level": "The categories are so rare that they would fit noise, and are searched as one.",
    "min_gain": "No column scores as much as --min-gain asks.",
    "min_cases": "No split that helps has as many cases in two branches as --min-cases asks.",
}


def why_one_leaf(fit: Fit, data: AnyTable, args: Arguments, retry: Retry) -> str:
    """The cause, and on a second line any remedy. `retry` fits again under other options."""
    with warnings.catch_warnings(action="ignore", category=ft.DataWarning):  # all were printed
        if fit.grown.children:
            return f"Pruning left no split. {_why_pruned(fit, data, args, retry)}"
        cause = _fault_of_table(fit, data) or _fault_of_limits(data, args)
        return f"No split was made. {cause or _no_gain(fit, args)}"


def _target(data: AnyTable) -> str:
    return printable(data.schema.target or "the target")


def _fault_of_table(fit: Fit, data: AnyTable) -> str:
    """Why no options could split these rows; empty if some could."""
    root, rows = fit.grown.stats.bare, "row of positive weight" if data.schema.weight else "row"
    if len(data) == 1:
        return "The table has only one row."
    if isinstance(root, ft.Rewards) and not root.regret:
        return f"No {rows} gains more by another action than by {format_value(root.prediction)}."
    if not ft.costs.error(root):
        return f"Every {rows} has {_target(data)} = {format_value(root.prediction)}."
    if not data.schema.features:
        return f"The table has no column to ask about, besides {_target(data)}."
    if isinstance(data, ft.Dataset) and objective_of(data).fits_equations:
        data = data.with_objective(None)  # whose trees split wherever they can
    if not ft.cart(data, max_depth=1, min_level=1).children:
        return f"Every {rows} has the same features, so no question can tell them apart."
    return ""


def _fault_of_limits(data: AnyTable, args: Arguments) -> str:
    """Which options forbid every split; empty if they do not."""
    if args.max_depth == 0 or args.max_leaves == 1:
        return f"{'--max-depth 0' if args.max_depth == 0 else '--max-leaves 1'} allows none."
    if args.learner == "optimal":
        return ""

    def splits(others: Arguments) -> bool:
        # The search starts from cart's tree. C4.5 may need a second level to justify the first.
        learner = "cart" if args.learner == "search" else args.learner
        depth = args.max_depth if args.learner == "c45" else 1
        stump = others.replace(learner=learner, max_depth=depth, max_leaves=None, no_teacher=None)
        return ft.leaf_count(tree_built(builder_from(stump)(data))) > 1

    options = LEARNERS[args.learner_name] + (("min_level",) if args.learner == "search" else ())
    blamed = [name for name in _RELAXED if name in options]
    if not splits(_relaxed(args, blamed)):
        return ""
    for name in blamed[::-1]:  # an option is cleared if relaxing the others is enough
        if splits(_relaxed(args, others := [each for each in blamed if each != name])):
            blamed = others
    if blamed == ["monotone"]:
        return _against_trends(data, args, splits)
    causes = " ".join(map(_FORBIDS.__getitem__, blamed))
    return causes and f"{causes}\n{_remedy(blamed, args)}"


def _relaxed(args: Arguments, names: Sequence[str]) -> Arguments:
    return args.replace(**{key: value for name in names for key, value in _RELAXED[name].items()})


def _remedy(blamed: Sequence[str], args: Arguments) -> str:
    if args.learner == "search" and "min_level" in blamed:
        return "Only --learner cart, with --min-level 1, can search them apart."
    steps = (f"{'drop' if name == 'monotone' else 'lower'} {flag(name)}" for name in blamed)
    return f"To allow one, {' and '.join(steps)}."


def _against_trends(data: AnyTable, args: Arguments, works: Callable[[Arguments], bool]) -> str:
    """That `--monotone` is the cause. The other label is advised if it `works`."""
    rows = cast("ft.Dataset", data)
    cause = f"The splits run against --monotone, which is about {outcome_text(rows, args.label)}."
    other = other_label(rows, args.label)
    if other is not None and works(args.replace(label=other)):
        remedy = printable(with_flags(option("label", other)))
        return f"{cause}\nGive {remedy} to get a tree, if that is the label that you meant."
    return f"{cause}\nCheck its directions, or drop it."


def _no_gain(fit: Fit, args: Arguments) -> str:
    """Why the learner made none of the splits that were open to it."""
    if args.learner in ("id3", "c45") and not args.is_by_size:
        return (
            f"No column gains enough by itself for {args.learner} to keep a split on it.\n"
            "Try --learner cart, which splits even so, since the gain may come a level later."
        )
    if objective_of(fit.grown.stats).fits_equations:
        return "No two equations fit the rows better than one does, by more than luck."
    found = "No tree that was found"
    if fit.optimum and fit.optimum.proven:
        found = f"No tree within depth {args.max_depth or OPTIMAL_DEPTH}"
    if fit.optimum and args.alpha:
        return f"{found} saves as much as its leaves cost under --alpha."
    root = fit.grown.stats
    if root.task != "classification" or root.objective is not None:
        return f"{found} loses less than one leaf does."
    remedy = "balanced" if args.learner == "optimal" else "log_loss"
    advice = f"\nIf a class is rare, try --objective {remedy}."
    cause = f"{found} makes fewer errors than one leaf does."
    return cause if args.learner in ("id3", "c45") else cause + advice


def is_tiny(data: AnyTable) -> bool:
    """Whether the table is so small that the grown tree is worth seeing whole."""
    return len(data) <= _TINY


def _why_pruned(fit: Fit, data: AnyTable, args: Arguments, retry: Retry) -> str:
    """Why pruning left only the root."""
    if fit.method == "alpha" and (alpha := _last_alpha(fit, args.cost_function)):
        return f"None saves as much as a leaf costs.\nGive --alpha {alpha} to keep the best."
    if fit.scores and min(each.error for each in fit.scores) < fit.scores[-1].error:
        return "Some help, but by less than the margin allowed.\nGive --within-se 0 to keep them."
    if fit.tree.stats.equation:
        return "One equation predicts new rows as well as several do."
    if args.monotone and _is_useful(retry(args.replace(**_RELAXED["monotone"]))):
        return _against_trends(data, args, lambda other: _is_useful(retry(other)))
    if is_tiny(data):
        return (
            f"{len(data)} rows are too few to show that any helps on new ones.\n"
            f"Give --no-prune, {_INSTEAD}, to keep the grown tree."
        )
    for cause, name, value in _likely_causes(fit.grown, data, args):
        setting = [*(args.ignore or ()), value] if name == "ignore" else value
        if _is_useful(retry(args.replace(**{name: setting}))):
            return f"{cause}\nGive {printable(with_flags(option(name, value)))} to get a tree."
    if (cause := _imbalance(fit.grown)) and (alpha := _last_alpha(fit, ft.costs.gini)):
        return (
            f"{cause}\nGive --cost gini --alpha {alpha}, {_INSTEAD}, "
            "to see where the others are likeliest."
        )
    if isinstance(fit.tree.stats, ft.Rewards):
        return "No column shows where another action earns more, beyond the noise in the rewards."
    return (
        f"No column predicts {_target(data)} better than one guess for all rows.\n"
        "The grown tree probably fits noise: check the target, or add other columns."
    )


def _last_alpha(fit: Fit, cost: ft.Cost) -> str:
    """An alpha that selects the last step before the root; empty if none does."""
    last = next((step for step in fit.path(cost)[-2::-1] if step.alpha < step.until), None)
    return str(legible(last.alpha, last.until, floats=False)) if last else ""


def _imbalance(tree: ft.Tree) -> str:
    """That one class outnumbers the others by far; empty if none does."""
    root = tree.stats
    if not isinstance(root, ft.Counts):
        return ""
    is_stated = objective_of(root).states_population
    shares, whole = (root.shares, "population") if is_stated else (root.bare.shares, "rows")
    if (share := max(shares)) < _MAJORITY:
        return ""
    common = format_value(root.labels[shares.index(share)])
    return f"The class {common} is {percent(share)} of the {whole}, and the best guess everywhere."


def _likely_causes(
    tree: ft.Tree, data: AnyTable, args: Arguments
) -> Iterator[tuple[str, str, Any]]:
    """Each cause that the table makes likely, with the option and value that would remove it."""
    if not isinstance(data, ft.Dataset):  # a table on disk takes too long to be fitted again
        return
    widest = max(data.schema.features, key=lambda feature: len(feature.levels))
    if len(widest.levels) > _MANY_LEVELS:
        many = f"The {figure(len(widest.levels))} categories of {printable(widest.name)}"
        yield f"{many} fit noise, and hide the splits that help.", "ignore", widest.name
    may_choose = data.objective is None and args.learner != "optimal"
    if may_choose and (cause := _imbalance(tree)):
        remedy = "A probability objective finds where the others are likelier."
        yield f"{cause} {remedy}", "objective", "log_loss"
    if args.learner in (None, "cart") and args.min_leaf is None:
        least = max(5, len(data) // _LEAF_SHARE)
        yield "Small leaves fit noise, and hide the splits that help.", "min_leaf", least


def _is_useful(fit: Fit) -> bool:
    """Whether the tree has splits, and beats the root by more than luck where that was measured."""
    if not fit.scores:
        return bool(fit.tree.children)
    best, root = fit.scores[fit.index], fit.scores[-1]
    return best.error + best.se < root.error
