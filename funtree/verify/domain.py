"""Where every prover starts: the rows that a claim ranges over, with its trees on the same grid.

Those are all the rows that `predict` answers, as they come and before any filling. Their cells may
be missing, of categories that training never met, or far outside its range. Only the scope "seen"
narrows them, to the categories and missing cells that a Model's table had.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import TypeVar

import numpy as np
from attrs import evolve
from numpy.typing import NDArray
from toolz import concat, unique

from funtree.core.branches import branch_conditions
from funtree.core.conditions import Condition, anything
from funtree.core.filling import Filler, laid_out_fillers
from funtree.core.model import TreeOrModel, schema_of, tree_of
from funtree.core.nodes import Tree, tree_table
from funtree.core.schema import Feature, Schema, implied_schema
from funtree.data.rows import cell_for
from funtree.errors import DataError, TreeError, option
from funtree.infer.selectors import Scope, Where
from funtree.support.budget import StepBudget
from funtree.verify.features import (
    Restate,
    can_share,
    features_of,
    is_closed,
    is_implied,
    resolved_region,
    restating,
)
from funtree.verify.filled import Reader, Step, meeting
from funtree.verify.overlay import Diagram, Outcome, Side, Terminal
from funtree.verify.space import Box, Row, Space, within

Witness = TypeVar("Witness", bound=tuple[Row, ...])


class Domain:
    """The rows that a claim about some trees ranges over.

    `universe` holds every row of the scope. With `missing=True` any of their cells may be missing,
    whatever the scope. `boxes` are the rows of `where`, one for each of `parts`. Each tree has
    its `branches`, its `fillers`, and its reader in `readers`. `extra` are any further
    conditions that the grid must be able to draw.
    """

    def __init__(
        self,
        subjects: Sequence[TreeOrModel],
        where: Where | None = None,
        scope: Scope = "all",
        *,
        missing: bool = False,
        extra: Iterable[Condition] = (),
        disjoint: bool = False,
    ) -> None:
        tables = _tables_kept_to(scope, subjects)
        self.subjects = subjects
        self.trees, self.features = list(map(tree_of, subjects)), features_of(*subjects)
        self.restate = [restating(subject, self.features) for subject in subjects]
        self.branches = [
            {at: restate(each) for at, each in branch_conditions(tree_table(tree)).items()}
            for tree, restate in zip(self.trees, self.restate, strict=True)
        ]
        self.fillers = [
            {name: filler.map(restate) for name, filler in laid_out_fillers(subject).items()}
            for subject, restate in zip(subjects, self.restate, strict=True)
        ]
        region = resolved_region(() if where is None else where, self.features)
        parts = (region.disjoint() if disjoint else region).parts

        conditions = [
            *concat(each.values() for each in self.branches),
            *concat(filler.steps for own in self.fillers for filler in own.values()),
            *concat(map(_read_by_equations, self.trees, self.restate)),
            *extra,
            *concat(parts),
        ]
        names = unique(each.feature for each in conditions)
        used = [self.features[name] for name in names if name in self.features]
        # Every level is named, so that no witness offers one of them as an unseen category.
        levels = [Condition(each.name, among=each.levels) for each in used if is_closed(each)]
        self.space = Space([*conditions, *levels], used)
        self.readers = self._readers()
        self.limits = list(concat(_seen(each, tables, missing) for each in used))
        self.universe = self.space.whole() | self.space.box(self.limits)

        boxes = ((part, within(self.universe, self.space.box(part))) for part in parts)
        self.parts = {part: box for part, box in boxes if box is not None}
        self.boxes = list(self.parts.values())
        if not self.boxes:
            rows = "row with the table's categories and missing cells" if tables else "possible row"
            raise DataError(f"no {rows} lies in this region, so any claim about it would hold")

    @property
    def has_equations(self) -> bool:
        return any(tree_table(tree).has_equations for tree in self.trees)

    def diagram(
        self,
        outcome: Outcome,
        side: int = 0,
        *,
        upper: Outcome | None = None,
        as_leaves: NDArray[np.bool_] | None = None,
        join: Callable[[int, str, list[Side]], Diagram] | None = None,
    ) -> Diagram:
        """One of the trees as tests on the grid. It ends at the nodes of the mask `as_leaves`.

        With `upper`, a leaf's outcomes range from `outcome` to that. From the leaves up, `join`
        draws each split, given its position, feature and sides. By default the tree's reader does.
        """
        table, branches = tree_table(self.trees[side]), self.branches[side]
        is_leaf = table.arities == 0 if as_leaves is None else as_leaves
        ends = np.flatnonzero(is_leaf)
        stats, positions = table.stats.take(ends), ends.tolist()
        lows = stats.each(outcome, float).tolist()
        terminals = map(Terminal, lows, map(upper, stats) if upper else lows, positions)
        drawn: dict[int, Diagram] = dict(zip(positions, terminals, strict=True))
        split = self.readers[side].split
        for position in reversed(np.flatnonzero(~is_leaf).tolist()):
            children = table.children[position]
            name = branches[children[0]].feature
            sides = [(self.space.axes[name].atoms(branches[c]), drawn[c]) for c in children]
            drawn[position] = join(position, name, sides) if join else split(name, sides)
        return drawn[0]

    def reachable(
        self,
        tree: Diagram,
        boxes: Iterable[Box],
        worthwhile: Callable[[Diagram, Box], bool],
        budget: StepBudget,
    ) -> Iterator[tuple[Terminal, Box]]:
        """Each `worthwhile` leaf that rows of some boxes reach, with those rows, lazily."""
        lone_leaf = Terminal(0, 0, 0)

        def of_one(node: Diagram, _: Diagram, rows: Box) -> bool:
            return worthwhile(node, rows)

        for box in boxes:
            pairs = meeting(tree, lone_leaf, box, self.readers, of_one, budget)
            yield from ((leaf, rows) for leaf, _, rows in pairs)

    def plainest(
        self, search: Callable[[list[Box]], Witness | None], boxes: list[Box]
    ) -> Witness | None:
        """The rows that a search finds in some boxes: usual ones if it can, or complete ones."""
        axes = self.space.axes
        # One search of all the rows settles a claim soonest, unless fillers can make it a long one.
        if not any(self.fillers):
            if (found := search(boxes)) is None:
                return None
            if all(axes[n].atom(row[n]) & axes[n].usual for row in found for n in row):
                return found
        usual = narrowed(boxes, {name: axis.usual for name, axis in axes.items()})
        complete = narrowed(boxes, {name: axis.known for name, axis in axes.items()})
        tiers = (tier for tier, _ in groupby([usual, complete, boxes]))
        return next(filter(None, map(search, tiers)), None)

    def _readers(self) -> list[Reader]:
        """Each tree's reader. Two that fill a feature alike share its entry, and others fork."""
        own = [{name: self._on_grid(name, f) for name, f in each.items()} for each in self.fillers]
        asked = list(map(implied_schema, self.trees))
        forks = {
            name
            for name in concat(own)
            if own[0].get(name) != own[-1].get(name) and all(name in each for each in asked)
        }
        return [
            Reader(each, {n: self.space.spare(f"{n} {side * (n in forks)}") for n in each}, forks)
            for side, each in enumerate(own)
        ]

    def _on_grid(self, name: str, filler: Filler[Condition]) -> Filler[Step]:
        axes = self.space.axes
        atoms = [axes[name].atom(cell_for(self.features[name], each)) for each in filler.values]
        steps = filler.map(lambda each: (each.feature, axes[each.feature].atoms(each)))
        return evolve(steps, values=atoms)


