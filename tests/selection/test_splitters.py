"""Folds from scikit-learn's splitters, from pairs of indices, and forward by date."""

import pickle
from datetime import date, timedelta
from fractions import Fraction
from math import sqrt
from statistics import fmean, variance

import numpy as np
import pytest
from sklearn import model_selection as ms
from sklearn.base import clone

import funtree as ft
from funtree.sklearn import TreeClassifier

ROWS = 36
_random = np.random.default_rng(3)
X = _random.integers(12, size=ROWS)
Y = np.where((X > 5) != (_random.random(ROWS) < 0.25), "yes", "no")
GROUPS = [f"g{7 * i % 9}" for i in range(ROWS)]
DATA = ft.dataset({"x": X, "y": Y})
METHODS = {"stump": ft.cart(max_depth=1), "full": ft.cart}
SPLITTERS = [
    ms.KFold(3, shuffle=True, random_state=0),
    ms.StratifiedKFold(3),
    ms.GroupKFold(3),
    ms.TimeSeriesSplit(3, gap=2),
    ms.RepeatedKFold(n_splits=2, n_repeats=2, random_state=0),
    ms.ShuffleSplit(3, train_size=0.4, test_size=0.3, random_state=0),
    ms.PredefinedSplit([-1, -1, 0] * 12),
    ms.LeaveOneOut(),
]


def groups_for(splitter):
    return GROUPS if isinstance(splitter, ms.GroupKFold) else None


def mistakes(tree, rows):
    return (ft.predict(tree, {"x": X[rows]}) != Y[rows]).tolist()


def seen_by_builder(data, **options):
    """The x of each fold's training rows."""
    seen = []
    ft.compare(
        data, methods={"spy": lambda d: seen.append(d) or ft.Leaf(ft.stats_of(d))}, **options
    )
    return [each.column("x").cells() for each in seen]


@pytest.mark.parametrize("splitter", SPLITTERS, ids=lambda each: type(each).__name__)
def test_each_fold_is_pruned_at_an_alpha_scaled_to_its_training_rows(splitter):
    pairs = list(splitter.split(X, Y, groups_for(splitter)))
    scores = ft.cross_validate(DATA, folds=splitter, groups=groups_for(splitter))
    paths = [ft.pruning_path(ft.cart(DATA.take(train))) for train, _ in pairs]
    assert len(scores) > 2
    for score in scores[:-1]:
        square, wrong = score.step.alpha * score.step.until, []
        for (train, test), path in zip(pairs, paths, strict=True):
            within = [s for s in path if s.alpha**2 <= square * Fraction(len(train), ROWS) ** 2]
            wrong += mistakes(within[-1].tree, test)
        assert score.error == pytest.approx(fmean(wrong))


@pytest.mark.parametrize("splitter", SPLITTERS[3:6], ids=lambda each: type(each).__name__)
def test_a_comparison_has_the_corrected_standard_error(splitter):
    pairs = list(splitter.split(X, Y))
    errors = [fmean(mistakes(ft.cart(DATA.take(train)), test)) for train, test in pairs]
    overlap = sum(len(test) for _, test in pairs) / sum(len(train) for train, _ in pairs)
    found = ft.compare(DATA, methods=METHODS, folds=splitter)[1]
    assert found.fold_errors == pytest.approx(errors)
    assert found.error == pytest.approx(fmean(errors))
    assert found.se == pytest.approx(sqrt(variance(errors) * (1 / len(pairs) + overlap)))


def test_one_split_takes_its_standard_error_from_the_test_rows():
    train, test = range(18), range(18, ROWS)
    stump, full = ft.compare(DATA, methods=METHODS, folds=[(train, test)])
    wrong = [np.array(mistakes(grow(DATA.take(train)), test), float) for grow in METHODS.values()]
    assert full.fold_errors == pytest.approx([wrong[1].mean()])
    assert full.se == pytest.approx(sqrt(variance(wrong[1]) / 18))
    assert full.versus(stump).se == pytest.approx(sqrt(variance(wrong[1] - wrong[0]) / 18))


