"""Honest trees: who chooses, who answers, and when the claim ends."""

import json
import pickle

import attrs
import numpy as np
import pytest

import funtree as ft
from funtree.selection.holding_back import hold_back

pytestmark = pytest.mark.filterwarnings("error::funtree.DataWarning")


def table(rows=200, seed=0, effect=0.6):
    random = np.random.default_rng(seed)
    x, z = random.random((2, rows)).round(8)
    return {"x": x, "z": z, "y": random.random(rows) < 0.5 + effect * ((x > 0.5) - 0.5)}


DATA = ft.dataset(table())
MODEL = ft.honest(DATA, grow=ft.cart(max_depth=2))


def claimed(model):
    return float(1 - ft.loss(model) / model.tree.stats.n)


def test_the_default_is_pruned_and_depends_on_the_seed_alone():
    model = ft.honest(DATA)
    assert (model.tree.feature, model.tree.stats.n) == ("x", 100)
    assert 2 * ft.leaf_count(model) < ft.leaf_count(ft.honest(DATA, grow=ft.cart))
    assert model == ft.honest(DATA.take(slice(None, None, -1))) != ft.honest(DATA, seed=1)
    assert model.schema == DATA.schema
    assert ft.honest(DATA, share=0.75).tree.stats.n == 50


def test_leaves_on_noise_claim_little_even_where_every_row_has_a_copy():
    noise, grow = ft.dataset(table(400, effect=0)), ft.cart(min_leaf=10)
    assert claimed(ft.honest(noise, grow=grow)) < 0.63 < float(1 - ft.loss(grow(noise)) / 400)
    twice, seen = noise.take([*range(400)] * 2), []
    model = ft.honest(twice, grow=lambda rows: seen.append(rows) or ft.cart(rows, max_depth=0))
    assert set(np.unique(seen[0].column("x").values, return_counts=True)[1] % 2) == {0}
    (leaf,) = ft.segments(model)
    assert leaf.size == 400 and leaf.high - leaf.low == pytest.approx(1.96 / 200**0.5, rel=0.02)


def test_rows_that_are_alike_by_chance_are_separate_cases():
    random = np.random.default_rng(0)
    coarse = ft.dataset(random.integers(0, 4, (400, 3)), target=random.random(400) < 0.5)
    (leaf,) = ft.segments(ft.honest(coarse, grow=ft.cart(max_depth=0)))
    assert leaf.size == 200 and leaf.high - leaf.low == pytest.approx(1.96 / 200**0.5, rel=0.02)


