from xml.etree import ElementTree

import pytest
from hypothesis import given

import funtree as ft
from funtree import strategies
from funtree.core.nodes import nodes, question_of
from funtree.core.wording import outcome
from funtree.export.captions import branches_of
from funtree.export.layout import FAMILY
from funtree.export.palette import HUES
from funtree.support.numbers import exact
from tests import pictures
from tests.samples import binary, chain, leaf, split


def parsed(tree, **options):
    return ElementTree.fromstring(ft.to_svg(tree, **options).encode())


def groups(picture, *kinds):
    return [g for g in picture.iter() if g.get("class") in [f"funtree-{kind}" for kind in kinds]]


def cards(picture):
    return groups(picture, "question", "leaf", "folded")


def words(element):
    return [text.text for text in element.findall(".//{*}text")]


def test_the_loan_tree_reads_as_the_textbook_draws_it():
    picture = parsed(ft.cart(ft.example("loan15")))
    assert [words(card) for card in cards(picture)] == [
        ["有自己的房子", "n = 15"],
        ["= 否", "有工作", "n = 9"],
        ["= 否", "否", "100% of 6"],
        ["= 是", "是", "100% of 3"],
        ["= 是", "是", "100% of 6"],
    ]
    assert words(groups(picture, "legend")[0])[:3] == ["否", "是", "default"]


def test_a_model_names_its_target_and_puts_answers_on_the_branches():
    data = ft.dataset({"calls": [1, 1, 1, 6, 6], "churn": ["no", "no", "yes", "yes", "yes"]})
    model = ft.model(ft.cart(data), data=data)
    assert words(parsed(model))[:9] == [
        *("Predicting churn", "calls", "n = 5"),
        *("≤ 3.5", "churn = no", "67% of 3"),
        *("> 3.5", "churn = yes", "100% of 2"),
    ]
    assert "Predicting churn" in ft.to_dot(model)
    assert model._repr_svg_() == ft.to_svg(model)


def test_a_verdict_is_drawn_with_its_own_probability():
    stats = ft.Counts(("a", "b"), (9, 1), ft.Verdict("b", (0.75, 0.25)))
    assert words(parsed(ft.Leaf(stats)))[:3] == ["b", "10% of 10", "probability 25%"]


@given(strategies.trees(text=pictures.any_text, kinds=strategies.KINDS))
def test_every_node_is_drawn_with_its_branch_and_its_default(tree):
    drawn = cards(parsed(tree))
    for (address, node), card in zip(ft.walk(tree), drawn, strict=True):
        tip = card.find("{*}title").text
        assert card.get("class") == ("funtree-question" if node.children else "funtree-leaf")
        if isinstance(node.stats, ft.Counts) and node.stats.n:
            assert f"\n{outcome(node.stats)}: " in tip
        if address:
            parent = ft.subtree_at(tree, address[:-1])
            ways = branches_of(question_of(parent), parent.default, {})
            assert tip.startswith(ways[address[-1]].phrase())
            assert bool(groups(card, "default")) == (address[-1] == parent.default)


@pytest.mark.parametrize("text", pictures.MARKUP)
def test_text_stays_text(text):
    picture = parsed(pictures.worded(text))
    assert words(picture).count(text) == 3  # the question, a leaf and the legend
    assert f"= {text}" in words(picture)
    tags = {element.tag.partition("}")[2] for element in picture.iter()}
    assert tags == {"svg", "g", "rect", "path", "text", "title"}


def test_nothing_in_a_picture_can_clash_with_another():
    for tree in pictures.crowded(), ft.cart(ft.example("steps")):
        assert not any({"id", "style"} & set(element.attrib) for element in parsed(tree).iter())


def test_what_is_cut_short_is_whole_in_the_tooltip():
    tree = pictures.crowded()
    root, left, below, *_ = cards(parsed(tree))
    assert tree.feature in root.find("{*}title").text
    assert all(city in left.find("{*}title").text for city in tree.test.left)
    assert "… 79 more" in " ".join(words(left))
    assert "≤ 0.30000000000000004" in words(below)


def test_a_bar_shows_the_shares():
    *_, track, first, second = cards(parsed(leaf(1, 3)))[0].findall("{*}rect")
    assert (first.get("fill"), second.get("fill")) == HUES[:2]
    assert float(first.get("width")) == pytest.approx(float(track.get("width")) / 4, abs=0.1)


def test_close_and_huge_means_are_told_apart():
    for a, b in (1700000000, 1700000030), (-1.7e308, 1.7e308):
        ends = [ft.Leaf(ft.Moments(1, y, exact(y) ** 2)) for y in (a, b)]
        drawn = groups(parsed(binary(ft.AtMost("x", 0), *ends)), "leaf")
        assert [float(words(card)[1].replace(",", "")) for card in drawn] == [a, b]


