"""The columns that an objective reads: where they are found, and how they are refused."""

import pickle

import pytest
from attrs import evolve, frozen

import funtree as ft
from funtree.errors import at_row
from funtree.infer.holdout import holdout
from funtree.objectives.plain import OnLabels


@frozen
class Trial(OnLabels):
    """The error rate, in a table that says which arm each row was in."""

    title = "error"
    columns = ("arm",)

    def price(self, truth, predicted):
        return int(truth != predicted)

    def check_rows(self, cells, used):
        if (odd := (cells["arm"] == "?!") & used).any():
            raise ft.DataError("no such arm in " + at_row(odd.argmax() + 1))


TABLE = {"x": [1, 2, 8, 9], "y": ["n", "n", "p", "p"], "Arm": ["a", "b", "a", "b"]}


def test_it_is_no_feature_and_not_the_default_target():
    data = ft.dataset(TABLE, objective=Trial())
    assert (data.names, data.target.name, data.schema.ignored) == (("x",), "y", ("Arm",))
    assert data.take([3, 0]).arrays(["arm"])[0].tolist() == ["b", "a"]
    assert pickle.loads(pickle.dumps(data)) == data
    assert ft.dataset(TABLE, target="y").with_objective(Trial()) == data
    assert data.with_objective(None).names == ("x",)


def test_labelled_rows_bring_it_along(tmp_path):
    data = ft.dataset(TABLE, objective=Trial())
    model = ft.model(ft.cart(data), data)
    (path := tmp_path / "rows.csv").write_text("x,y,Arm\n1,n,a\n2,n,b\n8,p,a\n9,p,b\n")
    assert ft.read(path, objective=Trial()) == data
    for rows in TABLE, ft.dataset(TABLE, target="y"), ft.read_for(path, model.tree):
        assert holdout([model], rows).data.auxiliary == data.auxiliary
    assert ft.refit(model, ft.dataset(TABLE, target="y")) == model
    with pytest.raises(ft.DataError, match="reads the column 'arm', which these rows lack"):
        ft.score(model, data=evolve(data, objective=None, auxiliary=()))


@pytest.mark.parametrize(("cell", "message"), [(None, "'arm' is missing"), ("?!", "no such arm")])
def test_a_bad_cell_is_named_by_its_row_in_the_whole_table(cell, message):
    table = TABLE | {"y": [None, "n", "p", "p"], "Arm": [cell, "b", cell, "b"]}
    with pytest.raises(ft.DataError, match=message + " in row 3"):
        ft.dataset(table, objective=Trial(), drop_unlabelled=True)


def test_it_cannot_be_the_target():
    with pytest.raises(ft.DataError, match="cannot be the target"):
        ft.dataset(TABLE).with_objective(Trial())
