"""Survival trees against R's rpart and survival, on R's own tables. They skip without R."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

import funtree as ft

# Without surrogates, rpart stops a row with a missing cell at its node, so such rows are left out.
SCRIPT = """
library(survival); library(rpart)
tables <- list(
  stagec = setNames(stagec, c("time", "status", names(stagec)[-(1:2)])),
  veteran = veteran,
  lung = lung
)
for (name in names(tables)) {
  d <- na.omit(tables[[name]])
  fit <- rpart(Surv(time, status) ~ ., d, method = "exp", cp = 0.01, xval = 0, maxsurrogate = 0)
  d$leaf <- fit$where
  d$hazard <- predict(fit)
  d$deviance <- fit$frame$dev[fit$where]
  curves <- summary(survfit(Surv(time, status) ~ leaf, d))$table
  d$median <- curves[paste0("leaf=", d$leaf), "median"]
  d$concordance <- concordance(Surv(time, status) ~ hazard, d, reverse = TRUE)$concordance
  write.csv(d, file.path(commandArgs(TRUE), name), row.names = FALSE)
}
"""
ANSWERS = ["leaf", "hazard", "deviance", "median", "concordance"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("rpart")
    if not shutil.which("Rscript"):
        pytest.skip("needs R")
    done = subprocess.run(
        ["Rscript", "-e", SCRIPT, path], capture_output=True, text=True, check=False
    )
    if "there is no package" in done.stderr:
        pytest.skip("needs R's rpart and survival")
    assert done.returncode == 0, done.stderr
    return path


@pytest.mark.parametrize("name", ["stagec", "veteran", "lung"])
def test_the_leaves_and_their_figures_are_rparts(folder, name):
    table = pd.read_csv(folder / name)
    objective = ft.objectives.survival(event="status")
    data = ft.dataset(table.drop(columns=ANSWERS), target="time", objective=objective)
    grown = ft.cart(data, min_split=20, min_leaf=7)
    tree = ft.prune(grown, alpha=ft.costs.error(grown.stats) / 100)
    ours = ft.leaf_ids(tree, data)
    assert (
        len(set(zip(ours, table.leaf, strict=True)))
        == ft.leaf_count(tree)
        == table.leaf.nunique()
        > 4
    )
    assert ft.predict(tree, data) == pytest.approx(table.hazard, rel=1e-10)
    deviances = np.array([float(ft.loss(leaf)) for leaf in ft.leaves(tree)])
    assert deviances[ours] == pytest.approx(table.deviance, rel=1e-10)
    medians = np.array([leaf.stats.curve.median for leaf in ft.leaves(tree)], float)
    assert medians[ours] == pytest.approx(table["median"], nan_ok=True)
    assert ft.evaluate(tree, data).concordance == pytest.approx(table.concordance[0], rel=1e-12)
