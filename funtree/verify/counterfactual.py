"""The nearest row that gets another prediction, among those within reach.

Distance is a sum over features, so the nearest row of a box has the nearest cell on each axis. A
box is no nearer than one that contains it, which lets the walk pass over whole subtrees.
"""

from collections.abc import Iterable, Mapping
from fractions import Fraction
from functools import cache
from math import inf
from operator import attrgetter
from typing import Any, NamedTuple, final

from attrs import evolve, field, frozen
from toolz import concat, groupby, keymap

from funtree.core.conditions import Region
from funtree.core.model import TreeOrModel, needs, tree_of
from funtree.core.nodes import tree_table
from funtree.core.schema import Feature, folded
from funtree.core.values import Value
from funtree.core.wording import format_cell, format_value
from funtree.data.rows import cell_for, named_cells
from funtree.data.sources import find_columns, listed, located
from funtree.errors import DataError, TreeError
from funtree.infer.selectors import Scope, Where
from funtree.routing.one_row import Features, leaf_of, row_for
from funtree.stage import stage
from funtree.support.budget import DEFAULT_BUDGET, StepBudget
from funtree.support.numbers import nearest
from funtree.verify.claims import acceptance
from funtree.verify.domain import Domain, narrowed
from funtree.verify.features import features_of, find_feature, resolved_region
from funtree.verify.moves import Length, Move, Reach, Ruler, scale_of
from funtree.verify.overlay import Diagram, prediction_number
from funtree.verify.space import Atoms, Axis, Box, Row


@final
@frozen
class Counterfactual:
    """`row` is the given row with `changes` made. It lies at `distance`, and gets `prediction`."""

    row: Row = field(hash=False)
    distance: float
    prediction: Value
    changes: Row = field(hash=False)

    def __str__(self) -> str:
        ending = f"if {changes_text(self.changes)}" if self.changes else "as it is"
        return f"{format_value(self.prediction)} {ending}"


def changes_text(changes: Row) -> str:
    """The new cells in words."""
    return " and ".join(format_cell(name, cell) for name, cell in changes.items())


class _Cost(NamedTuple):
    """What a row is ranked by. It never falls as a box shrinks."""

    too_precise: float  # cells
    distance: Length
    unusual: int  # cells that are emptied or unseen


_OUT_OF_REACH = _Cost(inf, inf, 0)


@stage
def counterfactual(
    tree: TreeOrModel,
    row: Any,
    *,
    to: Any = None,
    where: Where | None = None,
    scale: Mapping[str, Any] | None = None,
    fixed: Iterable[str] = (),
    missing: bool = False,
    scope: Scope = "all",
    budget: int = DEFAULT_BUDGET,
) -> Counterfactual | None:
    """A nearest row with another prediction, or `None` if no row within reach has one.

    `to` says which predictions will do, as `predicts` does for `violation`. The new row lies in
    the region `where`, before any filling. The given row need not, but it must have the region's
    columns, even those that the tree does not ask about. Columns in `fixed` never change.

    Distance is the sum of each ordered cell's change over its column's `scale`, with times in
    days. A column without one is scaled by its range in a Model's table, and by 1 in a bare tree.
    Changing a category counts 1, and so does filling a missing cell. Only with `missing=True` may a
    cell be emptied, which also counts 1.

    A changed cell has no more decimals than its column had in a Model's table: past 2.5 children
    lie 3. A finer one is given only if no such row will do, and in a column that `where` names,
    only if the region admits no other. Where the decimals are unknown, as in a bare tree, the very
    next float lies past a threshold. Every such row that is nearer keeps the prediction, so
    without `to`, `where` and `fixed` the distance is the row's robustness radius.

    `scope` and `budget` are as for `violation`.

    >>> from funtree import Condition, cart, dataset, model
    >>> data = dataset({"age": [20, 40, 40], "pay": [10, 10, 90], "loan": ["yes", "no", "yes"]})
    >>> loans, row = model(cart(data), data), {"age": 32, "pay": 10}
    >>> print(counterfactual(loans, row))
    yes if age = 30
    >>> print(counterfactual(loans, row, where=Condition("age", at_least=row["age"])))
    yes if pay = 51
    """
    given = named_cells(row, needs(tree))
    options: Any = {"scale": scale, "fixed": fixed, "missing": missing, "scope": scope}
    return CounterfactualSearch(tree, given, to=to, where=where, budget=budget, **options)(given)


