"""Where every prover starts: its trees and its region, drawn on one grid."""

from collections.abc import Container, Iterable, Sequence

from toolz import concat

from funtree.core.conditions import Condition, Region
from funtree.core.model import TreeOrModel, needs, schema_of, tree_of
from funtree.core.nodes import Tree
from funtree.errors import DataError
from funtree.infer.subset import Where, region_of
from funtree.verify.fillers import filled_features
from funtree.verify.overlay import Chart, Outcome, asked, chart
from funtree.verify.readings import restating, shared_features
from funtree.verify.space import Box, Space
from funtree.verify.vocabulary import is_closed, understood


class Survey:
    """The rows that a claim about some trees ranges over.

    `universe` holds every possible row: cells may be missing unless a Model fills them, and
    unseen unless it lists the levels. `boxes` are the rows of `where`, one for each of `parts`.
    `marks` are further conditions that the grid must be able to draw.
    """

    def __init__(
        self,
        subjects: Sequence[TreeOrModel],
        where: Where | None = None,
        *,
        marks: Iterable[Condition] = (),
        disjoint: bool = False,
    ) -> None:
        self.trees = list(map(tree_of, subjects))
        self.features = known = shared_features(*map(schema_of, subjects))
        self.restates = [restating(needs(subject), known) for subject in subjects]
        written, vouched = region_of(() if where is None else where), getattr(where, "needs", {})
        region = Region((understood(c, known, vouched) for c in part) for part in written.parts)
        parts = (region.disjoint() if disjoint else region).parts
        conditions = [
            restate(each)
            for tree, restate in zip(self.trees, self.restates, strict=True)
            for each in asked(tree)
        ]
        conditions += [*marks, *(each for part in parts for each in part)]
        used = [
            known[name] for name in dict.fromkeys(c.feature for c in conditions) if name in known
        ]
        levels = [Condition(f.name, among=f.levels, missing=True) for f in used if is_closed(f)]
        self.space = Space([*conditions, *levels], used)
        self.universe = self.space.whole() | self.space.box(levels)
        for name in filled_features(subjects, concat(parts)) & self.universe.keys():
            self.universe[name] &= self.space.axes[name].known
        boxes = ((part, within(self.universe, self.space.box(part))) for part in parts)
        self.parts = {part: box for part, box in boxes if box is not None}
        self.boxes = list(self.parts.values())
        if not self.boxes:
            raise DataError("no possible row lies in this region, so any claim about it would hold")

    def chart(self, outcome: Outcome, side: int = 0, *, tree: Tree | None = None) -> Chart:
        """One of the trees as tests on the grid, or a pruning of it in its place."""
        return chart(tree or self.trees[side], self.space, outcome, self.restates[side])

    def complete(self, but: Container[str] = (), limits: Iterable[Condition] = ()) -> list[Box]:
        """The rows of the region that keep to some limits, and have every cell `but` some."""
        known = {name: axis.known for name, axis in self.space.axes.items() if name not in but}
        found = (within(box, known | self.space.box(limits)) for box in self.boxes)
        return [box for box in found if box is not None]


def within(box: Box, limits: Box) -> Box | None:
    """The rows of a box that keep to some limits; `None` if there are none."""
    found = {name: atoms & limits.get(name, -1) for name, atoms in box.items()}
    return found if all(found.values()) else None
