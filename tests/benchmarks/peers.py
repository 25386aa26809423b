"""Other libraries growing the same trees. R and Java time themselves, so loading is not counted."""

import re
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from tests.benchmarks.timing import Timing, Unavailable, optional, timed

WEKA = Path("/usr/share/java/weka.jar")


def scikit_learn(x, y, weight=None, **options):
    kind = DecisionTreeRegressor if y.dtype.kind == "f" else DecisionTreeClassifier
    return timed(
        "scikit-learn",
        lambda: predicted(kind(random_state=0, **options).fit(x, y, weight), x),
        kind.get_n_leaves,
    )


def xgboost(x, y):
    xgb = optional("xgboost")
    options = {"tree_method": "exact", "max_depth": 1000, "lambda": 0, "min_child_weight": 0}
    return timed(
        "XGBoost, one exact tree",
        lambda: predicted(xgb.train(options, rows := xgb.DMatrix(x, y), num_boost_round=1), rows),
        lambda model: model.get_dump()[0].count("leaf="),
    )


def lightgbm(x, y, depth):
    lgb = optional("lightgbm")
    options = {"max_depth": depth, "num_leaves": 2**depth, "min_data_in_leaf": 1, "verbose": -1}
    return timed(
        "LightGBM, one binned tree",
        lambda: predicted(lgb.train(options, lgb.Dataset(x, y), num_boost_round=1), x),
        lambda model: model.dump_model()["tree_info"][0]["num_leaves"],
    )


def rpart(x, y):
    """Ten-fold cross-validation, and one prediction by the tree of the least error."""
    script = """
        library(rpart)
        table <- read.csv(commandArgs(TRUE)[1], stringsAsFactors = TRUE, na.strings = "")
        options <- rpart.control(cp = 0, xval = 10, maxsurrogate = 0, maxcompete = 0)
        seconds <- system.time({
            fit <- rpart(y ~ ., table, control = options)
            best <- fit$cptable[which.min(fit$cptable[, "xerror"]), ]
            predict(prune(fit, cp = best[["CP"]]), table)
        })[["elapsed"]]
        cat(seconds, best[["nsplit"]] + 1)
    """
    if not shutil.which("Rscript") or _run("Rscript", "-e", "cat(require(rpart))") != "TRUE":
        raise Unavailable("R's rpart is not installed")
    with TemporaryDirectory() as folder:
        seconds, leaves = _run("Rscript", "-e", script, _csv(x, y, folder)).split()
    return Timing("rpart", float(seconds), int(leaves))


def j48(x, y):
    if not shutil.which("java") or not WEKA.exists():
        raise Unavailable("Weka is not installed")
    with TemporaryDirectory() as folder:
        command = "java", "-Xmx8g", "-cp", WEKA, "weka.classifiers.trees.J48", "-no-cv", "-t"
        report = _run(*command, _csv(x, y, folder))
    seconds = re.search(r"Time taken to build model: ([\d.]+)", report)[1]
    return Timing("J48", float(seconds), int(re.search(r"Number of Leaves\s*:\s*(\d+)", report)[1]))


def predicted(model, rows):
    """A peer's model, once it has predicted, as ours must have."""
    model.predict(rows)
    return model


def _csv(x, y, folder):
    path = Path(folder) / "table.csv"
    target = y if y.dtype.kind == "f" else np.char.mod("c%d", y)
    pd.DataFrame(x).add_prefix("x").assign(y=target).to_csv(path, index=False)
    return path


def _run(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout
