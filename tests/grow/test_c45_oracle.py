"""`c45` and `prune_pessimistic` against the slow statement of their rules in `tests.quinlan`."""

from functools import cache
from random import Random

import pytest

import funtree as ft
from funtree.support.jit import forcing
from tests import quinlan
from tests.grow.tables import as_data, records

# In the last two tables a raised branch must be pruned again, which is rare.
SEEDS = [*range(40), 333, 690]


def noisy_table(seed):
    """Classes that follow some of the columns. Pure noise would give C4.5 nothing to choose."""
    random = Random(seed)
    size, missing = random.randint(30, 70), random.choice([0, 0, 0.1])
    table, signal = {}, [random.gauss(0, 0.25) for _ in range(size)]
    for i in range(4):
        levels, pull = random.choice([2, 3, 4, 6, 12, 30]), random.choice([0, 1, 1, 2])
        codes = [random.randrange(levels) for _ in range(size)]
        signal = [
            s + pull * (code / (levels - 1) - 0.5) for s, code in zip(signal, codes, strict=True)
        ]
        cells = [f"v{code:02}" for code in codes] if random.random() < 0.5 else map(float, codes)
        table[f"x{i}"] = [None if random.random() < missing else cell for cell in cells]
    labels = random.choice(["aabb", "abbc", "abab"])
    return table | {"y": [labels[(s > -0.6) + (s > 0) + (s > 0.6)] for s in signal]}


def both(table, min_cases):
    """The data and funtree's tree, then the cases and the oracle's tree."""
    data, rows = as_data(table), records(table)
    cases = [(row, row.get("w", 1)) for row in rows]
    with forcing(compiled=False):
        return data, ft.c45(data, min_cases=min_cases), cases, quinlan.c45(rows, cases, min_cases)


@cache
def grown(seed):
    return both(noisy_table(seed), min_cases=1 + seed % 2)


def question(node):
    if isinstance(node, ft.Leaf):
        return None
    return node.feature, node.values if isinstance(node, ft.Split) else node.test.threshold


def assert_same(tree, expected, cases):
    nodes, outline = [node for _, node in ft.walk(tree)], quinlan.outline(expected, cases)
    assert list(map(question, nodes)) == [asked for asked, _ in outline]
    found = [float(mass) for node in nodes for mass in node.stats.mass]
    wanted = [weights[label] for _, weights in outline for label in tree.stats.labels]
    assert found == pytest.approx(wanted, abs=1e-6)


@pytest.mark.parametrize("seed", SEEDS)
def test_growing_follows_quinlans_rules(seed):
    _, tree, cases, expected = grown(seed)
    assert_same(tree, expected, cases)


@pytest.mark.parametrize(("rare", "threshold"), [(26, 25), (24, 24)])
def test_a_side_needs_25_cases_at_most(rare, threshold):
    table = {"x": [min(x, 40) for x in range(600)], "y": ["a"] * rare + ["b"] * (600 - rare)}
    _, tree, cases, expected = both(table, min_cases=2)
    assert tree.test.threshold == threshold
    assert_same(tree, expected, cases)


@pytest.mark.parametrize("seed", SEEDS)
def test_pruning_and_raising_follow_quinlans_rules(seed):
    data, tree, cases, full = grown(seed)
    for confidence in 0.05, 0.25:
        for raising in False, True:
            with forcing(compiled=False):
                pruned = ft.prune_pessimistic(
                    tree, confidence=confidence, data=data if raising else None
                )
            assert_same(pruned, quinlan.prune(full, cases, confidence, raising=raising), cases)
