"""The quality and speed of `search` and `optimal_tree`, on public tables beside the project."""

from functools import partial
from itertools import compress
from time import process_time

import numpy as np

import funtree as ft
from funtree.data.columns import is_nominal
from tests.benchmarks.tables import public_tables, splits, synthetic
from tests.benchmarks.timing import Unavailable, against, optional, timed

SIZES = 4, 8, 16, 32
THRESHOLDS = 15  # quantiles of each column, for the peers that need yes-or-no features
CELLS = 35_000  # the peers would take hours on larger tables
PATIENCE = 10  # seconds for each fit of an exact peer, which then gives its best so far
LEAST_ERRORS = {
    "wdbc": (22, 9),
    "spam7": (682, 604),
    "vowel": (705, 571),
    "satellite": (2064, 1062),
    "letter": (17116, 14927),
}


def small_trees():
    """Held-out points of accuracy or R² over CART's best subtree, at 4, 8, 16 and 32 leaves."""
    tables = public_tables()
    for task in "classification", "regression":
        chosen = {name: data for name, data in tables.items() if data.task == task}
        baseline = _scores(_greedy, chosen)
        taught, untaught = (_scores(partial(_search, taught=t), chosen) for t in (True, False))
        yield _line(f"{task}, {len(chosen)} tables", map(str, SIZES))
        yield _line("cart", (f"{score:.2f}" for score in baseline.mean(axis=0)))
        yield _gains("search, untaught", untaught - baseline)
        yield _gains("search", taught - baseline)
        for name, gains in zip(chosen, taught - baseline, strict=True):
            yield _line(f"  {name}", (f"{gain:+.2f}" for gain in gains))
        small = np.array([len(data) * len(data.features) <= CELLS for data in chosen.values()])
        yield _gains(f"search, {small.sum()} smaller tables", (taught - baseline)[small])
        for name, peer in PEERS.items():
            try:
                scores = _scores(peer, dict(compress(chosen.items(), small)))
            except Unavailable as reason:
                yield f"{name} skipped: {reason}"
            else:
                yield _gains(f"{name}, the same", scores - baseline[small])


def searching():
    """CPU seconds of `search` on whole tables, untaught and taught."""
    drawn = map(synthetic, (20_000, 200_000))
    made = {f"{len(y):,} × 20": ft.dataset(x, target=y) for x, y in drawn}
    ft.search(made["20,000 × 20"], max_leaves=4)  # loads the kernels
    for name, data in (public_tables() | made).items():
        seconds = []
        for taught in False, True:
            start = process_time()
            ft.search(data, taught=taught)
            seconds.append(process_time() - start)
        yield _line(name, (f"{each:.2f}" for each in seconds))


def proving():
    """`optimal_tree` at depth 3, against pycontree with a minute to spend."""
    tables = public_tables()
    for name, expected in LEAST_ERRORS.items():
        data, found = tables[name], {}

        def prove(depth, data=data, found=found):
            found[depth] = ft.optimal_tree(data, max_depth=depth)

        def peer(data=data):
            tree = optional("pycontree").ConTree(max_depth=3, time_limit=60)
            return timed("pycontree", partial(tree.fit, _numbers(data, data), data.target.codes))

        prove(2)
        yield from against(timed(name, partial(prove, 3)), peer)
        assert [(best.loss, best.proven) for best in found.values()] == [
            (n, True) for n in expected
        ]
        yield f"proved {expected[0]:,} errors at depth 2, and {expected[1]:,} at depth 3"


def _scores(contender, tables):
    """Table by size: the mean over the table's splits."""
    scores = ([contender(*parts) for parts in splits(data)] for data in tables.values())
    return 100 * np.array([np.mean(each, axis=0) for each in scores])


def _line(name, cells):
    return f"{name:<28}" + "".join(f"{cell:>16}" for cell in cells)


def _gains(name, by_table):
    means, errors = by_table.mean(axis=0), by_table.std(axis=0, ddof=1) / np.sqrt(len(by_table))
    cells = (f"{mean:+.2f} ± {error:.2f}" for mean, error in zip(means, errors, strict=True))
    return _line(name, ("-" if "nan" in cell else cell for cell in cells))


