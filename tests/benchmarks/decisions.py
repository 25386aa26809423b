"""Objectives and constraints: held-out cost against rpart, and growth against scikit-learn."""

import json
import shutil
import subprocess
import tempfile
import warnings
from pathlib import Path

import numpy as np

import funtree as ft
from tests.benchmarks import peers
from tests.benchmarks.tables import regression
from tests.benchmarks.timing import Unavailable, against, optional, timed, used
from tests.reference import FOLDER

TABLES = FOLDER.parent / "tables"
MISS = 10  # the price of missing the rarer class

# Reads a table whose last columns are y, 1 for the rarer class, and a mask of training rows for
# each split. Prints, for each split, the held-out cost from rpart's default cp and from cp = 0.
RPART = f"""
library(rpart)
table <- read.csv(commandArgs(TRUE)[1], na.strings = "", stringsAsFactors = TRUE)
masks <- grepl("^split", names(table))
rows <- table[!masks]
rows$y <- factor(rows$y)
for (mask in table[masks]) {{
  for (cp in c(0.01, 0)) {{
    set.seed(0)
    loss <- matrix(c(0, {MISS}, 1, 0), 2)
    fit <- rpart(y ~ ., rows[mask == 1, ], parms = list(loss = loss), cp = cp)
    fit <- prune(fit, cp = fit$cptable[which.min(fit$cptable[, "xerror"]), "CP"])
    held <- rows[mask == 0, ]
    cat(mean(loss[cbind(held$y, predict(fit, held, type = "class"))]), "")
  }}
}}
"""


def cost_matrix():
    """Held-out cost a row on two-class tables, where a miss of the rarer class costs ten."""
    if not shutil.which("Rscript") or not TABLES.is_dir():
        raise Unavailable("it needs R with rpart, and the tables beside the project")
    yield _line("", ["funtree", "rpart", "rpart cp=0", "guess rate", "true rate"])
    figures = []
    for name, about in json.loads((TABLES / "index.json").read_text(encoding="utf-8")).items():
        if (table := _two_classes(name, about)) is not None:
            masks = list(_training_masks(len(table)))
            cost, guess, true = np.mean([_funtree(table, mask) for mask in masks], axis=0)
            figures.append([cost, *_rpart(table, masks), guess, true])
            yield _line(name, [f"{figure:.4f}" for figure in figures[-1]])
    yield _line("mean", [f"{figure:.4f}" for figure in np.mean(figures, axis=0)])


def _line(name, cells):
    return f"{name:<12}" + "".join(f"{cell:>12}" for cell in cells)


def _table(name, about):
    return optional("pandas").read_csv(
        TABLES / f"{name}.csv.gz",
        keep_default_na=False,
        na_values=[""],
        dtype=dict.fromkeys(about["categorical"], str),
    )


def _two_classes(name, about):
    """The table with plain names, and `y` for whether a row is of the rarer class."""
    table = _table(name, about)
    target = table.pop(about["target"])
    if about["task"] != "classification" or target.nunique() != 2:
        return None
    for column in about["categorical"]:
        table[column] = "level " + table[column]  # so that R reads no category as a number
    table.columns = [f"x{place}" for place in range(table.shape[1])]
    return table.assign(y=(target == target.value_counts().idxmin()).astype(int))


def _training_masks(rows):
    for seed in range(5 if rows < 2600 else 3 if rows < 7000 else 2):
        order = np.random.default_rng(seed).permutation(rows)
        yield np.isin(np.arange(rows), order[: int(0.7 * rows)])


def _funtree(table, mask):
    objective = ft.objectives.matrix({(1, 0): MISS})
    data = ft.dataset(table[mask], target="y", objective=objective)
    tree, held = ft.select(ft.cross_validate(data)), table[~mask]
    guess, truth = ft.predict(tree, held), held["y"].to_numpy()
    cost = np.where(guess == truth, 0, np.where(truth == 1, MISS, 1))
    return cost.mean(), ft.proba(tree, held)[:, 1].mean(), truth.mean()


def _rpart(table, masks):
    with tempfile.TemporaryDirectory() as folder:
        rows, script = Path(folder, "rows.csv"), Path(folder, "fit.R")
        splits = {f"split{seed}": mask.astype(int) for seed, mask in enumerate(masks)}
        table.assign(**splits).to_csv(rows, index=False)
        script.write_text(RPART)
        run = subprocess.run(["Rscript", script, rows], capture_output=True, text=True, check=True)
    return np.array(run.stdout.split(), float).reshape(-1, 2).mean(axis=0)


def objectives():
    """Poisson, absolute-error and monotone trees on 100,000 × 20, with five rows to a leaf."""
    x, y = regression(100_000)
    events = np.random.default_rng(0).poisson(np.exp(0.5 + 0.7 * y / y.std()))
    rising = np.argsort(-(x.T @ y))[:5]  # the five strongest columns
    trends = {"monotonic_cst": np.isin(np.arange(20), rising).astype(int)}
    yield from _race("Poisson", x, events, ft.objectives.poisson, {}, {"criterion": "poisson"})
    yield from _race("absolute", x, y, ft.objectives.absolute, {}, {"criterion": "absolute_error"})
    yield from _race("monotone", x, y, None, {f"x{i}": +1 for i in rising}, trends)


def _race(name, x, y, objective, monotone, options):
    peer = optional("sklearn.tree").DecisionTreeRegressor(
        min_samples_leaf=5, random_state=0, **options
    )
    grow = ft.cart(min_leaf=5, monotone=monotone)

    def ours():
        return used(grow(ft.dataset(x, target=y, task="regression", objective=objective)), x)

    yield from against(
        timed(f"{name}: funtree", ours, ft.leaf_count),
        lambda: timed(
            f"{name}: scikit-learn",
            lambda: peers.predicted(peer.fit(x, y), x),
            type(peer).get_n_leaves,
        ),
    )
    losses = objective.losses if objective else lambda truth, guess: (truth - guess) ** 2
    own, other = (losses(y, guess).mean() for guess in (ft.predict(ours(), x), peer.predict(x)))
    yield f"{name}: training loss {own:.5g} against {other:.5g} ({own / other - 1:+.2%})"


def fillers():
    """Held-out accuracy or R² with the root's column blank, without fillers and with them."""
    if not TABLES.is_dir():
        raise Unavailable("it needs the tables beside the project")
    yield _line("", ["whole", "blank", "filled"])
    figures = []
    for name, about in json.loads((TABLES / "index.json").read_text(encoding="utf-8")).items():
        table = _table(name, about)
        mask = next(_training_masks(len(table)))
        with warnings.catch_warnings(action="ignore", category=ft.DataWarning):
            data = ft.dataset(table[mask], target=about["target"], task=about["task"])
            tree = ft.select(ft.cross_validate(data, grow=ft.cart(min_leaf=5)))
            plain, filled = (ft.model(tree, data=data, fill=fill) for fill in (False, True))
            if not tree.children or tree.feature not in filled.fillers:
                continue
            blank = table[~mask].assign(**{tree.feature: None})
            figures.append(
                [ft.score(plain, table[~mask]), ft.score(plain, blank), ft.score(filled, blank)]
            )
        yield _line(name, [f"{figure:.3f}" for figure in figures[-1]])
    yield _line("mean", [f"{figure:.3f}" for figure in np.mean(figures, axis=0)])


BENCHMARKS = [cost_matrix, objectives, fillers]
