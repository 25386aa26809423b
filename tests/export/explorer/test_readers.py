"""The page as its readers meet it: shared as a report, on a phone, and by keyboard alone."""

import json
import re
import zlib
from base64 import b64decode
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import funtree as ft
from tests import pictures
from tests.export.explorer.test_downloads import go_to, saved
from tests.pictures import texts
from tests.samples import binary, leaf, split

PHONE = 390

# Whether a finger on the middle of an element would press it, as the page stands.
IS_IN_REACH = """element => {
  const { x, y, width, height } = element.getBoundingClientRect();
  return element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
}"""
FOCUSED = "document.activeElement.closest('.node')?.dataset.position ?? document.activeElement.id"


@pytest.fixture
def report(cli, tab, folder):
    """Fits a table of customers, which lies in a folder of the author's, and opens the report."""
    random = np.random.default_rng(0)
    calls, plan = random.integers(0, 6, 240), random.choice(["monthly", "yearly"], 240)
    left = random.random(240) < np.where(calls > 3, 0.9, np.where(plan == "monthly", 0.3, 0.02))
    table = pd.DataFrame({"calls": calls, "plan": plan, "left": np.where(left, "yes", "no")})
    (home := folder / "private-client").mkdir()
    table.to_csv(home / "customers.csv", index=False)
    table[:60].to_csv(home / "later.csv", index=False)

    def opened(options):
        cli.out(f"fit {home}/customers.csv {options} --save t.json --report page.html")
        tab.set_viewport_size({"width": 1400, "height": 800})
        tab.goto((folder / "page.html").as_uri())
        tab.wait_for_selector(".node")
        return tab

    return opened


def test_a_report_opens_with_the_error_its_baseline_and_the_columns_that_matter(report):
    page = report("--folds 3")
    scores = ft.cross_validate(ft.read("private-client/customers.csv"), folds=3, importances=True)
    best = min(scores, key=lambda score: score.rank)
    assert texts(page, "#quality")[0].startswith(
        f"On rows that it did not see, the error rate of this tree of {best.step.leaves} leaves is "
        f"{best.error:.4g} ± {best.se:.2g}, against {scores[-1].error:.4g} for always predicting "
        f"no. Its AUC is {best.concordance:.3f}."
    )
    assert texts(page, "#importances li")[0] == f"calls{best.importances['calls']:.0%}"


@pytest.mark.parametrize("options", ["--folds 3", "--validate later.csv", "--alpha 1 --honest"])
def test_a_report_has_the_figures_that_fit_prints(cli, report, options):
    options = options.replace("later", "private-client/later")
    page, printed = report(options), cli.out(f"fit private-client/customers.csv {options}")
    error, against, auc = re.search(
        r"rate (.*) \(acc.*(, against .*\.)\n  AUC (.*),", printed
    ).groups()
    assert f"is {error}{against} Its AUC is {auc}." in page.inner_text("#quality")
    assert " ".join(page.inner_text("#importances li").split()) in printed


def test_the_smaller_tree_that_is_nearly_as_good_is_one_press_away(cli, tab, folder):
    x, noise = np.random.default_rng(0).normal(size=(2, 150))
    pd.DataFrame({"x": x, "y": 9 * x + noise}).to_csv("t.csv", index=False)
    (smaller,) = re.findall(
        "Nearly as good: (.*), with", cli.out("fit t.csv --folds 3 --report p.html")
    )
    tab.goto((folder / "p.html").as_uri())
    tab.click("#smaller")
    assert texts(tab, "#leaves") == [smaller]


def test_a_report_shows_its_prices(report):
    page = report("--price yes:no=7.5 --alpha 1")
    prices = "predicting no when the truth is yes costs 7.5"
    assert page.inner_text("#prices") == f"Prices: {prices}; any other mistake costs 1."
    assert page.eval_on_selector("#prices", IS_IN_REACH)
    assert prices in saved(page, "#save-picture")


def test_a_shared_report_names_its_tables_and_not_their_folders(report, folder):
    page = report(f"--validate {folder}/private-client/later.csv")
    assert texts(page, "#about") == [
        "customers.csv · grown by cart · validated on later.csv · n = 240"
    ]
    source = Path("page.html").read_text(encoding="utf-8")
    source += zlib.decompress(b64decode(page.text_content("#data"))).decode()
    assert "private-client" not in source and folder.name not in source


def test_a_report_opens_at_the_saved_model_and_only_that_has_its_intervals(report):
    page = report("--honest --cover 0.8 --shrink --fill-gaps --folds 3")
    model = ft.load("t.json")
    assert json.loads(saved(page, "#save-tree")) == json.loads(Path("t.json").read_text())
    lines = re.findall(r"; (rate .*)\]  (80%: .*)", ft.to_text(model))
    assert len(lines) == ft.leaf_count(model) > 1
    assert {line for pair in lines for line in pair} <= set(texts(page, ".leaf small"))
    assert "given 80% sets" in page.inner_text("#kept") and page.is_visible("#error-chart")

    page.focus(".node[data-position='0'] .box")
    page.keyboard.press("ArrowRight")
    assert page.evaluate(FOCUSED) == "0"
    assert not re.search("rate|80%:|honest", " ".join(texts(page, ".node, #kept, #legend")))


def test_leaves_can_show_the_rate_of_one_label(report):
    page = report("--honest --folds 3")
    page.select_option("#view", label="Rate of left = yes")
    slide = re.findall(r">([^<>]+%[^<>]*)</text>", ft.to_svg(ft.load("t.json"), label="yes"))
    shown = {*texts(page, ".leaf b"), *(x for x in texts(page, ".node small") if "%" in x)}
    assert len(shown) > 4 and shown <= set(slide)
    picture = saved(page, "#save-picture")
    assert all(f">{words}<" in picture for words in ["Rate of left = yes", *shown])


