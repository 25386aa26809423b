"""Estimating errors, and sending cases down a tree to see what its leaves would then hold.

A case is a line of two numbers: a row, and the fraction of it that has come this far. A row that
may be shared among branches is *loose*, and is sent down afresh whenever the shares may change.
Any other row *settles*: it is counted once at each place on its route, and travels no more.
"""

from math import sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from funtree.kernels.multiway import EVERY, SLACK, part_of, weigh
from funtree.kernels.tally import Floats, Ints
from funtree.routing.descend import Cells, Routes, cell_at, step
from funtree.support.jit import kernel

LENIENCE = 0.1 + SLACK  # how many more estimated errors a smaller tree may make
LEAF = -1
ROW, FRACTION = range(2)  # the columns of a case
SIZE, PLACE = range(2)  # those of the line that follows each group of cases on a stack


class Confidence(NamedTuple):
    """C4.5's confidence level, and the normal deviate that is exceeded with that probability."""

    level: float
    z: float


class Branching(NamedTuple):
    """The branches of each node. One on a `Split` is numbered by the code of its level."""

    first: Ints  # the place of branch 0; the next node's is just past the last branch
    by_level: NDArray[np.bool_]
    default: Ints
    shares: NDArray[np.bool_]  # whether a missing cell takes every branch, and not the default


class Flow(NamedTuple):
    """A tree and its training rows. Raising changes which node asks at a place."""

    routes: Routes
    branching: Branching
    cells: Cells
    label: NDArray[np.int32]  # by row
    weight: Floats  # by row
    loose: NDArray[np.bool_]  # by row
    grid: float
    bound: Confidence
    asker: NDArray[np.int32]  # by place: a node, or LEAF
    settled: Floats  # by place and class
    mass: Floats  # scratch, by class
    before: Floats  # scratch, by branch: the known weight in earlier branches
    cursors: Ints  # scratch, by branch
    branch: NDArray[np.int32]  # scratch, by case


@kernel
def upper_limit(n: float, errors: float, bound: Confidence) -> float:
    if errors + 0.5 >= n:
        return max(n, errors)
    f, z = (errors + 0.5) / n, bound.z
    reach = z * sqrt(f * (1 - f) / n + z * z / (4 * n * n))
    return n * (f + z * z / (2 * n) + reach) / (1 + z * z / n)


@kernel
def estimated_errors(n: float, errors: float, bound: Confidence) -> float:
    """The errors to expect of a leaf that got `errors` of its `n` training cases wrong."""
    if n < SLACK:
        return 0.0
    if errors >= 1:
        return upper_limit(n, errors, bound)
    if_none: float = n * (1 - bound.level ** (1 / n))
    return if_none + errors * (upper_limit(n, 1.0, bound) - if_none)


@kernel
def weight_of(case: Ints, flow: Flow) -> float:
    return weigh(flow.weight[case[ROW]], case[FRACTION], flow.grid)


@kernel
def errors_of(mass: Floats, bound: Confidence) -> tuple[float, float]:
    """The weight of some classes, and the errors to expect of a leaf that holds them."""
    n = most = 0.0
    for k in range(len(mass)):
        n, most = n + mass[k], max(most, mass[k])
    return n, estimated_errors(n, n - most, bound)


@kernel
def as_leaf(place: int, cases: Ints, flow: Flow, settle: bool) -> tuple[float, float, float]:
    """A leaf's weight and errors with these cases, and its errors on settled rows alone."""
    settled = flow.settled[place]
    for k in range(len(settled)):
        flow.mass[k] = settled[k]
    for i in range(len(cases)):
        row, weight = cases[i, ROW], weight_of(cases[i], flow)
        flow.mass[flow.label[row]] += weight
        if settle and not flow.loose[row]:
            settled[flow.label[row]] += weight
    n, errors = errors_of(flow.mass, flow.bound)
    return n, errors, errors_of(settled, flow.bound)[1]


@kernel
def mark_branches(node: int, cases: Ints, flow: Flow) -> int:
    """Note each case's branch, count them by branch, and return how many are shared."""
    branching, shared = flow.branching, 0
    first, ways = branching.first[node], branching.first[node + 1] - branching.first[node]
    for b in range(ways):
        flow.cursors[b] = 0
    for i in range(len(cases)):
        cell = cell_at(node, cases[i, ROW], flow.routes, flow.cells)
        if cell != cell and branching.shares[node]:
            flow.branch[i], shared = EVERY, shared + 1
            continue
        if branching.by_level[node]:
            branch = int(cell) if cell == cell else branching.default[node]
        else:
            branch = int(step(node, cell, flow.routes) != node + 1)
        flow.branch[i] = branch
        flow.cursors[branch] += 1
    if not shared:
        return 0
    for b in range(ways):
        flow.before[b + 1] = 0.0
        for k in range(len(flow.mass)):
            flow.before[b + 1] += flow.settled[first + b, k]
    for i in range(len(cases)):
        if flow.branch[i] != EVERY:
            flow.before[flow.branch[i] + 1] += weight_of(cases[i], flow)
    for b in range(ways):
        flow.before[b + 1] += flow.before[b]
    if flow.before[ways]:
        return shared
    for i in range(shared):  # no known case says how to share them
        flow.branch[i] = branching.default[node]
    flow.cursors[branching.default[node]] = shared
    return 0


@kernel
def divide(node: int, cases: Ints, flow: Flow, out: Ints) -> int:
    """Stack the cases of each branch that has any; return the lines needed, written if they fit."""
    first, before, cursors = flow.branching.first[node], flow.before, flow.cursors
    shared, ways, end = mark_branches(node, cases, flow), flow.branching.first[node + 1] - first, 0
    for b in range(ways):
        size = cursors[b] + (shared if before[b + 1] > before[b] else 0)
        cursors[b] = end
        if size:
            end += size + 1
            if end <= len(out):
                out[end - 1, SIZE], out[end - 1, PLACE] = size, first + b
    for i in range(len(cases) if end <= len(out) else 0):
        branch, row, fraction = flow.branch[i], cases[i, ROW], cases[i, FRACTION]
        if branch != EVERY:
            out[cursors[branch], ROW], out[cursors[branch], FRACTION] = row, fraction
            cursors[branch] += 1
            continue
        for b in range(ways):
            if before[b + 1] > before[b]:
                part = part_of(fraction, before[b], before[b + 1], before[ways])
                out[cursors[b], ROW], out[cursors[b], FRACTION] = row, part
                cursors[b] += 1
    return end


@kernel
def added_errors(stack: Ints, top: int, flow: Flow) -> float:
    """What the stacked cases would add to the errors of the leaves; NaN if out of room."""
    added = 0.0
    while top:
        base, place = top - 1 - stack[top - 1, SIZE], stack[top - 1, PLACE]
        cases, lines = stack[base : top - 1], 0
        if flow.asker[place] == LEAF:
            _, errors, without = as_leaf(place, cases, flow, False)
            added += errors - without
        else:
            lines = divide(np.int64(flow.asker[place]), cases, flow, stack[top:])  # type: ignore[arg-type]
            if top + lines > len(stack):
                return np.nan
            for i in range(lines):
                stack[base + i, 0], stack[base + i, 1] = stack[top + i, 0], stack[top + i, 1]
        top = base + lines
    return added