def _greedy(training, held):
    family = ft.best_by_size(ft.cart(training), max_leaves=max(SIZES))
    within = ([tree for size, tree in family.items() if size <= most] for most in SIZES)
    return [ft.score(min(trees, key=ft.loss), held) for trees in within]


def _search(training, held, taught):
    family = ft.search(training, taught=taught)
    return [ft.score(family[size], held) for size in SIZES]


def _numbers(data, training):
    """A matrix for the peers: a column for each level, and the training median for a gap."""
    columns = []
    for column, known in zip(data.features, training.features, strict=True):
        if is_nominal(column):
            columns += [column.codes == code for code in np.unique(known.codes)]
        else:
            columns.append(np.nan_to_num(column.values, nan=np.nanmedian(known.values)))
    return np.array(columns, float).T


def _bits(data, training):
    shares = np.arange(1, THRESHOLDS + 1) / (THRESHOLDS + 1)
    bits = [
        column <= cut
        for column, known in zip(
            _numbers(data, training).T, _numbers(training, training).T, strict=True
        )
        for cut in np.unique(np.quantile(known, shares, method="lower"))
        if cut < known.max()
    ]
    return np.array(bits, np.int32).T.copy()


def _arrays(training, held, encode):
    """Features and targets of both parts. Classes are numbered as the training rows have them."""
    if training.task == "regression":
        truth = training.target.values
        targets = [(part.target.values - truth.mean()) / truth.std() for part in (training, held)]
    else:
        seen, codes = np.unique(training.target.codes, return_inverse=True)
        own = held.target.codes
        targets = [codes, np.where(np.isin(own, seen), seen.searchsorted(own), -1)]
    return encode(training, training), targets[0], encode(held, training), targets[1]


def _peer_score(tree, x, y):
    said = tree.predict(x)
    return 1 - np.mean((said - y) ** 2) / y.var() if y.dtype.kind == "f" else np.mean(said == y)


def _contree(training, held):
    """The optimal trees of depth 2 and 3. Deeper ones are out of its reach."""
    learner = optional("pycontree").ConTree
    if training.task == "regression":
        raise Unavailable("it has no regression")
    x, y, *rest = _arrays(training, held, _numbers)
    trees = (learner(max_depth=depth, time_limit=PATIENCE).fit(x, y) for depth in (2, 3))
    return [*(_peer_score(tree, *rest) for tree in trees), np.nan, np.nan]


def _streed(training, held):
    """The optimal trees of 4 and 8 leaves within depth 3."""
    module = optional("pystreed")
    learner = module.STreeDRegressor if training.task == "regression" else module.STreeDClassifier
    x, y, *rest = _arrays(training, held, _bits)
    options = {"max_depth": 3, "cost_complexity": 0.0, "time_limit": PATIENCE}
    trees = (learner(max_num_nodes=size - 1, **options).fit(x, y) for size in SIZES[:2])
    return [*(_peer_score(tree, *rest) for tree in trees), np.nan, np.nan]


def _lickety(training, held):
    """Of its trees of depth 6 at falling prices, the best in training within each size."""
    module = optional("licketysplit")
    regression = training.task == "regression"
    learner = module.LicketySPLITRegressor if regression else module.LicketySPLITClassifier
    x, y, *rest = _arrays(training, held, _bits)
    trees = []
    for price in 0.2 * 0.6 ** np.arange(16):
        trees.append(learner(lambda_leaf=price, depth_budget=6).fit(x, y))
        if len(trees[-1].leaf_paths()) >= max(SIZES):
            break
    found = [
        (_peer_score(tree, x, y), len(tree.leaf_paths()), _peer_score(tree, *rest))
        for tree in trees
    ]
    return [max(each for each in found if each[1] <= size)[2] for size in SIZES]


PEERS = {"pycontree": _contree, "pystreed": _streed, "licketysplit": _lickety}
BENCHMARKS = [small_trees, searching, proving]
