"""Policy trees on made-up rewards, whose true means are known."""

from functools import partial

import numpy as np

import funtree as ft
from tests.benchmarks.timing import against, timed

SEEDS = 3
# Each action's true mean reward, beside that of doing nothing, from four of eight features.
PROBLEMS = {
    "box": lambda a, b, c, d: [np.where((a > -0.3) & (b > -0.5), 1.0, -1.0)],
    "linear": lambda a, b, c, d: [0.8 * (a + b)],
    "xor": lambda a, b, c, d: [np.sign(a * b)],
    "stakes": lambda a, b, c, d: [0.7 * np.sign(a) * np.exp(b)],
    "three": lambda a, b, c, d: [a, np.where(b > 0, 0.8, -0.8)],
    "five": lambda a, b, c, d: [a, 0.7 * b, np.where(c > 0.5, 1.2, -1), 3 * d - 5],
}


def _means(problem, cells):
    return np.array([np.zeros(len(cells)), *problem(*cells.T[:4])])


def _rewards(means, random, *, from_trial):
    """With noise in every cell; or one row's outcome over its arm's chance, and 0 elsewhere."""
    if not from_trial:
        return means + random.normal(0, 2, means.shape)
    chances = np.arange(1, len(means) + 1) / np.arange(1, len(means) + 1).sum()
    taken = np.arange(len(means))[:, None] == random.choice(len(means), means.shape[1], p=chances)
    return (means + random.normal(0, 1, means.shape)) * taken / chances[:, None]


def _chosen(grow):
    return lambda data: ft.select(ft.cross_validate(data, grow=grow, folds=5))


LEARNERS = {
    "cart": _chosen(ft.cart),
    "min_leaf=20": _chosen(ft.cart(min_leaf=20)),
    "search": _chosen(ft.search(max_leaves=12)),
    "optimal, 2": lambda data: ft.optimal_tree(data, max_depth=2).tree,
    "best labels": lambda data: _chosen(ft.cart)(data.with_objective(None)),
}


def _shares(problem, seed, from_trial):
    """Each learner's part of what the best policy gains over the best single action."""
    random = np.random.default_rng(seed)
    cells, later = random.normal(size=(1000, 8)), random.normal(size=(5000, 8))
    rewards = _rewards(_means(problem, cells), random, from_trial=from_trial)
    data, truth = ft.dataset(cells, rewards=dict(enumerate(rewards))), _means(problem, later)
    single, best = truth.mean(axis=1).max(), truth.max(axis=0).mean()
    for learn in LEARNERS.values():
        actions = ft.predict(learn(data), {f"x{i}": each for i, each in enumerate(later.T)})
        yield (truth[actions, np.arange(len(later))].mean() - single) / (best - single)


def policies():
    """The share of the possible advantage that each learner finds in 1,000 noisy rows."""
    yield _line("", LEARNERS)
    rows = []
    for name, problem in PROBLEMS.items():
        for from_trial in False, True:
            runs = [list(_shares(problem, seed, from_trial)) for seed in range(SEEDS)]
            rows.append(np.mean(runs, axis=0))
            yield _line(name + ", trial" * from_trial, (f"{each:.2f}" for each in rows[-1]))
    yield _line("mean", (f"{each:.2f}" for each in np.mean(rows, axis=0)))


def policy_speed():
    """Three actions against three classes: cart on 100,000 × 20, and depth 2 on 5,000 × 10."""
    random = np.random.default_rng(0)
    for shape, grow in [
        ((100_000, 20), ft.cart(threads=1)),
        ((5000, 10), lambda data: ft.optimal_tree(data, max_depth=2).tree),
    ]:
        cells = random.normal(size=shape)
        rewards = _rewards(_means(PROBLEMS["three"], cells), random, from_trial=False)
        data = ft.dataset(cells, rewards=dict(enumerate(rewards)))
        tables = {"rewards": data, "classes": data.with_objective(None)}
        ours, peer = (
            partial(timed, k, partial(grow, rows), ft.leaf_count) for k, rows in tables.items()
        )
        yield from against(ours(), peer)


def _line(name, cells):
    return f"{name:<14}" + "".join(f"{cell:>13}" for cell in cells)


BENCHMARKS = policies, policy_speed
