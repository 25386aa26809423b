"""The step at which each node falls: the whole pruning path, without making a tree."""

import pickle
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, NamedTuple, final

import numpy as np
from attrs import field, frozen

from funtree.core.nodes import Tree
from funtree.costs import Cost, error, exactly, traits
from funtree.flat.tree import FlatTree, Positions, flatten
from funtree.kernels.tally import Floats
from funtree.pruning.links import falling
from funtree.pruning.savings import Ratios, plus, savings
from funtree.pruning.screening import Screened, screened
from funtree.support.lazy import Tabulated
from funtree.support.numbers import Exact, nearest

MANY_SPLITS = 1700  # with fewer, exact arithmetic is done before a kernel would have loaded


class Falls(NamedTuple):
    """The steps of a path, and for each node the one at which it falls.

    `floats` are the alphas to within `screening.SLACK`, for comparisons that are not close.
    """

    outline: FlatTree
    alphas: Sequence[Fraction]
    floats: Floats
    rises: Sequence[Fraction]
    falls: Positions


class _Pricing(NamedTuple):
    name: str
    cost: Cost | None

    def __reduce__(self) -> tuple[Any, ...]:
        try:
            pickle.dumps(self.cost)
        except (pickle.PicklingError, AttributeError, TypeError):
            return _Pricing, (self.name, None)
        return _Pricing, tuple(self)


@final
@frozen
class Schedule:
    """All that the path of a tree depends on.

    `alphas`, `leaves` and `rises` have one entry per step; a rise is the cost that the step adds to
    the one before. `falls` has one per node, in the order of `nodes(tree)`. A node splits in the
    steps before its fall, so a leaf's fall is 0 and no node falls later than its parent. It is a
    leaf from its own fall until its parent's.
    """

    outline: FlatTree = field(repr=False)
    alphas: Sequence[Fraction] = field(repr=False)
    leaves: tuple[int, ...]
    rises: Sequence[Fraction] = field(repr=False)
    falls: tuple[int, ...] = field(repr=False)
    root_cost: Fraction = field(repr=False)
    _pricing: _Pricing = field(repr=False, eq=False)
    floats: Floats = field(repr=False, eq=False)

    @property
    def tree(self) -> Tree:
        """T0."""
        return self.outline.tree

    @property
    def cost(self) -> Cost | None:
        """The cost; `None` only after pickling one that cannot be pickled, such as a lambda."""
        return self._pricing.cost

    @property
    def cost_name(self) -> str:
        return self._pricing.name


def schedule(tree: Tree | FlatTree, cost: Cost = error) -> Schedule:
    """The collapse schedule of a tree under a cost."""
    flat = flatten(tree)
    _, alphas, floats, rises, falls = falls_of(flat, cost)
    lost = np.bincount(falls[flat.inner], flat.arities[flat.inner] - 1, 1).astype(int)
    leaves = tuple((1 + lost.sum() - np.cumsum(lost)).tolist())
    root_cost = exactly(cost)(flat.stats[0])
    pricing = _Pricing(getattr(cost, "__name__", "custom"), cost)
    return Schedule(flat, alphas, leaves, rises, tuple(falls.tolist()), root_cost, pricing, floats)


def falls_of(flat: FlatTree, cost: Cost) -> Falls:
    """The part of a schedule that needs no nodes."""
    saved, doubt = savings(flat, cost), traits(cost).tolerance(flat.stats[0])
    found = screened(flat, saved) if len(flat.inner) >= MANY_SPLITS and not doubt else None
    return _on_demand(flat, saved, found) if found else _exact(flat, saved, doubt)


def _exact(flat: FlatTree, saved: Ratios, doubt: Exact) -> Falls:
    alphas, rises, falls = [Fraction(0)], [Fraction(0)], [0] * len(flat)
    for step, (alpha, rise, tied) in enumerate(falling(flat, saved, doubt), 1):
        alphas.append(alpha)
        rises.append(rise)
        for _, _, position, _ in tied:
            falls[position] = step
    for position, parent in zip(
        flat.inner.tolist(), flat.parents[flat.inner].tolist(), strict=True
    ):
        falls[position] = falls[position] or falls[parent]  # absorbed, it falls with its parent
    floats = np.array(list(map(nearest, alphas)))
    return Falls(flat, tuple(alphas), floats, tuple(rises), np.array(falls))


def _on_demand(flat: FlatTree, saved: Ratios, found: Screened) -> Falls:
    """A step's rise is what its nodes save, and its alpha is that for each leaf that they add."""
    falls = np.zeros(len(flat), np.intp)
    falls[flat.inner] = found.falls
    order = np.argsort(found.falls)
    edges = np.append(0, np.cumsum(np.bincount(found.falls))).tolist()
    added = np.bincount(found.falls, flat.arities[flat.inner] - 1).astype(int).tolist()
    above, below = saved.above[order].tolist(), saved.below[order].tolist()

    def rise(step: int, per: int = 1) -> Fraction:
        a, b = 0, 1
        for i in range(edges[step], edges[step + 1]):
            a, b = plus(a, b, above[i], below[i]) if a else (above[i], below[i])
        return Fraction(a, b * per)

    alphas = Tabulated(lambda step: rise(step, added[step] or 1), len(added))
    return Falls(flat, alphas, found.alphas, Tabulated(rise, len(added)), falls)
