"""Pruning sequences, selection and proofs."""

from compileall import compile_dir
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from sklearn.tree import DecisionTreeRegressor

import funtree as ft
from tests.benchmarks import peers, tables
from tests.benchmarks.timing import Timing, against, peak_megabytes, python, timed, used


def steps(x, y):
    """Grow, and read every alpha."""
    return [(step.alpha, step.leaves) for step in ft.pruning_path(ft.cart(ft.dataset(x, target=y)))]


def selected(x, y, **options):
    return used(ft.select(ft.cross_validate(ft.dataset(x, target=y), grow=ft.cart(**options))), x)


def most_leaves(found):
    return found[0][1]


def path():
    """Grow a full regression tree and read every alpha, 50,000"""
    x, y = tables.regression(50_000)
    theirs = DecisionTreeRegressor(random_state=0).cost_complexity_pruning_path
    yield from against(
        timed("funtree", partial(steps, x, y), most_leaves),
        lambda: timed("scikit-learn", partial(theirs, x, y)),
        lambda: timed("funtree, 5,000", partial(steps, *tables.regression(5000)), most_leaves),
        lambda: timed("funtree, 500,000", partial(steps, *tables.regression(500_000)), most_leaves),
    )


def selection():
    """Ten-fold selection, synthetic 100,000, min_split=20, min_leaf=7"""
    x, y = tables.synthetic(100_000)
    ours = timed("funtree", partial(selected, x, y, min_split=20, min_leaf=7), ft.leaf_count)
    yield from against(ours, lambda: peers.rpart(x, y))


def regression_selection():
    """Ten-fold selection, min_split=20, min_leaf=7: regression 30,000, and then ames"""
    for table in partial(tables.regression, 30_000), tables.ames:
        x, y = table()
        ours = timed("funtree", partial(selected, x, y, min_split=20, min_leaf=7), ft.leaf_count)
        yield from against(ours, partial(peers.rpart, x, y))


def default_fit():
    """The whole process of funtree fit with defaults, regression 100,000 × 5"""
    compile_dir(Path(ft.__file__).parent, quiet=1)  # as installing does
    x, y = tables.regression(100_000, 5)
    with TemporaryDirectory() as folder:
        table, saved = Path(folder, "table.csv"), Path(folder, "tree.json")
        pd.DataFrame(x).add_prefix("x").assign(y=y).to_csv(table, index=False)
        fit = partial(python, "-m", "funtree", "fit", table, "--save", saved)
        ours = timed("funtree fit", fit, lambda _: ft.leaf_count(ft.load(saved)))
    one = peers.scikit_learn(x, y)
    yield from against(ours, lambda: Timing("ten scikit-learn trees", 10 * one.seconds, one.leaves))


def folds():
    """One full tree with its path, against ten folds, synthetic 100,000"""
    x, y = tables.synthetic(100_000)
    yield from against(
        # In batches of ten, so that both sides pay their share of full garbage collections.
        timed("one tree and its path", partial(steps, x, y), most_leaves, batch=10),
        lambda: timed("ten folds", partial(selected, x, y), ft.leaf_count),
    )
    for rows in (5000, 20_000):
        peak = peak_megabytes(partial(selected, *tables.regression(rows)))
        yield f"ten folds of a regression, about a step per row, {rows:,} rows: {peak:.0f} MB"


def proofs():
    """Laws and provers on a tree of at least 5,000 leaves"""
    x, y = tables.synthetic(100_000)
    tree = ft.cart(ft.dataset(x, target=y))
    rules, pruned, same = list(ft.rules(tree)), ft.prune(tree, alpha=1), ft.simplify(tree)
    leaves = ft.leaf_count(tree)
    for name, work in {
        "exclusive_and_complete": partial(ft.laws.exclusive_and_complete, rules),
        "counterexample, a pruning": partial(ft.counterexample, tree, pruned),
        "counterexample, none to find": partial(
            ft.counterexample, tree, ft.from_json(ft.to_json(same))
        ),
    }.items():
        yield str(timed(name, work, lambda _: leaves))


BENCHMARKS = path, selection, regression_selection, default_fit, folds, proofs
