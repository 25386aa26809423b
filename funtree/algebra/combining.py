"""One tree that predicts a function of what several trees do.

It is the first tree, with the second in place of each leaf, and so on. The trees are laid over each
other on the provers' grid, so a question that the way to it has answered is never asked, and every
branch is reached by some row. A question whose answers all lead to the same subtree is left out.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias, cast, overload

from attrs import define
from toolz import concat

from funtree.algebra.reading import SharedReading, Test
from funtree.algebra.results import check_operands, result_of, uncounted
from funtree.core.model import Model, TreeOrModel, fillers_of
from funtree.core.nodes import Tree, tree_from, tree_table
from funtree.core.questions import IsKnown, Multiway
from funtree.core.stats import Stats
from funtree.core.tree_table import TreeTable
from funtree.core.values import Value
from funtree.errors import TreeError
from funtree.support.budget import BudgetExceeded, StepBudget
from funtree.support.figures import figure
from funtree.verify.domain import Domain
from funtree.verify.equivalence import uniform_subtrees
from funtree.verify.overlay import Decision, Diagram, Side, Terminal, parts, settled
from funtree.verify.space import Box, lowest

COMBINE_BUDGET = 3_000_000  # far below a prover's, since each step may add to the result


@overload
def combine(trees: Iterable[Tree], *, using: Callable[[Any], Any], budget: int = ...) -> Tree: ...
@overload
def combine(trees: Iterable[Model], *, using: Callable[[Any], Any], budget: int = ...) -> Model: ...
@overload
def combine(
    trees: Iterable[TreeOrModel], *, using: Callable[[Any], Any], budget: int = ...
) -> TreeOrModel: ...
def combine(
    trees: Iterable[TreeOrModel], *, using: Callable[[Any], Any], budget: int = COMBINE_BUDGET
) -> TreeOrModel:
    """The tree that predicts `using([what each tree predicts])`, for every row.

    It asks the first tree's questions first, and has no unreachable branch and no counts. Its
    results are amounts or labels as for `map_leaves`. If any tree is a Model then so is the result.
    Its size can be the product of theirs, so past `budget` steps it raises `BudgetExceeded`.

    >>> from funtree import AtMost, branch, leaf, leaves
    >>> steps = [branch(AtMost("x", limit), leaf(0.0), leaf(1.0)) for limit in (1, 2)]
    >>> [each.stats.prediction for each in leaves(combine(steps, using=sum))]
    [0.0, 1.0, 2.0]
    """
    is_several = isinstance(trees, Iterable) and not isinstance(trees, Mapping)
    if not (subjects := list(trees) if is_several else []):
        raise TreeError("combine needs a list of one or more trees")
    check_operands("combine", subjects, using)
    steps, domain, reading = StepBudget(budget), Domain(subjects), SharedReading(subjects)
    rows = domain.universe | {name: domain.space.axes[name].known for name in reading.fillers}
    predictions = [tree_table(t).stats.each(lambda stats: stats.prediction) for t in domain.trees]

    def result(leaves: Sequence[int]) -> Value:
        return result_of(using, [own[at] for own, at in zip(predictions, leaves, strict=True)])

    try:
        diagrams = [_diagram(domain, side, reading, steps) for side in range(len(subjects))]
        deque(_in_turn(diagrams, rows, steps), maxlen=0)  # a dry run fails soonest, in no memory
    except BudgetExceeded:
        are_shared = reading.fillers.keys() >= set(concat(map(fillers_of, subjects)))
        raise BudgetExceeded(
            f"combining these trees takes more than the budget of {figure(budget)} steps: "
            + "give all the same fillers with model(tree, data, fill=True), " * (not are_shared)
            + "combine fewer or smaller trees, or give a larger budget"
        ) from None
    subtrees, root = _merged(_in_turn(diagrams, rows, StepBudget(budget)), result)
    return reading.model(_tree(subtrees, root, [each.stats for each in domain.trees]))


class _Fork(NamedTuple):
    """An inner node of the result, without its children."""

    test: Test
    default: int
    arity: int


@define(eq=False, repr=False)
class _Asked(Decision):
    """A decision that remembers its question, which may have more than two sides."""

    fork: _Fork
    sides: Sequence[Side]


# A fork and the numbers of its children, or the type of a prediction and the prediction.
_Subtree: TypeAlias = tuple[Any, Any]


def _asked(test: Test, default: int, sides: Sequence[Side]) -> Diagram:
    """A question as a chain of decisions, one side against the rest. No ranges are needed."""
    *others, (_, node) = sides
    fork = _Fork(test, default, len(sides))
    if any(child is not node for _, child in others):
        for atoms, child in reversed(others):
            node = _Asked(0, 0, 0, test.feature, atoms, child, node, fork, sides)
    return node


def _diagram(domain: Domain, side: int, reading: SharedReading, budget: StepBudget) -> Diagram:
    """One of the trees. A filler that the result will not have is asked where a cell is missing."""

    def questions(tree: Tree) -> dict[int, tuple[Test, int]]:
        table = tree_table(tree)
        asked = zip(map(reading.restated, table.tests), table.defaults.tolist(), strict=True)
        return dict(zip(table.inner.tolist(), asked, strict=True))

    tree, own = domain.trees[side], questions(domain.trees[side])
    fillers = fillers_of(domain.subjects[side]).items()
    inside = {name: questions(filler) for name, filler in fillers if name not in reading.fillers}

    def join(position: int, name: str, sides: list[Side]) -> Diagram:
        question = _asked(*own[position], sides)
        if name not in inside:
            return question
        filler, drawn = domain.readers[side].fillers[name], dict[int, Diagram]()
        budget.spend(len(filler.steps))
        for at, children in reversed(list(enumerate(filler.children))):
            if children:
                ways = [(filler.steps[child][1], drawn[child]) for child in children]
                drawn[at] = _asked(*inside[name][at], ways)
            else:
                cell = filler.values[lowest(filler.gives[at])]
                drawn[at] = next(child for atoms, child in sides if atoms & cell)
        axis = domain.space.axes[name]
        return _asked(IsKnown(name), 1, [(axis.known, question), (axis.missing, drawn[0])])

    return domain.diagram(lambda _: 0, side, as_leaves=uniform_subtrees(tree), join=join)


def _in_turn(
    diagrams: Sequence[Diagram], box: Box, budget: StepBudget
) -> Iterator[_Fork | list[int]]:
    """The nodes of the whole product, in preorder. A leaf is the position of one in each tree."""
    pending: list[tuple[Diagram, list[int], Box]] = [(diagrams[0], [], box)]
    while pending:
        node, leaves, box = pending.pop()
        node = settled(node, box, budget)
        if isinstance(node, _Asked):
            fork, ways = _open_ways(node, box, budget)
            yield fork
            for child, rows in ways:
                pending.append((child, leaves, rows))
        elif len(leaves := [*leaves, cast("Terminal", node).position]) < len(diagrams):
            pending.append((diagrams[len(leaves)], leaves, box))
        else:
            yield leaves


def _open_ways(
    node: _Asked, box: Box, budget: StepBudget
) -> tuple[_Fork, list[tuple[Diagram, Box]]]:
    """A question with only the sides that rows of the box take, and those as `parts` gives them."""
    test, default, arity = node.fork
    if arity == 2:
        return node.fork, parts(node, box)
    budget.spend(arity)
    name, values = cast("Multiway", test)
    live = {at: side for at, side in enumerate(node.sides) if side[0] & box[name]}
    default = list(live).index(default) if default in live else 0  # if it is gone, no row needs one
    fork = _Fork(Multiway(name, tuple(values[at] for at in live)), default, len(live))
    return fork, [(to, {**box, name: box[name] & atoms}) for atoms, to in reversed(live.values())]


def _merged(
    nodes: Iterable[_Fork | list[int]], result: Callable[[list[int]], Value]
) -> tuple[list[_Subtree], int]:
    """The distinct subtrees and the root's number, less any question whose children are equal."""
    numbers: dict[_Subtree, int] = {}
    unfinished: list[tuple[_Fork, list[int]]] = []
    for node in nodes:
        if isinstance(node, _Fork):
            unfinished.append((node, []))
            continue
        predicted = result(node)
        last = numbers.setdefault((type(predicted), predicted), len(numbers))  # True is not 1
        while unfinished:
            fork, children = unfinished[-1]
            children.append(last)
            if len(children) < fork.arity:
                break
            unfinished.pop()
            if len(set(children)) > 1:
                last = numbers.setdefault((fork, tuple(children)), len(numbers))
    return list(numbers), last


def _tree(subtrees: Sequence[_Subtree], root: int, sources: Sequence[Stats]) -> Tree:
    arities, forks, results, pending = [], [], [], [root]
    while pending:
        head, rest = subtrees[pending.pop()]
        if isinstance(head, _Fork):
            arities.append(head.arity)
            forks.append(head)
            pending += reversed(rest)
        else:
            arities.append(0)
            results.append(rest)
    tests, defaults = [fork.test for fork in forks], [fork.default for fork in forks]
    return tree_from(TreeTable(arities, uncounted(results, arities, sources), tests, defaults))
