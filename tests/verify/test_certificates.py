import ast
import json
import shutil
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import funtree as ft
from funtree.pruning.schedule import schedule
from funtree.verify.certificates import checker
from funtree.verify.certificates.checker import Rejected, check
from tests import oracle
from tests.pruning.cases import priced_trees, staircase
from tests.samples import chain, leaf, split
from tests.verify.forging import accepts, alterations, forged

STEPS = ft.certificate(ft.cart(ft.example("steps")))


@given(priced_trees)
def test_a_certificate_states_the_true_path_and_is_accepted(case):
    tree, cost = case
    text = ft.certificate(tree, cost=cost)
    assert "pruning path" in check(text)
    assert check(text, ft.to_json(tree), ft.costs.traits(cost).name or "given")
    stated = [(Fraction(step["alpha"]), step["leaves"]) for step in json.loads(text)["steps"]]
    assert stated == [(alpha, oracle.size(small)) for alpha, _, small in oracle.path(tree, cost)]


@settings(max_examples=10)
@given(priced_trees)
def test_every_alteration_is_rejected(case):
    tree, cost = case
    assert not any(map(accepts, alterations(json.loads(ft.certificate(tree, cost=cost)))))


def test_a_consistent_account_of_a_false_path_is_rejected():
    # The lower split saves 1 and the root's saves 4: the true alphas are 1 and 4.
    tree = split("x", {"p": split("z", {"u": leaf(5, 0), "v": leaf(0, 1)}), "q": leaf(0, 4)})

    def story(falls, alphas):
        return json.dumps(forged(tree, ft.costs.error, falls, alphas))

    assert check(story([2, 1, 0, 0, 0], [0, 1, 4]))
    for falls, alphas, fault in [
        ([2, 1, 0, 0, 0], [0, 2, 4], "node 1 too late"),
        ([2, 1, 0, 0, 0], [0, 1, 3], "node 0 too early"),
        ([2, 1, 0, 0, 0], [0, 0, 4], "node 1 too early"),
        ([1, 1, 0, 0, 0], [0, Fraction(5, 2)], "node 1 too late"),  # the root's own g(t)
    ]:
        with pytest.raises(Rejected, match=fault):
            check(story(falls, alphas))


@given(priced_trees, st.data())
def test_no_other_order_of_falls_is_accepted(case, data):
    tree, cost = case
    plan = schedule(tree, cost)
    falls, parents = plan.collapse_steps.tolist(), plan.table.parents
    for t in range(1, len(falls)):
        if falls[t]:
            falls[t] = data.draw(st.integers(1, falls[parents[t]]))
    assert accepts(forged(tree, cost, falls, plan.alphas)) == (
        falls == plan.collapse_steps.tolist()
    )


def test_a_named_cost_must_follow_from_the_stats():
    document = json.loads(ft.certificate(ft.id3(ft.example("lenses")), cost=ft.costs.gini))
    assert accepts(document)
    assert not accepts(document | {"cost": "error"})
    assert "the costs given" in check(json.dumps(document | {"cost": "given"}))


@pytest.mark.parametrize(
    "text",
    ["", "[]", "{}", STEPS[:-9], STEPS.replace("8/625", "8/0"), STEPS.replace("8/625", "1e9999")],
)
def test_a_damaged_file_is_rejected(text):
    with pytest.raises(Rejected):
        check(text)


def test_deep_trees_and_long_numbers():
    assert check(ft.certificate(chain(5000)))
    assert check(ft.certificate(staircase(3), cost=lambda s: s.n**2 / Fraction(-(7**6000))))


def test_the_checker_runs_alone(tmp_path):
    imports = [
        node.module if isinstance(node, ast.ImportFrom) else node.names[0].name
        for node in ast.walk(ast.parse(Path(checker.__file__).read_text()))
        if isinstance(node, ast.Import | ast.ImportFrom)
    ]
    assert {name.partition(".")[0] for name in imports} <= sys.stdlib_module_names
    command = [sys.executable, "-I", "-S", shutil.copy(checker.__file__, tmp_path), "proof.json"]
    for text, status, said in (STEPS, 0, "proved: "), (STEPS.replace("8/625", "9/625"), 1, "not"):
        (tmp_path / "proof.json").write_text(text)
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert (run.returncode, (run.stdout + run.stderr)[: len(said)]) == (status, said)


def test_a_model_has_the_certificate_of_its_tree():
    data = ft.example("loan15")
    assert ft.certificate(ft.model(ft.cart(data), data=data)) == ft.certificate(ft.cart(data))
