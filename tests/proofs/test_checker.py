"""The checker that Lean proves sound accepts just the certificates that checker.py accepts."""

import json
import re
from collections import Counter
from fractions import Fraction
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import funtree as ft
from funtree.pruning.schedule import schedule
from funtree.verify.certificates import checker
from tests.proofs.project import written
from tests.pruning.cases import priced_trees
from tests.samples import leaf, split
from tests.verify.forging import alterations, forged

pytestmark = pytest.mark.slow

# Every way in which `read_tree` and `prove` can end.
ENDINGS = {
    "accepted",
    "the certificate is malformed",
    "node # has # children",
    "node # is not the sum of its children",
    "node #'s cost is wrong",
    "the nodes are not one tree",
    "the root's cost is wrong",
    "T# is wrong",
    "alpha does not rise at step #",
    "step # has no cuts, or has them out of order",
    "step # cuts node #, which is no split by then",
    "node #'s margin is wrong",
    "step # cuts node # too late",
    "step # cuts node # too early",
    "step #'s rise in cost is wrong",
    "step #'s count of leaves is wrong",
    "the path stops before the root is a leaf",
}


def ending(document):
    try:
        checker.check(json.dumps(document))
    except checker.Rejected as fault:
        return re.sub(r"-?\d+", "#", str(fault).partition(" (")[0])
    return "accepted"


def restatements(document, random):
    """Copies with another head, with one node changed, or with cuts reordered or repeated."""
    nodes, steps = document["nodes"], document["steps"]
    yield document | {"root_cost": str(Fraction(document["root_cost"]) + 1)}
    yield from (document | {"cost": name} for name in ("given", *checker.FORMULAS))
    yield document | {"nodes": [*nodes, nodes[-1]]}
    yield document | {"steps": [*steps, steps[-1] | {"alpha": "99999", "rise": "0", "cuts": []}]}
    t = random.randrange(len(nodes))
    node, (first, *others) = nodes[t], nodes[t]["stats"]
    for changed in [
        *([node | {"children": count}] for count in range(-1, 4)),
        [node | {"stats": [str(Fraction(first) + 1), *others]}],
        [node | {"stats": others}],
        [{key: node[key] for key in node.keys() - {"margin"}}],
    ]:
        for cost in document["cost"], "given":
            yield document | {"cost": cost, "nodes": [*nodes[:t], *changed, *nodes[t + 1 :]]}
    for i, step in enumerate(steps):
        for cuts in step["cuts"][::-1], step["cuts"] + step["cuts"][-1:]:
            yield document | {"steps": [*steps[:i], step | {"cuts": cuts}, *steps[i + 1 :]]}


def false_paths(tree, cost, random):
    """Consistent accounts of other schedules: an alpha moved, or splits cut at other steps."""
    plan = schedule(tree, cost)
    falls, alphas, parents = plan.collapse_steps.tolist(), list(plan.alphas), plan.table.parents
    for i in range(1, len(alphas)):
        for alpha in alphas[i] + Fraction(1, 1000), alphas[i] - Fraction(1, 1000), alphas[i - 1]:
            yield forged(tree, cost, falls, [*alphas[:i], alpha, *alphas[i + 1 :]])
        # The step is told as two at one alpha, with the later nodes first.
        last = max(t for t, fall in enumerate(falls) if fall == i)
        twice = [fall + (fall >= i and t != last) for t, fall in enumerate(falls)]
        yield forged(tree, cost, twice, [*alphas[: i + 1], *alphas[i:]])
    for _ in range(3):
        for t in range(1, len(falls)):
            falls[t] = falls[t] and random.randint(1, falls[parents[t]])
        yield forged(tree, cost, falls, alphas)


def test_true_and_false_certificates(lean):
    seen = Counter()

    @settings(max_examples=300)
    @given(priced_trees, st.integers(0, 2**32))
    def agree(case, seed):
        (tree, cost), random = case, Random(seed)
        true = json.loads(ft.certificate(tree, cost=cost))
        exactly = ft.pruning_path(tree, cost=ft.costs.exactly(cost))
        path = [(str(step.alpha), written(step.tree, cost)) for step in exactly]
        altered = list(alterations(true))
        others = random.sample(altered, min(20, len(altered)))
        others += [*restatements(true, random), *false_paths(tree, cost, random)]
        assert ending(true) == "accepted"
        for document in true, *others:
            found, answer = ending(document), lean(certificate=document)
            seen[found] += 1
            assert answer["accepted"] == (found == "accepted"), (found, document)
            if answer["accepted"]:
                assert [(step["alpha"], step["tree"]) for step in answer["path"]] == path

    agree()
    print(seen.total(), seen)
    assert seen.keys() == ENDINGS
    assert min(seen.values()) >= 10, seen


def test_accounts_that_are_consistent_but_for_one_fault(lean):
    """Random changes seldom give these, in which every figure agrees with the rest."""
    stump = json.loads(ft.certificate(split("x", {"p": leaf(2, 0), "q": leaf(0, 1)})))
    (root, *leaves), (start, cut) = stump["nodes"], stump["steps"]
    only_child = [root | {"children": 1}, root | {"children": 0}]
    for nodes, steps, fault in [
        (only_child, [start | {"leaves": 1}, cut | {"rise": "0"}], "has # children"),
        ([root, *leaves, leaves[0]], [start | {"leaves": 3}, cut | {"leaves": 2}], "not one tree"),
        ([root, *leaves], [start, cut | {"cuts": [0, 0], "rise": "2", "leaves": 0}], "no split"),
    ]:
        document = stump | {"nodes": nodes, "steps": steps}
        assert fault in ending(document)
        assert not lean(certificate=document)["accepted"]
