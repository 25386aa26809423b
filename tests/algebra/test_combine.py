from datetime import date, datetime
from operator import itemgetter
from statistics import mode

import pytest
from attrs import evolve
from hypothesis import given, settings
from hypothesis import strategies as st

import funtree as ft
from tests import grids
from tests.pairs import plain
from tests.samples import binary, chain, leaf, split
from tests.verify.searching import INCOMPLETE_ROWS, filling

NO, YES = ft.leaf(False), ft.leaf(True)
FUNCTIONS = st.sampled_from([repr, mode, max, itemgetter(0), lambda each: len(set(each)) / 2])
FEWER = settings(max_examples=settings.default.max_examples // 2)

pytestmark = pytest.mark.filterwarnings("ignore::funtree.DataWarning")


def check(trees, using, rows):
    """The combination, once it is seen to predict as its trees do."""
    combined = ft.combine(trees, using=using)
    expected = [using([ft.predict_one(tree, row) for tree in trees]) for row in rows]
    assert [ft.predict_one(combined, row) for row in rows] == expected
    return combined


def check_every_leaf_is_reached(tree, rows):
    assert len({plain.route(tree, row)[0] for row in rows}) == ft.leaf_count(tree)


@FEWER
@given(grids.cases(count=3), FUNCTIONS)
def test_it_predicts_as_its_trees_do_and_every_branch_is_needed(case, using):
    features, *trees = case
    combined = check(trees, using, grids.grid(features))
    assert len(set(ft.leaf_ids(combined, grids.grid(features)))) == ft.leaf_count(combined)
    assert all(len(set(node.children)) != 1 for _, node in ft.walk(combined))
    assert combined.stats.n == 0


@st.composite
def models(draw):
    """Trees on the same three features, with fillers that are often the same and often not."""
    names = ["small", "word", "flag"]
    cells = {"small": [0.5, 2.0, 3.0], "word": ["p", "q"], "flag": [False, True]}
    features = [ft.Feature("small", "number"), ft.Feature("flag", "boolean")]
    schema = ft.Schema([*features, ft.Feature("word", "text", levels=["p", "q", "unseen"])])

    def filler(name):
        others = [each for each in names if each != name]
        return draw(grids.trees_over(others, st.just(leaf(1)), levels=1).map(valued(name)))

    def valued(name):
        def with_values(node, below):
            if not below:
                return ft.leaf(draw(st.sampled_from(cells[name])))
            test = node.test if isinstance(node, ft.Binary) else ft.IsKnown(node.feature)
            return ft.branch(test, *below[:2], node.default)

        return lambda tree: ft.fold(tree, with_values)

    usual, made = {name: filler(name) for name in names}, []
    for tree in draw(st.lists(grids.trees_over(names, levels=2), min_size=2, max_size=3)):
        ways = {name: draw(st.integers(0, 5)) for name in ft.needs(tree)}
        fillers = {n: usual[n] if way < 4 else filler(n) for n, way in ways.items() if way < 5}
        made.append(ft.Model(tree, schema, fillers))
    return made


@FEWER
@given(models())
def test_models_with_any_fillers(trees):
    rows = grids.grid(["small", "word", "flag"])
    combined = ft.combine(trees, using=repr)
    expected = [repr([plain.predict(tree, row) for tree in trees]) for row in rows]
    assert ft.predict(combined, rows).tolist() == expected
    check_every_leaf_is_reached(combined, rows)


def test_shared_fillers_stay_fillers_and_others_are_asked_inside():
    data, model = filling()
    smaller = ft.prune(model, alpha=5)
    assert check([model, smaller], max, INCOMPLETE_ROWS).fillers == model.fillers
    other = ft.model(smaller.tree, data.take(slice(50)), fill=True)
    assert not check([model, other], max, INCOMPLETE_ROWS).fillers


def test_an_override_is_asked_first_and_ends_the_way():
    model = split("c", {"p": leaf(1, 0), "q": leaf(0, 1), "r": leaf(1, 0)}, 2)
    rule = ft.branch(ft.OneOf("c", {"p"}, {"q"}), YES, NO, default=1)
    combined = ft.combine([rule, model], using=lambda each: "b" if each[0] else each[1])
    assert ft.to_text(combined).splitlines()[:-1] == [
        "all rows",
        "├─ c = p → b",
        "└─ c = q*",
        "   ├─ c = q → b",
        "   └─ c = r* → a",
    ]


def test_a_label_that_never_wins_is_still_known():
    assert ft.combine([leaf(1, 0, 0), leaf(0, 1, 0)], using=min).stats.labels == ("a", "b", "c")


def test_days_beside_instants():
    by_day = ft.branch(ft.AtMost("at", date(2024, 3, 1)), NO, YES)
    data = ft.dataset({"at": [datetime(2024, 3, 1, 6), datetime(2024, 3, 1, 18)]}, target=[0, 1])
    cells = [date(2024, 3, 1), datetime(2024, 3, 1, 23, 59), datetime(2024, 3, 2), None]
    for trees in [by_day, ft.cart(data)], [ft.model(ft.cart(data), data), by_day]:
        assert ft.leaf_count(check(trees, repr, [{"at": cell} for cell in cells])) == 3


def by_colour(*colours, **options):
    data = ft.dataset({"colour": colours, "x": range(len(colours))}, target=list("ab" * 2))
    return ft.model(ft.cart(data), data, **options)


def test_categories_in_another_letter_case():
    trees = [by_colour(*["red", "blue"] * 2, fill=True), by_colour("Blue", "Red", "Blue", "Tan")]
    rows = [{"colour": c, "x": 1} for c in ["red", "Red", "RED", "blue", "tan", "new", " ", None]]
    for order in trees, trees[::-1]:
        assert len(check(order, repr, rows).schema["colour"].levels) == 3


def test_models_of_different_tables():
    one = ft.dataset({"x": [1, 2], "id": [7, 8], "y": ["a", "b"]}, ignore=["id"])
    other = ft.dataset({"z": ["p", "q"], "amount": [0.5, 1.5]})
    rule = ft.branch(ft.AtMost("id", 7), NO, YES)
    trees = [rule, *(ft.model(ft.cart(data), data) for data in (one, other))]
    rows = [{"x": x, "z": z, "id": x} for x in (1, 9, None) for z in ("p", "q", "r", None)]
    combined = check(trees, lambda each: each[2] * (each[0] + (each[1] == "b")), rows)
    assert (set(combined.schema), combined.schema.target) == ({"x", "z", "id"}, "amount")
    unrelated = evolve(trees[1], schema=evolve(one.schema, target="other"))
    assert ft.combine([trees[1], unrelated], using=max).schema.target is None


@pytest.mark.parametrize(
    ("test", "words"),
    [
        (ft.AtMost("colour", 1), "'colour' is tested as"),
        (ft.IsKnown("Colour"), "spell one feature in two ways: 'colour' and 'Colour'"),
        (ft.OneOf("colour", {"Red"}, {"red"}), "tells apart 'Red' and 'red'"),
    ],
)
def test_trees_that_cannot_read_one_row_alike_are_refused(test, words):
    with pytest.raises(ft.TreeError, match=words):
        ft.combine([by_colour(*["red", "blue"] * 2), ft.branch(test, NO, YES)], using=repr)


@pytest.mark.parametrize("trees", [[], NO, {1: NO}, ["tree"]])
def test_it_needs_a_list_of_trees(trees):
    with pytest.raises(ft.TreeError, match=r"list of one or more trees|expected a Leaf"):
        ft.combine(trees, using=max)


def test_bad_results_are_refused():
    with pytest.raises(ft.TreeError, match=r"using gave None for \[False, True\]"):
        ft.combine([NO, YES], using=lambda each: None)
    with pytest.raises(ft.TreeError, match="mix kinds"):
        ft.combine([ft.branch(ft.IsKnown("x"), NO, YES)], using=lambda each: each[0] or 1)


def test_it_stops_at_its_budget():
    stumps = [ft.branch(ft.AtMost(f"x{i}", 0), NO, YES) for i in range(40)]
    with pytest.raises(ft.laws.BudgetExceeded, match="budget of 1,000 steps: combine fewer"):
        ft.combine(stumps, using=sum, budget=1000)


def test_a_tree_without_counts_is_validated_whole():
    rule = ft.combine([ft.branch(ft.AtMost("x", 1), NO, YES)], using=any)
    [score] = ft.validate(rule, ft.dataset({"x": [1, 2, 3, 4], "y": [False, True, True, False]}))
    assert (score.step.tree, score.error) == (rule, 0.25)


def test_any_depth():
    deep = binary(ft.IsKnown("y"), chain(1500), leaf(1, 0), 1)
    assert ft.depth(ft.combine([deep, NO], using=itemgetter(0))) == 1501
