"""Shapley values in time proportional to rows × nodes × features on a path.

Let each feature be known with probability t, and let a row go down the tree at random: by its cell
where the feature is known, and else by the branches' portions. A feature's Shapley value is the
integral, over t from 0 to 1, of what knowing it adds to the expected outcome (Owen's formula). That
is a polynomial in t, which Gauss–Legendre quadrature integrates exactly.

Suppose that a node's feature was asked above it, that the cell meets those branches, and that their
portions multiply to z. Given that the row has come to the node, the feature is known with
probability k = t / (t + (1 - t) z). The branch that the cell takes there earns

    ∫ P(the row comes to the node) × (E[outcome | that branch] - E[outcome | any, by portion]) dk

and a feature's value is the sum over its branches. Every quantity is a probability or a mean of
outcomes, so nothing grows with depth.
"""

from typing import NamedTuple

from funtree.routing.descend import Array, Cells, Routes, cell_at, step
from funtree.support.jit import kernel


class Game(NamedTuple):
    """A tree by position, where a node also stands for the branch that leads to it."""

    inner: Array
    first_edges: Array
    heads: Array
    outcomes: Array  # of the leaves
    portions: Array  # of the parent's weight
    earlier: Array  # of inner nodes: the last branch on their feature above them, or else the root
    covers: Array  # z: the product of a branch's portion and those of the earlier ones
    points: Array  # of the quadrature, and their weights
    weights: Array


@kernel
def credit(
    routes: Routes,
    cells: Cells,
    game: Game,
    accounts: Array,
    scratch: tuple[Array, Array, Array],
    credits: Array,
) -> None:
    """Write to `credits[row, account]` what the branches with that entry in `accounts` earn.

    The scratch arrays have a lane for each of several rows, so that inner loops are vectorised.
    """
    meets, amounts, earned = scratch
    for start in range(0, len(credits), meets.shape[1]):
        lanes = min(meets.shape[1], len(credits) - start)
        _answer(routes, cells, game, start, lanes, meets, amounts[0])
        earned[:] = 0
        for point in range(len(game.points)):
            _lift(game, game.points[point], lanes, meets, amounts)
            _earn(game, point, lanes, meets, amounts, accounts, earned)
        for lane in range(lanes):
            for account in range(len(earned)):
                credits[start + lane, account] = earned[account, lane]


@kernel
def _answer(
    routes: Routes, cells: Cells, game: Game, start: int, lanes: int, meets: Array, taken: Array
) -> None:
    """Whether each row's cell takes a branch, and all the earlier ones on the same feature."""
    meets[0] = 1
    for node in game.inner:
        for lane in range(lanes):
            taken[lane] = step(node, cell_at(node, start + lane, routes, cells), routes)
        above = meets[game.earlier[node]]
        for child in game.heads[game.first_edges[node] : game.first_edges[node + 1]]:
            met = meets[child]
            for lane in range(lanes):
                met[lane] = above[lane] * (taken[lane] == child)


@kernel
def _lift(game: Game, t: float, lanes: int, meets: Array, amounts: Array) -> None:
    """Upwards: how far the expected outcome of each branch that is met lies above its node's mean.

    A node's amount is its own expected outcome, until its parent has read that.
    """
    mean = amounts[-1]
    for node in range(len(game.outcomes) - 1, -1, -1):
        children = game.heads[game.first_edges[node] : game.first_edges[node + 1]]
        own = amounts[node]
        if not len(children):
            own[:] = game.outcomes[node]
            continue
        known = t / (t + (1 - t) * game.covers[game.earlier[node]])
        mean[:] = 0
        for child in children:
            below, portion = amounts[child], game.portions[child]
            for lane in range(lanes):
                mean[lane] += portion * below[lane]
        for lane in range(lanes):
            own[lane] = mean[lane]
        for child in children:
            below, met = amounts[child], meets[child]
            for lane in range(lanes):
                below[lane] = met[lane] * (below[lane] - mean[lane])
                own[lane] += known * below[lane]


@kernel
def _earn(
    game: Game, point: int, lanes: int, meets: Array, amounts: Array, accounts: Array, earned: Array
) -> None:
    """Downwards: each branch earns its lift, which then gives way to the chance of reaching it."""
    t = game.points[point]
    amounts[0] = 1
    for node in game.inner:
        reach, above = amounts[node], meets[game.earlier[node]]
        cover = game.covers[game.earlier[node]]
        chance = t + (1 - t) * cover
        known, change = t / chance, game.weights[point] * cover / (chance * chance)  # k and dk
        for child in game.heads[game.first_edges[node] : game.first_edges[node + 1]]:
            below, met, total = amounts[child], meets[child], earned[accounts[child]]
            portion = game.portions[child]
            for lane in range(lanes):
                total[lane] += change * reach[lane] * below[lane]
                share = known * met[lane] + (1 - known * above[lane]) * portion
                below[lane] = reach[lane] * share