def test_g_the_interval_and_cp_are_defined_and_agree(explore):
    tree = ft.id3(ft.example("loan16"), min_gain=0.1)
    steps, page = ft.pruning_path(tree, cost=ft.costs.entropy), explore(tree, cost=ft.costs.entropy)
    assert texts(page, "#terms dt") == ["C(t)", "C(Tt)", "g(t)", "alpha", "cp"]
    for index, step in enumerate(steps[1:], 1):
        as_leaf, as_branch, leaves, g = texts(page, "#next .weakest td")[:4]
        worked = (float(as_leaf) - float(as_branch)) / (int(leaves) - 1)
        assert float(g) == pytest.approx(worked, rel=1e-3)
        assert f"up to, but not including, {g}." in page.inner_text("#alpha")
        go_to(page, index)
        assert texts(page, "#alpha span") == [g] and step.alpha <= Fraction(g) < step.until
        alpha, root, cp = re.search(
            r"cp is (.*) / (.*) ≈ (.*)\.", page.inner_text("#alpha")
        ).groups()
        assert alpha == g and float(root) == pytest.approx(steps[-1].cost, rel=1e-5)
        assert float(cp) == pytest.approx(float(g) / float(root), rel=1e-3)


def test_an_alpha_that_fit_prints_as_a_fraction_is_on_the_page_too(explore):
    page = explore(ft.cart(ft.dataset({"x": [1, 2, 3, 4], "y": list("abba")})), step=1)
    assert "from 1 upwards" in page.inner_text("#alpha")
    page = explore(ft.cart(ft.dataset({"x": [1, 2, 3], "y": list("aba")})), step=1)
    assert "from 0.5 (exactly 1/2) upwards" in page.inner_text("#alpha")


def test_on_a_phone_the_way_back_from_a_subtree_stays_in_reach(explore):
    page = explore(pictures.balanced(9), PHONE)
    page.evaluate("scrollTo(0, 400)")
    page.locator(".folded .box").last.click()
    assert page.eval_on_selector(".node .box", IS_IN_REACH)
    for _ in range(2):
        assert page.eval_on_selector("#up", IS_IN_REACH)
        assert page.locator("text=Whole tree").evaluate(IS_IN_REACH)
        page.evaluate("scrollBy(0, 300)")
    page.click("text=Whole tree")
    assert page.get_attribute(".node", "data-position") == "0" and not page.is_visible("#up")


def test_keys_scroll_a_wide_tree_and_tab_follows_the_page(explore):
    page = explore(pictures.balanced(5))
    page.keyboard.press("Tab")
    assert page.evaluate(FOCUSED) == "back"
    page.uncheck("#fit")
    page.focus("#viewport")
    start = page.eval_on_selector("#viewport", "frame => frame.scrollLeft")
    page.keyboard.press("ArrowRight")
    page.wait_for_function(f"document.getElementById('viewport').scrollLeft > {start}")
    assert page.input_value("#slider") == "0"

    places = []
    for _ in range(15):
        page.keyboard.press("Tab")
        assert page.locator(":focus").evaluate(IS_IN_REACH)
        places.append(
            page.evaluate(
                "(({ parentNode: n }) => [n.offsetTop, n.offsetLeft])(document.activeElement)"
            )
        )
    assert places == sorted(places) and len({top for top, _ in places}) == 4


def test_the_focus_stays_after_a_step(explore):
    inner = binary(ft.AtMost("z", 1), leaf(5, 0), leaf(0, 2))
    page = explore(binary(ft.AtMost("x", 1), inner, leaf(0, 20)))
    for position, after in [
        ("4", "4"),
        ("3", "1"),
    ]:  # a node that is cut away gives way to its parent
        go_to(page, 0)
        page.focus(f".node[data-position='{position}'] .box")
        page.keyboard.press("ArrowRight")
        assert (page.input_value("#slider"), page.evaluate(FOCUSED)) == ("1", after)
    page.focus("#next button")
    page.keyboard.press("ArrowLeft")
    assert page.locator("#next :focus").count() == 1
    page.focus("#forward")
    for _ in range(3):
        page.keyboard.press("Enter")
    assert (page.input_value("#slider"), page.evaluate(FOCUSED)) == ("2", "forward")


SHOWN_WHOLE = """() => {
  const frame = document.getElementById("viewport").getBoundingClientRect();
  const isWhole = ({ left, right }) => frame.left <= left && right <= frame.right;
  const cards = [...document.querySelectorAll(".leaf .label")];
  return cards.filter(c => isWhole(c.parentNode.getBoundingClientRect())).map(c => c.textContent);
}"""


@pytest.mark.parametrize("width", [PHONE, 1400])
def test_each_of_95_branches_can_be_reached_and_none_is_clipped(explore, width):
    names = [f"Airport {i:02}{' International' * (i % 7 == 0)}" for i in range(95)]
    wide = split("to", {name: leaf(i % 2, 1 - i % 2) for i, name in enumerate(names)})
    page = explore(binary(ft.AtMost("hour", 9), wide, pictures.balanced(1)), width)
    page.locator(".folded .box").first.click()
    for button in "#later", "#previous":
        page.focus(button)
        seen = set(page.evaluate(SHOWN_WHOLE))
        while page.get_attribute(button, "aria-disabled") == "false":
            page.keyboard.press("Enter")
            seen.update(page.evaluate(SHOWN_WHOLE))
        assert seen == {f"= {name}" for name in names}
    page.select_option("#branch", label="= Airport 94")
    assert page.evaluate(SHOWN_WHOLE) == ["= Airport 94"]