class CounterfactualSearch:
    """`counterfactual` for many rows, with all that does not depend on the row done once.

    The options may name the rows' own `columns`, beside those that the tree knows. `reach` limits
    the change in some cells; one that is missing then stays so. `features` are the columns read.
    """

    def __init__(
        self,
        tree: TreeOrModel,
        columns: Iterable[str] = (),
        *,
        to: Any = None,
        where: Where | None = None,
        scale: Mapping[str, Any] | None = None,
        fixed: Iterable[str] = (),
        reach: Mapping[str, Reach] | None = None,
        missing: bool = False,
        scope: Scope = "all",
        budget: int = DEFAULT_BUDGET,
    ) -> None:
        known = _with_columns(features_of(tree), columns)
        region = resolved_region(() if where is None else where, known)
        if region.is_empty:
            raise DataError("no possible row lies in this region")
        domain = Domain([tree], scope=scope, missing=missing, extra=concat(region.parts))
        if domain.has_equations:
            raise TreeError(
                "counterfactual needs constant leaves: linear leaves change their prediction at "
                "the least step, and have no exact nearest row. explain gives the row's equation"
            )
        self.features = _features_read(tree, region, known)
        self._tree, self._domain, self._budget, axes = tree, domain, budget, domain.space.axes

        def meant(name: str) -> str:
            return find_feature(name, known).name

        reach = keymap(meant, reach or {})
        for name, each in reach.items():
            each.check(self.features.get(name, known[name]))
        units = {meant(name): scale_of(name, unit) for name, unit in (scale or {}).items()}
        self._rulers = {
            name: Ruler(axis, self.features[name], units.get(name), reach.get(name))
            for name, axis in axes.items()
        }
        limited = {name: axes[name].whole for name in reach if name in axes}
        self._parts = [limited | domain.space.box(part) for part in region.parts]
        held = set(map(meant, [fixed] if isinstance(fixed, str) else fixed))
        self._open = {
            name: 0 if name in held else atoms if missing else atoms & axes[name].known
            for name, atoms in domain.universe.items()
        }
        self._has_aim, root = to is not None, tree_of(tree)
        self._outcome = acceptance(root, to) if self._has_aim else prediction_number(root)
        # With a fork at each filled feature, a box shows at once how far known cells have moved.
        reader = evolve(domain.readers[0], forks=axes)
        self._diagram = domain.diagram(self._outcome, join=lambda _, *split: reader.split(*split))

    def __call__(self, row: Mapping[str, Any]) -> Counterfactual | None:
        root, axes, keys = tree_of(self._tree), self._domain.space.axes, self._keys(row)
        cells = {name: cell_for(each, row[keys[name]]) for name, each in self.features.items()}
        own = {name: axis.atom(cells[name]) for name, axis in axes.items()}
        reached = leaf_of(root, *row_for(self._tree, row))
        unwanted = False if self._has_aim else self._outcome(reached.stats)

        @cache
        def move(name: str, atoms: Atoms) -> Move | None:
            return self._rulers[name].shortest(cells[name], atoms)

        def moves(box: Box) -> dict[str, Any]:
            return {n: move(n, box[n]) for n, atom in own.items() if not atom & box[n]}

        def cost(box: Box) -> _Cost:
            if None in (found := moves(box)).values():
                return _OUT_OF_REACH
            return _Cost(
                sum(not each.is_plain for each in found.values()),
                sum((each.length for each in found.values()), Fraction()),
                sum(not box[name] & axes[name].usual for name in found),
            )

        def may_be_nearer(node: Diagram, box: Box) -> bool:
            return not node.low == node.high == unwanted and cost(box) < least

        least, best = _OUT_OF_REACH, None
        boxes, steps = self._boxes(own), StepBudget(self._budget)
        for leaf, box in self._domain.reachable(self._diagram, boxes, may_be_nearer, steps):
            least, best = cost(box), (leaf.position, box)
        if best is None:
            return None
        position, box = best
        changes = {keys[name]: each.cell for name, each in moves(box).items()}
        prediction = tree_table(root).stats[position].prediction
        return Counterfactual({**row, **changes}, nearest(least.distance), prediction, changes)

    def _keys(self, row: Mapping[str, Any]) -> dict[str, str]:
        """The name that each of the features has in a row."""
        asked, names = needs(self._tree), list(row)
        keys = find_columns(self.features, names, asked) | located(asked, names, asked)
        if absent := [name for name in self.features if name not in keys]:
            lack = f"the region limits {listed(absent)}, which the row lacks"
            raise DataError(lack, column=absent[0])
        return keys

    def _boxes(self, own: Box) -> list[Box]:
        """For each part of the region, the rows that one with these atoms may become."""
        axes = self._domain.space.axes
        start = {name: own[name] | atoms for name, atoms in self._open.items()}
        parts = ({n: _plain(axes[n], a) | a & own[n] for n, a in p.items()} for p in self._parts)
        return [box for part in parts for box in narrowed([start], part)]


def _plain(axis: Axis, atoms: Atoms) -> Atoms:
    """Less the atoms with no plain cell, unless no other is known: under 3 children lie 2."""
    return atoms & (axis.plain | axis.missing) if atoms & axis.plain else atoms


def _with_columns(known: Features, columns: Iterable[str]) -> Features:
    """A name that the row has is no misspelling, though the tree knows nothing of it."""
    taken = set(map(folded, known))
    return {name: Feature(name) for name in columns if folded(name) not in taken} | dict(known)


def _features_read(tree: TreeOrModel, region: Region, known: Features) -> Features:
    """Those of the tree and of the region. One of no known kind is read as the region tests it."""
    found = dict(needs(tree))
    for name, conditions in groupby(attrgetter("feature"), concat(region.parts)).items():
        found.setdefault(name, find_feature(name, known))
        if found[name].kind is None:
            kind = next(filter(None, (each.kind for each in conditions)), None)
            is_ordered = any(each.bounds for each in conditions)
            found[name] = Feature(name, kind, is_ordered, set(concat(c.named for c in conditions)))
    return found
