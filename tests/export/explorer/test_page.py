from fractions import Fraction
from functools import cache

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings

import funtree as ft
from funtree import strategies
from funtree.core.wording import format_value, outcome
from tests import pictures
from tests.pictures import texts
from tests.samples import chain, leaf, split


@cache
def scores():
    return ft.cross_validate(pictures.noisy(150, classes=2, seed=3), cost=ft.costs.gini, folds=3)


EVERY_STEP = """() => {
  const slider = document.getElementById("slider");
  const text = id => document.getElementById(id).textContent;
  const place = node => Number(node.dataset.position);
  const all = selector =>
    [...document.querySelectorAll(selector)].sort((a, b) => place(a) - place(b));
  document.getElementById("fit").checked = false;
  return Array.from({ length: Number(slider.max) + 1 }, (_, step) => {
    slider.value = step;
    slider.dispatchEvent(new Event("input"));
    return {
      leaves: text("leaves"),
      cost: text("cost"),
      alpha: document.querySelector("#alpha span")?.textContent,
      shown: all(".node").map(place),
      cut: all(".cut.node").map(place),
      defaults: all(".node:has(.default)").map(place),
      outcomes: all(".leaf").map(node => node.querySelector("b").textContent),
    };
  });
}"""


@settings(max_examples=15, suppress_health_check=list(HealthCheck))
@given(strategies.trees(text=pictures.any_text.filter(lambda text: len(format_value(text)) <= 80)))
@pytest.mark.slow
def test_every_step_shows_that_step_of_the_path(explore, tree):
    position = {address: i for i, (address, _) in enumerate(ft.walk(tree))}
    steps = list(ft.pruning_path(tree))
    next_cuts = [step.collapsed for step in steps[1:]] + [()]
    for step, cut, seen in zip(steps, next_cuts, explore(tree).evaluate(EVERY_STEP), strict=True):
        placed = list(ft.walk(step.tree))
        assert seen["shown"] == [position[address] for address, _ in placed]
        assert seen["cut"] == [position[address] for address in cut]
        assert seen["defaults"] == sorted(position[*a, n.default] for a, n in placed if n.children)
        assert seen["outcomes"] == [outcome(end.stats) for end in ft.leaves(step.tree)]
        assert int(seen["leaves"].split()[0]) == step.leaves
        assert Fraction(seen["cost"].replace(",", "")) == pytest.approx(step.cost, rel=1e-5)
        if step.alpha == step.until:
            assert seen["alpha"] is None
        else:
            assert step.alpha <= Fraction(seen["alpha"]) < step.until


def test_the_keyboard_steps_through_the_path(explore):
    y = [0, 1, 10, 11, 20, 21, 30, 31]
    page = explore(ft.cart(ft.dataset({"x": range(8), "y": y}, task="regression")))
    facts = "#leaves, #training, #step, #alpha span, #next-title"
    page.focus("#slider")
    assert texts(page, facts) == [
        *("8 leaves", "0 (R² 1.000)", "step 0 of 3", "0"),
        "The next step cuts 4 nodes",
    ]
    page.keyboard.press("ArrowRight")
    page.keyboard.press("ArrowRight")
    assert texts(page, facts)[:4] == ["2 leaves", "5.025 (R² 0.798)", "step 2 of 3", "100"]
    page.keyboard.press("End")
    assert texts(page, facts)[:4] == ["1 leaf", "11.19 (R² 0.000)", "step 3 of 3", "800"]
    assert not page.is_visible("#next-title")
    page.click("#back")
    assert texts(page, "#step") == ["step 2 of 3"]
    assert not page.is_visible("#error-chart")