def test_a_group_stays_on_one_side_and_counts_once():
    data, seen = ft.dataset({"site": np.arange(200) // 5, **table()}), []
    model = ft.honest(data, grow=lambda rows: seen.append(rows) or ft.leaf(True), groups="site")
    sites = dict(zip(table()["x"], np.arange(200) // 5, strict=True))
    assert len({sites[x] for x in seen[0].column("x").values}) == 20
    assert seen[0].names == tuple(model.schema) == ("x", "z")
    assert json.loads(ft.to_json(model))["guarantees"]["honest"] == [20]
    assert ft.honest(data, groups="site").tree == ft.honest(DATA, groups=np.arange(200) // 5).tree


def test_a_rare_class_is_on_both_sides_and_a_weightless_row_on_neither():
    data = ft.dataset({"x": range(62), "y": ["a", "b"] * 30 + ["c"] * 2})
    for seed in range(10):
        assert [ft.stats_of(part).mass[2] for part in hold_back(data, 0.5, seed)] == [1, 1]
    assert sum(map(len, hold_back(data.with_weights([0] * 12 + [1] * 50), 0.5, 0))) == 50


def test_a_leaf_that_no_row_answers_predicts_as_its_parent_and_has_no_interval():
    model = ft.honest(
        DATA, grow=lambda _: ft.branch(ft.AtMost("x", 9), ft.leaf(True), ft.leaf(False))
    )
    full, empty = ft.segments(model)
    assert (empty.size, empty.low, empty.rule.prediction) == (0, None, full.rule.prediction)
    assert "no rows]" in ft.to_text(model)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (ft.honest(share=1), "share must lie between 0 and 1, and be neither, not 1"),
        (ft.honest(grow="cart"), "grow must be a builder"),
        (lambda data: ft.honest(data.take([0])), "has 1 row, so none can be held back"),
        (lambda data: ft.honest_refit(MODEL, data), "has learnt from these rows"),
        (lambda data: ft.segments(MODEL, level=95), "level must lie between 0 and 1"),
    ],
)
def test_refusals(call, words):
    with pytest.raises(ValueError, match=words):
        call(DATA)


@pytest.mark.parametrize(
    "change",
    [
        ft.prune(alpha=1000),
        ft.shrink(strength=5),
        ft.refit(data=ft.dataset(table(seed=1))),
        ft.model(data=DATA, fill=True),
        lambda model: ft.graft(model, (0,), ft.leaf(True)),
        lambda model: ft.branch(ft.AtMost("z", 0.5), ft.leaf(True), model),
        lambda model: model.with_tree(model.tree.left),
        lambda model: attrs.evolve(model, tree=model.tree.left),
        lambda model: ft.pruning_path(model)[-1].tree,
    ],
)
def test_a_change_ends_honesty_with_one_note_but_not_the_digest(change):
    with pytest.warns(ft.DataWarning) as notes:
        changed = change(MODEL)
    assert sum("no longer honest" in str(note.message) for note in notes) == 1
    assert not changed.honest and set(changed.digests) >= set(MODEL.digests)


def test_what_changes_nothing_keeps_it_and_what_only_looks_gives_no_note():
    twin = ft.from_json(ft.to_json(MODEL))
    assert MODEL.with_tree(twin) == ft.model(MODEL, DATA) == MODEL != ft.Model(twin, DATA.schema)
    for look in ft.to_html, ft.to_sql, ft.predictor, ft.importances, ft.certificate:
        look(MODEL)
    assert len(ft.validate(MODEL, DATA).text().splitlines()) > 2


def test_the_training_table_is_known_in_any_form_and_after_saving(tmp_path):
    import pandas as pd

    frame = pd.DataFrame(table()).assign(
        day=pd.date_range("2024-01-01", periods=200).date, kind=[*"abcd"] * 50, zip=[1, 2.5] * 100
    )
    data = ft.dataset(frame, target="y", categorical="zip")
    ft.save(ft.model(ft.cart(data, max_depth=4), data), path=tmp_path / "tree.json")
    model, mixed = ft.load(tmp_path / "tree.json"), frame.sample(frac=1, random_state=0)
    mixed.to_csv(tmp_path / "t.csv", index=False)
    mixed.to_parquet(tmp_path / "t.parquet")
    forms = [ft.read(tmp_path / "t.csv", target="y"), ft.scan(tmp_path / "t.parquet", target="y")]
    assert {ft.model(model.tree, each).digests for each in forms} == {model.digests}
    for each in mixed, ft.read_for(tmp_path / "t.csv", model), *forms:
        assert ft.segments(model, each)[0].source == "training"
    assert ft.segments(model, mixed[1:])[0].source == "held-out"
    assert ft.segments(model, frame.assign(y=frame.y[::-1].to_numpy()))[0].source == "held-out"


def test_a_model_that_was_pickled_without_these_facts_opens():
    older = object.__new__(ft.Model)
    state = MODEL.__getstate__()
    older.__setstate__({name: state[name] for name in ("tree", "schema", "fillers", "needs")})
    assert (older.honest, older.digests) == (False, ())
    assert pickle.loads(pickle.dumps(MODEL)).digests == MODEL.digests


@pytest.mark.parametrize(
    ("key", "damage"),
    [
        ("digests", [[]]),
        ("digests", [["xyz", 5]]),
        ("digests", [["0" * 16, 5, ["x"]]]),
        ("digests", [["0" * 16, 5, ["x", "0" * 16, 6]]]),
        ("guarantees", {"honest": [1]}),
        ("guarantees", {"honest": [1, 2, 3, -4]}),
        ("guarantees", {"honest": [1, 2, 3, 10**400]}),
        ("guarantees", {"honest": [1, 2, 3, [4]]}),
        ("guarantees", {"other": []}),
    ],
)
def test_damage_is_refused(key, damage):
    document = json.loads(ft.to_json(MODEL))
    document[key] = document[key] | damage if key == "guarantees" else damage
    with pytest.raises(ft.TreeError, match=f"damaged at its {key}"):
        ft.from_json(json.dumps(document))


def test_rows_that_chose_a_pruning_are_known_too():
    model, rows = ft.model(ft.cart(DATA, max_depth=3), DATA), table(seed=1)
    assert ft.segments(model, rows)[0].source == "held-out"
    scores = ft.validate(model, rows), ft.validate(ft.best_by_size(model, max_leaves=3), rows)
    for pruned in ft.prune_reduced_error(model, rows), *map(ft.select, scores):
        assert ft.segments(pruned, rows)[0].source == "training"


def test_counting_afresh_ends_a_calibration_and_says_only_that():
    calibrated = ft.conformal(MODEL, data=table(seed=1))
    with pytest.warns(ft.DataWarning, match="calibration") as notes:
        model = ft.honest_refit(calibrated, ft.dataset(table(seed=2)))
    assert calibrated.honest and model.honest and not model.calibration
    assert not any("honest" in str(note.message) for note in notes)
