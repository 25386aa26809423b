"""The weakest-link sequence T0 … Tn, with the exact alpha at which each tree takes over."""

from fractions import Fraction
from itertools import repeat
from math import inf
from typing import TYPE_CHECKING, Any, Generic, final

from attrs import field, frozen

from funtree.core.bulk import many
from funtree.core.model import Held_co, Model, TreeOrModel, lifted
from funtree.core.nodes import Tree, tree_from
from funtree.core.tree_table import Address
from funtree.costs import Cost, error
from funtree.pruning.penalised import Hull, Penalty, hull
from funtree.pruning.schedule import Replay, Schedule, schedule
from funtree.support.figures import legible, rounded_up, step_cells
from funtree.support.numbers import nearest
from funtree.support.table import Record, Table


@final
@frozen(weakref_slot=False, repr=False, getstate_setstate=False)
class Step(Generic[Held_co]):
    """`tree` is the smallest optimal subtree for every alpha in `[alpha, until)`.

    `collapsed` holds the addresses cut since the step before, from left to right. A step of a
    path works out each field but `leaves` when it is first read. On the path of a Model, `tree` is
    a Model.
    """

    alpha: Fraction
    until: Fraction | float
    cost: Fraction = field(hash=False)
    leaves: int
    collapsed: tuple[Address, ...] = field(hash=False)
    tree: Held_co = field(hash=False)
    _source: Replay | Hull | None = field(default=None, init=False, eq=False)
    _index: int = field(default=0, init=False, eq=False)
    _model: Model | None = field(default=None, init=False, eq=False)

    @property
    def schedule(self) -> Schedule | None:
        """The schedule of the whole path; `None` under a penalty, or for a step made by hand."""
        return self._source.schedule if self._source else None

    @property
    def model(self) -> Model | None:
        """A Model with the step's schema, if it has one. This does not make the step's tree."""
        if self._source:
            return self._model
        return self.tree if isinstance(self.tree, Model) else None

    def record(self) -> Record:
        """The numbers as floats. `alpha` is rounded up, so that `prune` still gives this tree."""
        return {
            "alpha": rounded_up(self.alpha),
            "until": rounded_up(self.until),
            "leaves": self.leaves,
            "cost": self._float_cost(),
        }

    def heading(self) -> Record:
        """The printed cells that name this step in any table."""
        root_cost = self.schedule.root_cost if self.schedule else None
        return step_cells(self.alpha, self.until, root_cost) | {"leaves": self.leaves}

    def cells(self) -> Record:
        return self.heading() | {"cost": self._float_cost()}

    def _float_cost(self) -> float:
        return self._source.float_costs[self._index] if self._source else nearest(self.cost)

    def __repr__(self) -> str:
        alpha = legible(self.alpha, self.until, digits=6)
        until = legible(self.until, digits=6) if isinstance(self.until, Fraction) else self.until
        return (
            f"Step(alpha={alpha}, until={until}, cost={self._float_cost()}, leaves={self.leaves})"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        if self._source:
            return _step, (self._source, self._index, self._model)
        return Step, (self.alpha, self.until, self.cost, self.leaves, self.collapsed, self.tree)

    if not TYPE_CHECKING:  # a checker that saw this would accept any attribute

        def __getattr__(self, name):
            match name:
                case "alpha":
                    value = self._source.alphas[self._index]
                case "until":
                    is_last = self._index + 1 == len(self._source.alphas)
                    value = inf if is_last else self._source.alphas[self._index + 1]
                case "cost" | "collapsed":
                    value = getattr(self._source, name)(self._index)
                case "tree":
                    tree = self._source.tree(self._index)
                    value = self._model.with_tree(tree) if self._model else tree
                case _:
                    raise AttributeError(f"'Step' object has no attribute {name!r}")
            object.__setattr__(self, name, value)
            return value


def tree_alone(step: Step[TreeOrModel]) -> TreeOrModel:
    """A step's tree, where no other step's is wanted. It makes no nodes, and so shares none."""
    if not (step._index and isinstance(step._source, Replay)):
        return step.tree
    plan = step._source.schedule
    table = plan.table.collapsed(plan.collapse_steps <= step._index)
    tree = tree_from(table.with_stats(table.stats.detached()))
    return step._model.with_tree(tree) if step._model else tree


def _in_models(model: Model, path: Table[Step]) -> Table[Step[Model]]:
    """The same path, with each tree in a Model like this one."""
    source = path[0]._source
    assert source is not None
    return _steps(source, model)


@lifted(_in_models)
def pruning_path(
    tree: Tree, /, *, cost: Cost = error, penalty: Penalty | None = None
) -> Table[Step]:
    """The cost-complexity pruning sequence, from the tree itself down to its root alone.

    Each `Step` has a tree, and the interval of alphas at which `prune` gives that tree. After the
    first step the alphas rise strictly, and the last interval has no end. `cost` is as for `prune`.

    Finding the path takes O(n log² n) comparisons for n nodes. A step's tree is made when it is
    first read, and shares its unchanged subtrees with the one before. Under weights of many digits,
    reading every step's exact regression `cost` takes quadratic time; printing the table does not.

    With a `penalty`, which is any increasing function of the number of leaves, the loss is cost +
    alpha * penalty(leaves). A concave one, such as `math.sqrt`, selects some of the usual path's
    trees, so they are nested. Under any other they need not be, and finding them takes time in
    proportion to the square of the leaves.
    """
    if penalty is None:
        return path_of(schedule(tree, cost))
    return _steps(hull(tree, cost, penalty))


def path_of(plan: Schedule, subject: TreeOrModel | None = None) -> Table[Step[Any]]:
    """The steps of a schedule. They hold Models if it was made for a `subject` that is one."""
    return _steps(Replay(plan), subject if isinstance(subject, Model) else None)


def _steps(source: Replay | Hull, model: Model | None = None) -> Table[Step[Any]]:
    count = len(source.leaves)
    known = {"leaves": source.leaves, "_source": repeat(source), "_model": repeat(model)}
    return Table(many(Step, count, _index=range(count), **known))


def _step(source: Replay | Hull, index: int, model: Model | None) -> Step[Any]:
    step = object.__new__(Step)
    known = {"leaves": source.leaves[index], "_source": source, "_index": index, "_model": model}
    for name, value in known.items():
        object.__setattr__(step, name, value)
    return step
