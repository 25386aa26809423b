import json
import os
from datetime import UTC, date, datetime
from pathlib import Path

import pandas as pd
import pytest
from attrs import evolve

import funtree as ft
from funtree.core.model import schema_of

HERE = Path(__file__).parent


def guaranteed():
    """Its guarantees hold a checksum of `to_json`'s text, which must therefore never change."""
    data = ft.dataset({"x": [1, 9] * 4, "y": [1.5, 5, 2, 7] * 2})
    model = ft.honest_refit(ft.cart(data.take([0, 1])), data)
    return ft.conformal(model, data={"x": [1, 9, 1, 9], "y": [1, 6, 3, 8]}, level=0.8)


def named():
    table = {
        "类别": [*"abab"],
        "note": [*"wxyz"],
        "age": [30.5, None, float("inf"), 18],
        "size": pd.Categorical([*"slsl"], categories=[*"sml"], ordered=True),
        "zip": [10115, 80331, 10115, 2**60],
        "day": [date(2024, 1, day) for day in (9, 2, 5, 5)],
        "seen": [datetime(2024, 1, 1, hour, tzinfo=UTC) for hour in (4, 3, 2, 1)],
        "member": [True, True, False, False],
        "empty": [None] * 4,
    }
    schema = ft.dataset(table, target="类别", ignore="note", categorical="zip").schema
    return ft.Model(ft.id3(ft.dataset({"size": [*"slsl"], "y": [*"abab"]})), schema)


def unnamed():
    data = ft.dataset([[0.5, 1], [1.5, 2]], target=0)
    return ft.Model(ft.cart(data), data.schema)


def weighted():
    """It has every fact that version 3 added."""
    features = [
        ft.Feature("amount", "number", True, range=(0.5, 9.25), decimals=2, decimal_mark=","),
        ft.Feature("day", "date", True, day_first=False),
    ]
    schema = ft.Schema(features, "y", weight="w", exposure="years")
    return ft.Model(ft.cart(ft.dataset({"amount": [0.5, 9.25], "y": [0.5, 2]})), schema)


def without_decimals(model):
    features = [evolve(each, decimals=None) for each in model.schema.features]
    return evolve(model, schema=evolve(model.schema, features=features))


@pytest.mark.parametrize(
    ("name", "model"),
    [
        ("version2/named", without_decimals(named())),
        ("version2/unnamed", without_decimals(unnamed())),
        ("version3/named", named()),
        ("version3/weighted", weighted()),
        ("version3/guaranteed", guaranteed()),
    ],
)
def test_the_files_of_each_version_still_open(name, model, tmp_path):
    kept = HERE / f"{name}.json"
    assert ft.load(kept) == model
    assert ft.from_json(kept.read_text()) == model.tree
    ft.save(model, path=tmp_path / "again.json")
    assert (tmp_path / "again.json").read_text() == kept.read_text()


def test_a_schema_pickled_before_it_had_its_newer_fields_opens():
    for value in without_decimals(named()).schema, ft.Feature("age", "number"):
        state = {key: part for key, part in value.__getstate__().items() if part is not None}
        opened = object.__new__(type(value))
        opened.__setstate__(state)
        assert opened == value


@pytest.mark.parametrize("name", ["everything", "regression"])
def test_version_1_files_load_with_the_schema_that_they_imply(name, tmp_path):
    kept, again = HERE / "version1" / f"{name}.json", tmp_path / "again.json"
    model = ft.load(kept)
    assert model.schema == schema_of(model.tree)
    ft.pipe(model.tree, ft.save(path=again))
    assert again.read_text() == kept.read_text()
    ft.save(model, path=str(again))
    assert ft.load(again) == model


def test_a_failed_save_leaves_the_old_file_and_no_draft(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    path = tmp_path / "tree.json"
    ft.save(unnamed(), path=path)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space left.*tree\.json"):
        ft.save(named(), path=path)
    assert (list(tmp_path.iterdir()), ft.load(path)) == ([path], unnamed())


def damaged_files():
    """The file with one member of its schema, or of a feature, changed."""
    whole = json.loads(ft.to_json(named()))
    schema = whole["schema"]
    yield whole | {"version": 1}, "has the keys"
    yield whole | {"version": 2}, "keys that version 2 does not"
    yield whole | {"schema": schema | {"weight": 1}}, "named by text"
    for key, wrong in ("decimals", -1), ("decimal_mark", "'"), ("day_first", 1):
        features = [schema["features"][0] | {key: wrong}]
        yield whole | {"schema": schema | {"features": features}}, f"{key} cannot be"
    yield whole | {"schema": None}, "a schema is an object"
    age, size, *_ = schema["features"]
    for change, message in [
        ({"extra": 1}, "a schema is an object"),
        ({"named": 1}, "named cannot be 1"),
        ({"columns": [1]}, "named by text"),
        ({"task": "regression"}, "the tree is for classification"),
        ({"features": [age]}, "asks about 'size'"),
        ({"features": [size, size]}, "the same name"),
        ({"features": [size | {"kind": "colour"}]}, "kind cannot be"),
        ({"features": [size | {"levels": ["s", 1]}]}, "must be of its kind"),
        ({"features": [size | {"levels": ["s", "s"]}]}, "repeats a level"),
        ({"features": [size, age | {"range": [2, 1]}]}, "least value and its greatest"),
    ]:
        yield whole | {"schema": schema | change}, f"damaged at its schema: .*{message}"


@pytest.mark.parametrize("document, message", list(damaged_files()))
def test_a_damaged_schema_is_refused(document, message, tmp_path):
    (tmp_path / "tree.json").write_text(json.dumps(document))
    with pytest.raises(ft.TreeError, match=rf"tree\.json: .*{message}"):
        ft.load(tmp_path / "tree.json")