def narrowed(boxes: Iterable[Box], limits: Box) -> list[Box]:
    """The rows of some boxes that keep to the limits."""
    return [box for each in boxes if (box := within(each, limits)) is not None]


def _read_by_equations(tree: Tree, restate: Restate) -> list[Condition]:
    """Conditions that put the features of a tree's equations on the grid, with their levels."""
    features = implied_schema(tree).features if tree_table(tree).has_equations else ()
    return [
        restate(Condition(each.name, among=each.levels) if each.levels else anything(each.name))
        for each in features
    ]


def _tables_kept_to(scope: Scope, subjects: Sequence[TreeOrModel]) -> list[Schema]:
    if scope not in ("all", "seen"):
        raise ValueError(f"scope must be 'all' or 'seen', not {scope!r}")
    if scope == "all":
        return []
    schemas = map(schema_of, subjects)
    if tables := [
        each for each in schemas if each.columns or not all(map(is_implied, each.values()))
    ]:
        return tables
    raise TreeError(
        option("scope", "seen") + " needs a Model, since a bare tree does not know its table"
    )


def _seen(feature: Feature, tables: Sequence[Schema], missing: bool) -> list[Condition]:
    """The cells that the tables had in a column, if they tell."""
    name = feature.name
    columns = (table[name] for table in tables if name in table)
    had = [each for each in columns if not is_implied(each) and can_share(each, feature)]
    if not had:
        return []
    levels = concat(each.levels for each in had) if all(each.levels for each in had) else None
    return [Condition(name, among=levels, missing=missing or any(each.gaps for each in had))]
