"""The explorer shows each step's equations, and downloads them."""

from xml.etree import ElementTree

import numpy as np

import funtree as ft
from tests.export.explorer.test_downloads import go_to, saved
from tests.pictures import texts


def test_each_step_has_its_equations_its_fillers_and_an_r_squared_against_the_mean(
    explore, tmp_path
):
    x, *others = np.random.default_rng(0).integers(0, 20, (7, 80))
    columns = {"x": x} | {f"<b>{i}": each for i, each in enumerate(others)}
    y = 10.5 * abs(x - 5) + sum(others)
    data = ft.dataset(columns | {"y": y}, objective=ft.objectives.linear())
    model = ft.model(ft.cart(data, max_depth=1), data, fill=True)
    page = explore(model)
    for index, step in enumerate(ft.pruning_path(model)):
        go_to(page, index)
        (tmp_path / "tree.json").write_text(saved(page, "#save-tree"))
        assert ft.load(tmp_path / "tree.json") == step.tree
        explained = 1 - np.mean((ft.predict(step.tree, data) - y) ** 2) / y.var()
        assert f"(R² {explained:.3f})" in texts(page, "#training")[0]

    equation = model.tree.stats.equation
    shown = texts(page, ".summand")
    assert [line.split(" × ")[-1] for line in shown[1:5]] == list(equation.features[:4])
    assert shown[5:] == [f"+ … {len(equation.terms) - 4} more terms"]
    assert set(shown) <= set(ElementTree.fromstring(saved(page, "#save-picture")).itertext())

    page.click(".box")
    assert texts(page, "#details-title") == ["Predicts by an equation"]
    assert len(texts(page, "#equation small")) == len(equation.terms)
    assert float(texts(page, "#equation li")[0]) == equation.intercept
    page.click("#copy-rules")
    page.wait_for_selector("text=Copied the rules")
    assert page.evaluate("navigator.clipboard.readText()").count("×") == len(equation.terms)