@pytest.mark.parametrize("within_se", [0, 1])
def test_scores_open_at_the_selected_step(explore, within_se):
    page = explore(scores(), within_se=within_se)
    leaves = ft.leaf_count(ft.select(scores(), within_se=within_se))
    (score,) = (score for score in scores() if score.step.leaves == leaves)
    size = "1 leaf" if leaves == 1 else f"{leaves} leaves"
    assert texts(page, "#leaves, h2 .cost-name") == [size, "N·Gini"]
    assert texts(page, "#error") == [f"{score.error:.4g} ± {score.se:.2g}"]
    assert page.locator("#error-chart .dot").count() == len(scores())

    page.locator("#error-chart .dot").first.click(force=True)
    assert page.input_value("#slider") == "0"
    page.click("#selected")
    assert texts(page, "#leaves") == [size]


def test_the_step_and_the_cost_can_be_chosen(explore):
    tree = scores()[0].step.tree
    step = list(ft.pruning_path(tree, cost=ft.costs.entropy))[2]
    page = explore(tree, cost=ft.costs.entropy, step=2)
    assert texts(page, "#leaves, h2 .cost-name") == [f"{step.leaves} leaves", "N·entropy"]


def test_some_of_the_scores_will_do(explore):
    page = explore(scores()[3:], step=0)
    assert texts(page, "#quality") == [f"This tree has {scores()[0].step.leaves} leaves."]


@pytest.mark.parametrize("text", pictures.MARKUP)
def test_text_stays_text(explore, text):
    page = explore(pictures.worded(text), title=text, about=[text])
    assert texts(page, "h1, .box b").count(text) == 3
    assert f"= {text}" in texts(page, ".node .label")
    assert texts(page, "#about") == [f"{text} · n = 6"]
    assert page.title() == text


MEASURE = """() => {
  const at = element => element.getBoundingClientRect().toJSON();
  const inked = element => {
    const range = document.createRange();
    range.selectNodeContents(element);
    return at(range);
  };
  const all = selector => [...document.querySelectorAll(selector)];
  return {
    boxes: all(".node .label, .box").map(box => [at(box), inked(box)]),
    frame: at(document.getElementById("frame")),
    panels: all("header, #controls, main, section").map(at),
    ticks: all(".chart text").map(text => [at(text.ownerSVGElement), at(text)]),
    scale: new DOMMatrix(document.getElementById("canvas").style.transform).a,
    spill: document.documentElement.scrollWidth - innerWidth,
  };
}"""


@pytest.mark.parametrize("width", [360, 1400])
@pytest.mark.parametrize(
    "subject", [pictures.crowded, scores, lambda: ft.cart(pictures.noisy(300)), lambda: leaf(1)]
)
@pytest.mark.slow
def test_text_fits_and_nothing_overlaps(explore, subject, width):
    seen = explore(subject(), width, step=0).evaluate(MEASURE)
    boxes = [box for box, _ in seen["boxes"]]
    assert all(pictures.within(text, box) for box, text in seen["boxes"] + seen["ticks"])
    assert all(pictures.within(box, seen["frame"]) for box in boxes)
    for parts in boxes, seen["panels"], [text for _, text in seen["ticks"]]:
        assert pictures.overlapping(parts) == []
    assert seen["spill"] <= 0
    assert seen["scale"] * 11 >= 10


def test_a_folded_box_opens_and_gives_way_when_it_falls(explore):
    page = explore(chain(5000))
    shown = page.locator(".leaf").count()
    assert texts(page, ".folded b") == [f"{5001 - shown:,} leaves"]
    page.click(".folded button")
    assert texts(page, ".node .label")[0] == f"≤ {shown + 0.5}"
    page.click("text=Whole tree")
    assert texts(page, ".node .label")[0] == "≤ 0.5"
    page.click(".folded button")
    page.press("#slider", "End")
    assert page.locator(".node").evaluate_all("all => all.map(n => n.dataset.position)") == ["0"]


def test_a_wide_split_shows_its_branches_page_by_page(explore):
    page = explore(split("zip", {i: leaf(i % 2, 1 - i % 2) for i in range(5000)}))
    page.click("#later")
    assert texts(page, ".node .label") == [f"= {i}" for i in range(12, 24)]
    assert "Branches 13 to 24 of 5,000" in page.text_content("#trail")


