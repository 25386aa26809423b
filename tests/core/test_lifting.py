"""How a stage takes a Model. `tests/pairs` holds each function to what it should give for one."""

import pickle
from math import sqrt

import numpy as np
import pytest

import funtree as ft

pytestmark = pytest.mark.filterwarnings("ignore::funtree.DataWarning")

random = np.random.default_rng(0)
X, NOISE = random.integers(0, 10, 80), random.integers(0, 3, 80)
Y = np.where((X > 4) ^ (random.random(80) < 0.15), "b", "a")
DATA = ft.dataset({"x": X, "twice": 2 * X, "noise": NOISE, "y": Y})
TREE = ft.cart(DATA, max_depth=3)
MODEL = ft.model(TREE, DATA, fill=True)


@pytest.mark.parametrize(
    "function",
    [
        ft.evaluate,
        ft.prune_pessimistic,
        ft.prune_reduced_error,
        ft.refit,
        ft.regrow,
        ft.score,
        ft.validate,
    ],
)
def test_data_may_be_given_by_position_or_to_a_waiting_stage(function):
    waiting = pickle.loads(pickle.dumps(function(data=DATA)))
    assert function(MODEL, DATA) == waiting(MODEL)


def test_rows_pass_through_the_fillers_first():
    blank = ft.dataset({"x": [None] * 79 + [X[-1]], "twice": 2 * X, "noise": NOISE, "y": Y})
    stump = ft.model(ft.cart(DATA, max_depth=1), DATA, fill=True)
    assert ft.refit(stump, blank).tree == stump.tree != ft.refit(stump.tree, blank)
    assert ft.prune_reduced_error(stump, blank) == stump
    assert ft.prune_pessimistic(stump, blank) == stump
    assert ft.select(ft.validate(stump, blank)) == stump
    assert ft.leaf_count(ft.select(ft.validate(stump.tree, blank))) == 1


@pytest.mark.parametrize("penalty", [None, sqrt, lambda leaves: leaves**2])
def test_a_models_path_is_a_value(penalty):
    path = ft.pruning_path(MODEL, penalty=penalty)
    assert pickle.loads(pickle.dumps(path)) == path != ft.pruning_path(TREE, penalty=penalty)
    assert path.records() == ft.pruning_path(TREE, penalty=penalty).records()
    assert ft.laws.optimal(path, penalty=penalty) is None


def test_anything_else_is_refused_by_name():
    with pytest.raises(ft.TreeError, match="not Dataset"):
        ft.prune(DATA, alpha=1)
