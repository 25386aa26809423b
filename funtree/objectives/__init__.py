"""What a tree is meant to minimise, where that is not its error rate or its squared error.

Give one to `dataset` or `read` as `objective=`. It then chooses the splits, gives every node its
verdict, and is the cost that pruners minimise and the loss that validation measures.

>>> from funtree import cart, dataset, objectives
>>> table = {"age": [30] * 5, "churn": ["no"] * 4 + ["yes"]}
>>> cart(dataset(table, objective=objectives.matrix({("yes", "no"): 10}))).stats.prediction
'yes'
"""

from funtree.core.verdicts import Objective
from funtree.objectives.custom import additive
from funtree.objectives.decisions import balanced, matrix, priors
from funtree.objectives.equations import linear
from funtree.objectives.hazards import survival
from funtree.objectives.numbers import absolute, gamma, poisson, quantile, tweedie
from funtree.objectives.probabilities import brier, log_loss

__all__ = [
    "Objective",
    "absolute",
    "additive",
    "balanced",
    "brier",
    "gamma",
    "linear",
    "log_loss",
    "matrix",
    "poisson",
    "priors",
    "quantile",
    "survival",
    "tweedie",
]
