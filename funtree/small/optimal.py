"""Trees that are proved to have the least loss of all within a depth.

CART's pruned tree is the one to beat. The `solver` looks for a better one in floats, and proves a
bound. Its tree is then counted exactly, and the bound lowered by what rounding may have hidden.
"""

from collections.abc import Callable
from fractions import Fraction
from math import ceil
from typing import NamedTuple, final

from attrs import field, frozen

from funtree.core.nodes import Leaf, Tree, tree_from
from funtree.core.stats import Stats
from funtree.core.tree_table import TreeTable
from funtree.core.walk import leaf_count, walk
from funtree.data.dataset import Dataset
from funtree.errors import DataError, whole
from funtree.grow.cart import cart
from funtree.grow.refit import refit, regrow
from funtree.grow.training import training
from funtree.objectives.plain import objective_of
from funtree.pruning.optimal import loss, prune
from funtree.small.problem import Problem, problem_of
from funtree.small.solver import CutTree, Solver
from funtree.stage import stage
from funtree.support.figures import legible
from funtree.support.numbers import Number, nearest, non_negative

BUDGET = 10**10

_TIED = Fraction(1, 10**6)  # the share of a loss that rounding may hide from a proof


def _brief(amount: Fraction) -> str:
    return str(legible(amount, digits=6))


@final
@frozen
class Optimum:
    """The best tree found, its cost + alpha * leaves, and a loss that no tree gets under."""

    tree: Tree = field(repr=lambda tree: f"<{leaf_count(tree)} leaves>")
    loss: Fraction = field(repr=_brief)
    lower_bound: Fraction = field(repr=_brief)
    proven: bool


class Progress(NamedTuple):
    """How far a search has got, from 0 to 1, and its figures so far."""

    done: float
    loss: float
    lower_bound: float


@stage
def optimal_tree(
    data: Dataset,
    /,
    *,
    max_depth: int,
    alpha: Number = 0,
    budget: int = BUDGET,
    progress: Callable[[Progress], object] | None = None,
) -> Optimum:
    """The binary tree with the least cost + alpha * leaves of all within `max_depth`.

    Every threshold and subset of levels is allowed for, with missing cells on either side. Losses
    within a millionth of each other may be tied. The result is not `proven` if `budget` steps do
    not suffice, if a column has over 12 levels, of whose subsets only some are tried, or if a few
    rows outweigh the rest beyond a float's precision. `progress` is called now and then.

    >>> from funtree import dataset
    >>> data = dataset({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "y": list("noon")})
    >>> optimal_tree(data, max_depth=2, alpha=0.25)
    Optimum(tree=<4 leaves>, loss=1, lower_bound=1, proven=True)
    """
    rows = training(data)
    objective = objective_of(data)
    is_squared = objective.split_loss == "squared_error" and not objective.fits_equations
    if not objective.judges_labels and not is_squared:
        raise DataError(
            f"optimal_tree has proofs for errors, their prices and squared error, not {objective}"
        )
    depth = min(whole("max_depth", max_depth, least=0), len(rows) - 1)
    price, budget = non_negative("alpha", alpha), whole("budget", budget, least=1)
    if not (progress is None or callable(progress)):
        raise ValueError(f"progress must be a function, not {progress!r}")
    greedy = cart(data, max_depth=depth)
    trees, problem, bound = [prune(greedy, alpha=price)], None, None
    if greedy.children and loss(Leaf(greedy.stats)) > price:
        problem = problem_of(rows)
        tree, bound = _solved(problem, depth, price, trees[0], budget, progress)
        tree = refit(tree, data=data)
        trees.append(prune(tree if bound is None else _grown_on(tree, data, depth), alpha=price))
    best = min(trees, key=lambda tree: (loss(tree, alpha=price), leaf_count(tree)))
    least = loss(best, alpha=price)
    bound = least if bound is None else min(bound, least)
    if problem and (error_bound := _error_bound(problem, depth, price)) > least * _TIED:
        bound = max(bound - error_bound, problem.constant + price)
    return Optimum(best, least, bound, bound == least)


def _solved(
    problem: Problem,
    depth: int,
    price: Fraction,
    rival: Tree,
    budget: int,
    progress: Callable[[Progress], object] | None,
) -> tuple[Tree, Fraction | None]:
    """The questions of the best tree found; and a bound, unless it or the rival is optimal."""
    keys, alpha = problem.keys, nearest(price / problem.unit)
    if depth == 1:
        return _as_tree(problem, None, rival.stats), None
    cap = problem.scaled(loss(rival, alpha=price))

    def proved(bound: float) -> float:
        return max(bound, floor) if problem.is_exhaustive else floor

    def watch(level: int, cost: float, bound: float, settled: float) -> None:
        done = max(1 - max(solver.steps_left, 0) / budget, settled if level == depth else 0)
        figures = min(cost, cap), min(cost, cap, proved(bound) if level == depth else floor)
        if progress:
            progress(Progress(done, *(nearest(problem.unscaled(each)) for each in figures)))

    solver = Solver(problem, alpha, budget, depth, watch if progress else None)
    floor = solver.floor(keys, depth) + 2 * alpha  # the bare root is among the rivals
    found, cost, bound = solver.solve(keys, depth, cap)
    tree, bound = _as_tree(problem, found, rival.stats), proved(bound)
    if bound >= min(cost, cap) - problem.tolerance:
        return tree, None
    bound = max(bound - problem.tolerance, 0)
    return tree, problem.unscaled(ceil(bound) if problem.is_whole and not alpha else bound)


def _error_bound(problem: Problem, depth: int, price: Fraction) -> Fraction:
    """What the solver may have overlooked by taking close costs as tied, once for each leaf."""
    if problem.is_whole and not price:
        return Fraction(0)
    return Fraction(problem.tolerance) * problem.unit * min(2**depth, len(problem.savings))


def _as_tree(problem: Problem, found: CutTree | None, stats: Stats) -> Tree:
    """The solver's tree with real questions. Every node holds these stats until it is counted."""
    arities, tests, defaults = [], [], []
    pending = [(problem.keys, found, True)]  # rows, their tree, and whether they may be split
    while pending:
        keys, node, may_split = pending.pop()
        if node:
            split = node.column, problem.left_of(keys, node.column, node.cut)
        elif may_split and (stump := problem.best_stump(keys)):
            split = stump
        else:
            arities.append(0)
            continue
        sides = problem.divided(keys, split[1])
        test, default, swapped = problem.separator(split[0], *sides)
        arities.append(2)
        tests.append(test)
        defaults.append(default)
        below = (node.left, node.right) if node else (None, None)
        children = [(side, each, bool(node)) for side, each in zip(sides, below, strict=True)]
        pending += children if swapped else reversed(children)
    return tree_from(TreeTable(arities, [stats] * len(arities), tests, defaults))


def _grown_on(tree: Tree, data: Dataset, depth: int) -> Tree:
    """A search that was cut short may have left room below its leaves."""
    for address, node in list(walk(tree)):
        if not node.children and len(address) < depth:
            tree = regrow(tree, data=data, at=address, grow=cart(max_depth=depth - len(address)))
    return tree