@pytest.mark.slow
def test_the_page_grows_with_the_tree_and_not_with_steps_times_nodes(explore):
    tree = ft.cart(pictures.noisy(2000))
    page = explore(tree)
    assert int(page.get_attribute("#slider", "max")) > 1000
    assert len(ft.to_html(tree)) < len(ft.to_html(leaf(1))) + 160 * ft.leaf_count(tree)
    assert page.locator("*").count() < 1000


def test_no_exact_cost_is_summed(monkeypatch):
    """Under irregular weights each is as long as the tree, so all of them take quadratic time."""
    monkeypatch.delattr("funtree.pruning.schedule.Replay.cost")
    data = pictures.noisy(40)
    weights = np.random.default_rng(0).uniform(size=40)
    assert ft.to_html(ft.cart(data.with_weights(weights)))


def test_the_page_says_why_a_node_falls_next(explore):
    tree = ft.id3(ft.example("loan16"), min_gain=0.1)
    page = explore(tree, cost=ft.costs.entropy)
    assert texts(page, "#next tbody th")[:2] == [
        "年龄 where 有自己的房子 = 否 and 有工作 = 否 is cut",
        "信贷情况 where … 有工作 = 否 and 年龄 = 青年 goes with a node above it",
    ]
    assert texts(page, "#next td")[:8] == [
        *("4.14171", "2.75489", "4", "0.4623"),
        *("3.24511", "2.75489", "2", "0.4903"),
    ]
    page.click("#forward")
    assert texts(page, "#next td")[:4] == ["15.2709", "4.14171", "3", "5.565"]


def test_scores_bring_the_costs_of_their_nodes(explore):
    step = scores()[2].step
    weakest = min(ft.weakest_links(step.tree, cost=ft.costs.gini), key=lambda link: link.g)
    shown = texts(explore(scores(), step=2), "#next .weakest td")[3]
    assert float(shown) == pytest.approx(weakest.g, rel=1e-3)


def test_long_answers_stay_apart_and_a_tap_or_key_gives_them_whole(explore):
    answers = [f"Yes, {'very ' * 40}{end}" for end in ("late", "soon")]
    page = explore(split("q", {answers[0]: leaf(3, 1), answers[1]: leaf(0, 2)}), width=360)
    late, soon = texts(page, ".node .label")
    assert late.startswith('= "Yes, very very') and late.endswith('late"') and len(late) < 110
    assert soon.endswith('soon"')
    assert not page.is_visible("#details")
    page.locator(".leaf .box").first.click()
    assert texts(page, "#rule") == [f'if q = "{answers[0]}"* then a  [n = 4, 75%]']
    assert texts(page, "#counts li")[:2] == ["a: 3 (75%)", "b: 1 (25%)"]
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert texts(page, "#details-title") == ["Predicts b"]
    page.keyboard.press("Escape")
    assert not page.is_visible("#details")


def test_keys_work_after_a_click_and_the_address_keeps_the_step(explore):
    page = explore(scores(), step=3)
    page.locator("#cost-chart .dot").first.click(force=True)
    page.keyboard.press("ArrowRight")
    page.wait_for_url("**#step=1")
    page.reload()
    page.wait_for_selector(".node")
    assert page.input_value("#slider") == "1"
    page.click("#selected")
    assert page.input_value("#slider") != "1"
    page.go_back()
    assert page.input_value("#slider") == "1"


def test_the_page_says_what_it_shows_and_follows_a_dark_theme(explore):
    data = ft.example("steps")
    page = explore(ft.cross_validate(data, folds=5), schema=data.schema, step=9)
    assert texts(page, "h1, #about") == ["Predicting y", "n = 10"]
    assert texts(page, "#choice")[0].startswith("5-fold cross-validation chose")
    assert texts(page, "#error-name")[0].startswith("Held-out RMSE")
    assert texts(page, "#error")[0].endswith("(R² 0.000)")
    paper = "getComputedStyle(document.querySelector('main')).backgroundColor"
    assert page.evaluate(paper) == "rgb(255, 255, 255)"
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(paper) == "rgb(26, 32, 41)"
    page.emulate_media(color_scheme="light")