def test_a_root_alone_and_a_weightless_leaf():
    assert words(parsed(leaf(1, 2))) == ["b", "67% of 3", "a", "b"]
    assert "no rows" in words(parsed(split("x", {"p": leaf(0, 0), "q": leaf(0, 1)})))
    assert "no rows" not in words(parsed(split("x", {"p": leaf(0, 0), "q": leaf(0, 0)})))


def test_a_notebook_shows_the_picture():
    assert chain(3)._repr_svg_() == ft.to_svg(chain(3))


@pytest.mark.parametrize(
    ("tree", "note"),
    [
        (pictures.balanced(7), "128 of 128"),
        (chain(5000), "4,991 of 5,001"),
        (split("zip", {i: leaf(1, i % 7) for i in range(5000)}, 4998), "4,989 of 5,000"),
    ],
    ids=["bushy", "deep", "wide"],
)
def test_a_large_tree_folds_and_says_how_much_is_hidden(tree, note):
    picture = parsed(tree)
    assert len(cards(picture)) < 40
    assert words(picture)[-1].startswith(f"{note} leaves are hidden")
    assert len(groups(picture, "default")) == len(groups(picture, "question")) + 1


@given(strategies.trees())
def test_folded_boxes_account_for_every_leaf(tree):
    picture = parsed(tree, max_depth=1)
    counts = [w for card in groups(picture, "folded") for w in words(card) if w.endswith(" leaves")]
    hidden = sum(int(count.split()[0]) for count in counts)
    assert hidden + len(groups(picture, "leaf")) == ft.leaf_count(tree)
    assert len(cards(picture)) == 1 + len(tree.children)


@pytest.mark.parametrize(
    ("tree", "max_depth"),
    [(pictures.balanced(6), "auto"), (chain(5000), None)],
    ids=["64 leaves", "deep"],
)
def test_a_tree_is_drawn_whole(tree, max_depth):
    assert len(cards(parsed(tree, max_depth=max_depth))) == len(list(nodes(tree)))


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="max_depth"):
        ft.to_svg(leaf(1), max_depth=-1)
    with pytest.raises(ft.TreeError, match="not str"):
        ft.to_svg("tree")


MEASURE = """picture => {
  const at = element => element.getBoundingClientRect().toJSON();
  const all = (root, selector) => [...root.querySelectorAll(selector)];
  const framed = all(picture, ".funtree-question, .funtree-leaf, .funtree-folded, "
      + ".funtree-branch, .funtree-default");
  const frame = group => all(group, ":scope > rect[rx]").at(-1);
  const along = path => [...Array(19).keys()].map(i => {
    const { x, y } = path.getPointAtLength(path.getTotalLength() * (i + 1) / 20)
        .matrixTransform(path.getScreenCTM());
    return { left: x - 1, right: x + 1, top: y, bottom: y };
  });
  return {
    page: at(picture),
    boxes: framed.map(group => [at(frame(group)), all(group, ":scope > text").map(at)]),
    key: all(picture, ".funtree-legend > g").map(at),
    lines: all(picture, "path").flatMap(along),
  };
}"""


@pytest.mark.slow
def test_in_a_browser_text_fits_and_nothing_overlaps(tmp_path):
    trees = [
        leaf(1, 2),
        pictures.crowded(),
        pictures.balanced(7),
        ft.cart(ft.example("loan15")),
        ft.cart(ft.example("steps")),
        ft.cart(pictures.noisy(110, classes=3)),
        *map(pictures.worded, pictures.MARKUP),
    ]
    assert 40 < ft.leaf_count(trees[5]) <= 64
    drawn = "".join(map(ft.to_svg, trees))
    page = tmp_path / "pictures.html"
    broad = drawn.replace(FAMILY, "'DejaVu Sans', sans-serif")
    page.write_text(f'<meta charset="utf-8">{drawn}{broad}', encoding="utf-8")
    with pictures.chromium() as browser:
        tab = browser.new_page()
        tab.goto(page.as_uri())
        measured = tab.evaluate(f"[...document.querySelectorAll('svg')].map({MEASURE})")
    assert len(measured) == 2 * len(trees)
    for picture in measured:
        frames = [frame for frame, _ in picture["boxes"]]
        assert all(pictures.within(text, box) for box, texts in picture["boxes"] for text in texts)
        assert all(pictures.within(part, picture["page"]) for part in frames + picture["key"])
        assert pictures.overlapping(frames) == pictures.overlapping(picture["key"]) == []
        crossed = [
            frame
            for frame in frames
            for point in picture["lines"]
            if frame["top"] + 1 < point["top"] < frame["bottom"] - 1
            and pictures.within(point, frame)
        ]
        assert crossed == []
