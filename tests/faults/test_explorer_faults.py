"""Whatever the explorer offers gives the tree that it shows."""

from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import funtree as ft
from tests import pictures
from tests.samples import binary, leaf


@pytest.fixture
def page(tab, folder):
    """Opens page.html, beside a table in which greedy growth misses the best small tree."""
    random = np.random.default_rng(0)
    a, b, c = random.integers(0, 4, (3, 90))
    y = (a > 1) ^ (b > 1) ^ (random.random(90) < c / 10)
    columns = {"a": a, "b": b, "c": c, "y": np.where(y, "yes", "no")}
    pd.DataFrame(columns).to_csv("t.csv", index=False)
    pd.DataFrame({"part": (a + b) % 3, **columns}).to_csv("parts.csv", index=False)

    def opened():
        tab.goto((folder / "page.html").as_uri())
        tab.wait_for_selector(".node")
        return tab

    return opened


def downloaded(page, button="#save-tree"):
    with page.expect_download() as download:
        page.click(button)
    return Path(download.value.path())


def steps_with_alphas(page):
    """The tree and the alpha of the first and the middle step, if they have one."""
    last = int(page.get_attribute("#slider", "max"))
    for step in sorted({0, last // 2}):
        page.locator("#slider").fill(str(step))
        for alpha in pictures.texts(page, "#alpha span"):
            yield ft.load(downloaded(page)), alpha


@pytest.mark.parametrize("options", ["", "--alpha 2", "--folds 3", "--validate t.csv"])
def test_the_report_of_an_optimal_tree_offers_no_alpha(cli, page, options):
    cli.out(f"fit t.csv --learner optimal --max-depth 2 {options} --save t.json --report page.html")
    shown = page()
    assert not shown.is_visible("#alpha")
    assert ft.load(downloaded(shown)) == ft.load("t.json")


@pytest.mark.parametrize(
    ("command", "cost"),
    [
        ("export t.json --to html -o page.html", "error"),
        ("export t.json --to html --cost entropy -o page.html", "entropy"),
        ("fit t.csv --learner c45 --cost gini --report page.html", "gini"),
    ],
)
def test_the_page_of_a_pruned_tree_names_the_call_that_its_alphas_are_for(cli, page, command, cost):
    cli.out("fit t.csv --learner c45 --save t.json")
    cli.out(command)
    shown = page()
    for tree, alpha in steps_with_alphas(shown):
        given = "" if cost == "error" else f", cost={cost}"
        assert pictures.texts(shown, "#again code") == [f"prune(T0, alpha={alpha}{given})"]
        assert tree == ft.prune(ft.load("t.json"), alpha=Fraction(alpha), cost=vars(ft.costs)[cost])


@pytest.mark.parametrize(
    ("growing", "pruning"),
    [("parts.csv", "--folds part"), ("t.csv --learner c45", "--no-prune --cost gini")],
)
def test_a_report_names_the_options_that_grow_a_step_again(cli, page, growing, pruning):
    cli.out(f"fit {growing} {pruning} --report page.html")
    shown = page()
    for tree, _ in steps_with_alphas(shown):
        cli.out(f"fit {growing} {pictures.texts(shown, '#again code')[1]} --save t.json")
        assert ft.load("t.json").tree == tree.tree


def test_rules_and_the_picture_say_that_gaps_are_filled_in(page):
    Path("page.html").write_text(ft.to_html(pictures.filling()), encoding="utf-8")
    shown = page()
    shown.click("#copy-rules")
    shown.wait_for_selector("text=Copied the rules")
    assert "missing values are first filled in" in shown.evaluate("navigator.clipboard.readText()")
    assert "missing values are first filled in" in downloaded(shown, "#save-picture").read_text(
        "utf-8"
    )


def test_a_default_branch_is_worded_by_all_the_levels_that_it_counts(page):
    levels = ["A", "B", *(f"C{i}" for i in range(40))]
    tree = binary(ft.OneOf("cabin", {"A"}, {"B"}), leaf(60, 0), leaf(0, 110), 1)
    model = ft.Model(tree, ft.Schema([ft.Feature("cabin", "text", levels=levels, gaps=False)]))
    Path("page.html").write_text(ft.to_html(model), encoding="utf-8")
    shown = page()
    assert pictures.texts(shown, "#canvas .label") == ["= A", "≠ A"]
    shown.click("#copy-rules")
    shown.wait_for_selector("text=Copied the rules")
    assert "if cabin != A* then b  [n = 110" in shown.evaluate("navigator.clipboard.readText()")
