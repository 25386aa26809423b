"""Counts, amounts and censored times: what they cost, and survival trees against rpart's."""

import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

import funtree as ft
from tests.benchmarks.tables import regression
from tests.benchmarks.timing import Unavailable, optional

# Prints the seconds that a fit takes, and then each row's relative hazard.
RPART = """
library(survival); library(rpart)
rows <- read.csv(commandArgs(TRUE)[1])
control <- rpart.control(cp = 0.001, xval = 0, maxsurrogate = 0, maxcompete = 0)
took <- system.time(fit <- rpart(Surv(time, died) ~ ., rows, method = "exp", control = control))
cat(took[["user.self"]], format(predict(fit), digits = 15))
"""


def _seconds(work):
    """The least processor time of three runs, and the result."""
    spent = []
    for _ in range(3):
        start, result = time.process_time(), work()
        spent.append(time.process_time() - start)
    return min(spent), result


def _table(rows):
    x, y = regression(rows)
    return {f"x{i}": column for i, column in enumerate(x.T)}, np.exp(0.7 * y / y.std())


def amounts():
    """Deviances and a least exposure on 100,000 × 20, on one thread, with five rows to a leaf."""
    (columns, mean), rng = _table(100_000), np.random.default_rng(0)
    years = rng.integers(1, 366, len(mean)) / 365
    claims = rng.poisson(mean * years)
    for objective, target, least in (
        (ft.objectives.poisson, claims, 0),
        (ft.objectives.poisson, claims, 2.5),
        (ft.objectives.tweedie(1.5), rng.gamma(2 * claims, 500).round(2), 0),
        (ft.objectives.gamma, rng.gamma(2, 500 * mean).round(2) + 1, 0),
    ):
        data = ft.dataset(columns, target=target, exposure=years, objective=objective)
        grow = ft.cart(min_leaf=5, min_weight=least, threads=1)
        seconds, tree = _seconds(lambda grow=grow, data=data: grow(data))
        yield f"{objective}, min_weight={least}: {seconds:.2f} s, {ft.leaf_count(tree):,} leaves"


def survival():
    """A survival tree on 100,000 × 20 with rpart's limits and cp = 0.001, on one thread."""
    (columns, hazard), rng = _table(100_000), np.random.default_rng(0)
    true, watched = rng.exponential(1 / hazard), rng.uniform(0, 3, len(hazard))
    columns |= {"time": np.minimum(true, watched), "died": (true <= watched).astype(int)}
    data = ft.dataset(columns, objective=ft.objectives.survival(event="died"))
    seconds, grown = _seconds(lambda: ft.cart(data, min_split=20, min_leaf=7, threads=1))
    tree = ft.prune(grown, alpha=ft.costs.error(grown.stats) / 1000)
    yield f"growing {ft.leaf_count(grown):,} leaves: {seconds:.2f} s; {ft.leaf_count(tree)} kept"
    seconds, found = _seconds(lambda: ft.evaluate(grown, data))
    yield f"evaluating them: {seconds:.2f} s, for a concordance of {found.concordance:.3f}"
    if not shutil.which("Rscript"):
        raise Unavailable("the comparison needs R with rpart and survival")
    with tempfile.TemporaryDirectory() as folder:
        optional("polars").DataFrame(columns).write_csv(rows := Path(folder, "rows.csv"))
        run = subprocess.run(["Rscript", "-e", RPART, rows], capture_output=True, check=True)
    seconds, *hazards = map(float, run.stdout.split())
    same = np.isclose(hazards, ft.predict(tree, data), rtol=1e-9).mean()
    yield f"rpart, which stops at that cp: {seconds:.2f} s; equal hazards for {same:.1%} of rows"


BENCHMARKS = amounts, survival
