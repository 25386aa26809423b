"""Why a row is predicted as it is: the conditions that suffice, and the nearest row that differs.

Distance is a sum over features, so the nearest row of a box has the nearest cell on each axis. A
box is no nearer than one that contains it, which lets the walk pass over whole subtrees.
"""

from collections.abc import Iterable, Mapping
from datetime import UTC, date, datetime, time, timedelta
from fractions import Fraction
from functools import cache
from math import inf
from operator import itemgetter
from typing import Any, NamedTuple, final

from attrs import evolve, field, frozen
from toolz import keyfilter

from funtree.core import clock
from funtree.core.model import TreeOrModel, needs, tree_of
from funtree.core.nodes import tree_table
from funtree.core.schema import Feature
from funtree.core.values import Value, is_missing, kind, plain, sort_key
from funtree.core.wording import format_cell, format_value
from funtree.data.rows import cell_for, named_cells
from funtree.data.sources import located
from funtree.errors import TreeError
from funtree.infer.predict import predict_one
from funtree.infer.rules import Rule, explain, predicted_by
from funtree.infer.selectors import Scope
from funtree.stage import stage
from funtree.support.budget import DEFAULT_BUDGET, StepBudget
from funtree.support.numbers import nearest
from funtree.verify.claims import acceptance
from funtree.verify.domain import Domain
from funtree.verify.features import find_feature, is_implied
from funtree.verify.overlay import Diagram, any_true
from funtree.verify.space import Atoms, Axis, Box, Row, highest, lowest

Length = Fraction | float  # a float only if it is infinite


@final
@frozen
class Counterfactual:
    """`row` is the given row with `changes` made. It lies at `distance`, and gets `prediction`."""

    row: Row = field(hash=False)
    distance: float
    prediction: Value
    changes: Row = field(hash=False)

    def __str__(self) -> str:
        changes = " and ".join(format_cell(name, cell) for name, cell in self.changes.items())
        return f"{format_value(self.prediction)} {f'if {changes}' if changes else 'as it is'}"


class _Move(NamedTuple):
    length: Length
    cell: Value
    is_plain: bool = True  # whether the cell has no more decimals than its column


class _Cost(NamedTuple):
    """What a row is ranked by. It never falls as a box shrinks."""

    too_precise: int  # cells
    distance: Length
    unusual: int  # cells that are emptied or unseen