@pytest.mark.parametrize(
    ("subject", "options", "message"),
    [
        (lambda: chain(2), {"step": 9}, "step is 9, but the path ends at step"),
        (lambda: chain(2), {"step": -1}, "step must be"),
        (lambda: chain(2), {"within_se": -1}, "within_se must not be negative"),
        (lambda: chain(2), {"cost": "gini"}, "cost must be a function"),
        (lambda: chain(2), {"title": 3}, "title must be text"),
        (lambda: chain(2), {"about": [3]}, "about must be phrases"),
        (lambda: chain(2), {"schema": "y"}, "schema is a Schema"),
        (dict, {}, "needs at least one tree"),
        (scores, {"cost": ft.costs.error}, "not all steps of one path"),
        (list, {}, "expected a tree, or one or more scores"),
    ],
)
def test_bad_input_is_named(subject, options, message):
    with pytest.raises(ValueError, match=message):
        ft.to_html(subject(), **options)


def test_a_regression_s_fit_is_given_as_rmse(explore):
    tree = ft.cart(ft.dataset({"x": [0, 0, 1, 1], "y": [100.5, 160.5, 180.5, 240.5]}))
    assert texts(explore(tree), "#quality") == [
        "On its training rows, the RMSE of this tree of 2 leaves is 30 (R² 0.640), against 50 for "
        "the mean. It may do worse on new rows."
    ]
    assert texts(explore(ft.shrink(tree)), "#legend li")[0].startswith("value ")


def test_a_cost_matrix_is_named_and_its_sums_are_written_out(explore):
    prices = ft.objectives.matrix({("a", "b"): 20_000, ("b", "a"): 14_434})
    page = explore(ft.cart(ft.dataset({"x": [0, 1], "y": ["a", "b"]}, objective=prices)))
    assert texts(page, "h2 .cost-name") == ["priced mistakes"]
    assert texts(page, "#next td") == ["14,434", "0", "2", "14440"]


def test_a_tree_that_runs_off_the_screen_says_so(explore):
    hint = "↓ scroll for the rest of the tree"
    assert hint in texts(explore(chain(9)), "#legend li")
    assert hint not in texts(explore(chain(2)), "#legend li")


def test_on_a_phone_a_long_name_breaks_after_an_underscore(explore):
    tree = ft.cart(ft.dataset({"number_customer_service_calls": [1, 9], "y": ["a", "b"]}))
    last_line = """name => {
      const range = document.createRange(), top = () => range.getBoundingClientRect().top;
      const letters = [...name.childNodes].flatMap(text =>
        [...text.textContent].map((letter, at) => {
          range.setStart(text, at);
          range.setEnd(text, at + 1);
          return [letter, top()];
        }));
      return letters.filter(([, y]) => y === letters.at(-1)[1]).map(([c]) => c).join("");
    }"""
    assert explore(tree, width=390).eval_on_selector(".question b", last_line) == "service_calls"


def test_an_inner_node_s_rule_is_not_passed_off_as_a_prediction(explore):
    page = explore(ft.cart(ft.dataset({"x": [1, 2, 9], "y": ["a", "a", "b"]})))
    page.click(".question .box")
    assert page.inner_text("#rule") == "As a leaf: always a [n = 3, 67%]"


def test_a_tree_without_counts_is_shown_alone(explore):
    page = explore(ft.branch(ft.AtMost("x", 1), ft.leaf("deny"), ft.leaf("approve")))
    assert sorted(texts(page, ".node")) == ["> 1approve", "x", "≤ 1deny"]
    assert page.locator("section:visible").all_inner_texts() == ["This tree has 2 leaves."]
    assert not page.is_visible("#slider")