def test_testing_rows_again_shrinks_no_standard_error():
    pairs = list(ms.KFold(3).split(X))
    once, thrice = (ft.cross_validate(DATA, folds=pairs * n) for n in (1, 3))
    assert [s.error for s in thrice] == [s.error for s in once]
    assert [s.se for s in thrice] == pytest.approx([s.se for s in once])
    assert once == ft.cross_validate(DATA, folds=np.arange(ROWS) // 12)


def test_a_generator_serves_a_stage_for_good():
    stage = ft.cross_validate(folds=ms.KFold(3).split(X))
    expected = ft.cross_validate(DATA, folds=(spent := ms.KFold(3).split(X)))
    assert stage(DATA) == stage(DATA) == pickle.loads(pickle.dumps(stage))(DATA) == expected
    assert clone(TreeClassifier(stage, ft.select)).fit(X[:, None], Y).tree_.children
    with pytest.raises(ft.DataError, match="only once"):
        ft.cross_validate(DATA, folds=spent)


@pytest.mark.filterwarnings("ignore::funtree.DataWarning")
@pytest.mark.parametrize(
    "options",
    [
        {"folds": [([0, 1, 2, 3], [4, 5, 6, 7]), ([0], [1, 2]), ([4, 5, 6, 7], [0, 1, 2, 3])]},
        {"folds": ms.PredefinedSplit([1, 1, 1, 1, 0, 0, 0, 0])},
        {"folds": ms.LeaveOneGroupOut(), "groups": list("bbbbaaaa")},
        {"folds": ms.LeaveOneGroupOut(), "groups": "site"},
    ],
)
def test_indices_count_dropped_rows_and_those_of_no_weight(options):
    table = {"x": range(8), "site": list("bbbbaaaa"), "y": ["a", None, *"ababab"]}
    data = ft.dataset(table, weight=[1, 1, 0, 1, 1, 1, 1, 1], drop_unlabelled=True)
    assert seen_by_builder(data, **options) == [[0, 3], [4, 5, 6, 7]]


@pytest.mark.filterwarnings("ignore:.*target:funtree.DataWarning")
def test_indices_of_the_shortened_table_get_a_note():
    data = ft.dataset({"x": range(7), "y": [None, *"ababab"]}, drop_unlabelled=True)
    with pytest.warns(ft.DataWarning, match="indices count all 7"):
        ft.cross_validate(data, folds=ms.KFold(2).split(range(len(data))))


def test_groups_stay_whole_in_a_count_of_folds_and_their_column_is_no_feature():
    data = ft.dataset({"x": np.arange(ROWS) // 4, "site": np.arange(ROWS) // 4, "y": Y})
    for kept in seen_by_builder(data, folds=3, groups="site"):
        assert sorted(map(kept.count, set(kept))) == [4] * 6
    scores = ft.cross_validate(data, grow=lambda d: ft.model(ft.cart(d), d), groups="site", folds=3)
    assert list(scores[0].step.tree.schema) == ["x"]


def test_an_estimator_hands_its_groups_to_the_splitter():
    grow = ft.cross_validate(folds=ms.GroupKFold(3))
    fitted = TreeClassifier(grow, ft.select).fit(X[:, None], Y, groups=GROUPS)
    assert fitted.tree_ == ft.select(grow(ft.dataset({"x0": X, "y": Y}), groups=GROUPS))
    with pytest.raises(ValueError, match="cannot set groups on grow"):
        TreeClassifier().fit(X[:, None], Y, groups=GROUPS)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"folds": [([0, 1, 2], [2, 3])]},
            "fold 0 both trains and tests on 1 row, such as index 2",
        ),
        ({"folds": [([0], [1]), ([0], [36])]}, "test rows of fold 1 hold the index 36"),
        ({"folds": [([-1], [1])]}, "training rows of fold 0 hold the index -1"),
        ({"folds": [([0, 0], [1])]}, "index 0 more than once"),
        ({"folds": [([0.5], [1])]}, "must be a list of whole numbers"),
        ({"folds": [([0], [])]}, "test rows of fold 0 are empty"),
        ({"folds": [([0], [1]), [3, 4]]}, "fold 1 must be a pair"),
        ({"folds": ms.KFold}, r"write KFold\(\)"),
        ({"folds": 3, "groups": GROUPS[1:]}, "groups has 35 labels"),
        ({"folds": GROUPS, "groups": GROUPS}, "groups goes with a count"),
        ({"folds": 10, "groups": GROUPS}, "10 folds need as many groups, but there are 9"),
    ],
)
def test_bad_folds_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        ft.cross_validate(DATA, **options)


@pytest.mark.parametrize("days", [[*range(12)] * 3, [0] * 33 + [1, 2, 3], [0, 1, 2] + [3] * 33])
def test_forward_folds_never_part_equal_dates(days):
    dates = [date(2024, 1, 1) + timedelta(day) for day in days]
    data = ft.dataset({"day": dates, "x": days, "y": Y})
    step = len(set(days)) // 4
    expected = [[day for day in days if day < step * k] for k in (1, 2, 3)]
    assert seen_by_builder(data, folds=ft.Forward("day", folds=3)) == expected


@pytest.mark.filterwarnings("ignore::funtree.DataWarning")
@pytest.mark.parametrize(
    ("days", "message"),
    [
        ([1, 2, None, 4, None], "'day' is missing in row 3 and 1 more"),
        ([1, 1, 2, 2, 2], "'day' needs 3 different dates for 2 forward folds, but has 2"),
        (list("abcde"), "'day' holds categories"),
    ],
)
def test_dates_that_make_no_folds(days, message):
    data = ft.dataset({"day": days, "x": range(5), "y": [None, *"abab"]}, drop_unlabelled=True)
    with pytest.raises(ft.DataError, match=message):
        ft.cross_validate(data, folds=ft.Forward("day", folds=2))