@stage
def sufficient_reason(
    tree: TreeOrModel, row: Any, *, scope: Scope = "all", budget: int = DEFAULT_BUDGET
) -> Rule:
    """Those conditions of `explain`'s rule that force its prediction, with none to spare.

    Every row that meets them gets the prediction, whatever its other cells are or lack. Several
    such sets may exist: conditions are dropped from the root down, which need not leave the fewest.
    The rule can span many leaves, so it has no stats. In a linear tree, it forces an equation.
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


@stage
def counterfactual(
    tree: TreeOrModel,
    row: Any,
    *,
    to: Any = None,
    scale: Mapping[str, Any] | None = None,
    fixed: Iterable[str] = (),
    missing: bool = False,
    scope: Scope = "all",
    budget: int = DEFAULT_BUDGET,
) -> Counterfactual | None:
    """A nearest row with another prediction, or `None` if no row within reach has one.

    `to` says which predictions will do, as `predicts` does for `violation`. Columns in `fixed`
    never change. Distance is the sum of each ordered cell's change over its column's `scale`, with
    times in days. A column without one is scaled by its range in a Model's table, and by 1 in a
    bare tree. Changing a category counts 1, and so does filling a missing cell. Only with
    `missing=True` may a cell be emptied, which also counts 1.

    A changed cell has no more decimals than its column had in a Model's table, unless no such row
    will do: past 2.5 children lie 3. Where that is unknown, as in a bare tree, the very next float
    lies past a threshold. Every such row that is nearer keeps the prediction, so without `to` and
    `fixed` the distance is the row's robustness radius.
    """
    domain, steps = Domain([tree], scope=scope, missing=missing), StepBudget(budget)
    if domain.has_equations:
        raise TreeError(
            "counterfactual needs constant leaves: linear leaves change their prediction at the "
            "least step, and have no exact nearest row. explain gives the row's equation"
        )
    predicted, asked = predict_one(tree, row), needs(tree)
    known, axes, given = domain.features, domain.space.axes, dict(named_cells(row, asked))
    keys = located(list(asked), list(given), asked)
    cells = {name: cell_for(feature, given[keys[name]]) for name, feature in asked.items()}
    scales = {find_feature(name, known).name: _scale(name, s) for name, s in (scale or {}).items()}
    held = {find_feature(n, known).name for n in ([fixed] if isinstance(fixed, str) else fixed)}
    own = {name: axis.atom(cells[name]) for name, axis in axes.items()}
    start = {
        name: own[name] | (0 if name in held else atoms & (-1 if missing else axes[name].known))
        for name, atoms in domain.universe.items()
    }
    accepts = (
        acceptance(tree_of(tree), to) if to is not None else lambda s: s.prediction != predicted
    )

    @cache
    def move(name: str, atoms: Atoms) -> _Move:
        axis, feature = axes[name], asked[name]
        if cells[name] is None or feature.range is None:  # no cell is nearer than another
            return _Move(Fraction(1), axis.cell(atoms), bool(atoms & (axis.plain | axis.missing)))
        return _nearest(axis, atoms, cells[name], scales.get(name) or _unit(feature))

    def moves(box: Box) -> dict[str, _Move]:
        return {name: move(name, box[name]) for name, atom in own.items() if not atom & box[name]}

    def cost(box: Box) -> _Cost:
        found = moves(box)
        return _Cost(
            sum(not each.is_plain for each in found.values()),
            sum((each.length for each in found.values()), Fraction()),
            sum(not box[name] & axes[name].usual for name in found),
        )

    def may_be_nearer(node: Diagram, box: Box) -> bool:
        return any_true(node, box) and (best is None or cost(box) < best[0])

    # With a fork at every filled feature, a box shows at once how far its known cells have moved.
    reader = evolve(domain.readers[0], forks=axes)
    diagram = domain.diagram(accepts, join=lambda _, *split: reader.split(*split))
    best: tuple[_Cost, int, Box] | None = None
    for leaf, box in domain.reachable(diagram, [start], may_be_nearer, steps):
        best = cost(box), leaf.position, box
    if best is None:
        return None
    least, position, box = best
    changes = {keys[name]: each.cell for name, each in moves(box).items()}
    prediction = tree_table(tree_of(tree)).stats[position].prediction
    return Counterfactual(given | changes, nearest(least.distance), prediction, changes)


def _nearest(axis: Axis, atoms: Atoms, cell: Value, unit: Length) -> _Move:
    """The shortest move from a cell into some atoms that do not hold it; a plain one if any is."""
    own, plain_atoms = axis.atom(cell), atoms & (axis.plain | axis.missing)
    atoms, edges_of = (plain_atoms, axis.plain_edges) if plain_atoms else (atoms, axis.edges)
    under, over = atoms & (own - 1), atoms & axis.known & -own
    sides = [1 << highest(under)] if under else []
    sides += [1 << lowest(over)] if over else []
    here = _coordinate(cell)
    edges = [(_coordinate(edge), edge) for side in sides for edge in edges_of(side)]
    found = [(max(there - here, here - there) / unit, edge) for there, edge in edges]
    found += [(Fraction(1), None)] if atoms & axis.missing else []
    return _Move(*min(found, key=itemgetter(0)), is_plain=bool(plain_atoms))


def _unit(feature: Feature) -> Length:
    """The range of a column in a Model's table, where that can serve as a unit; else 1."""
    if is_implied(feature) or feature.range is None:
        return Fraction(1)
    low, high = map(_coordinate, feature.range)
    return high - low if 0 < high - low < inf else Fraction(1)


def _scale(name: str, value: Any) -> Length:
    value = plain(value)
    amount = isinstance(value, Fraction) or kind(value) in ("number", "duration")
    if not amount or is_missing(value) or not 0 < _coordinate(value) < inf:
        raise ValueError(f"the scale of {name!r} must be a positive amount, not {value!r}")
    return _coordinate(value)


def _coordinate(value: Value) -> Length:
    """A number exactly, and a time in days."""
    if isinstance(value, int | float | Fraction):
        return value if abs(value) == inf else Fraction(value)
    if isinstance(value, time):
        value = datetime.combine(date(2000, 1, 1), value)
    elif isinstance(value, date) and not isinstance(value, datetime):
        value = timedelta(days=value.toordinal())
    if isinstance(value, datetime) and value.tzinfo is not None:
        value -= datetime(1970, 1, 1, tzinfo=UTC)
    return Fraction(sort_key(value), clock.DAY)
