"""`funtree check --properties`."""

import pytest

import funtree as ft
from tests.cli.files import write, write_tree

TABLE = {
    "income": [10, 20, 40, 50, 60, 70, 40, 50],
    "job": ["paid"] * 6 + ["none"] * 2,
    "sex": list("fmfmfmfm"),
    "年龄": [30] * 8,
    "loan": ["no", "no", "yes", "yes", "yes", "yes", "no", "no"],
}
CHECK = "check model.json --properties claims.toml"


@pytest.fixture
def model(cli):
    data = ft.dataset(TABLE)
    model = ft.model(ft.cart(data), data=data)
    ft.save(model, path="model.json")
    return model


@pytest.mark.parametrize(
    ("claim", "holds"),
    [
        ('where = {income = {above = 30}, job = "paid"}\npredicts = "yes"', True),
        ('where = {income = {at_least = 30}, job = "paid"}\npredicts = "yes"', False),
        ('where = [{income = {below = 30}}, {job = ["none"]}]\npredicts = "no"', True),
        ('where = {income = {missing = true}, job = "paid"}\npredicts = "yes"', True),
        ('where = {"年龄" = {above = 18}}\npredicts = ["no", "yes"]', True),
        ('where.job.excluding = ["paid"]\nbetween = [0, 0.1]', False),
        ('where.job.excluding = ["paid"]\nbetween = [0, 0.1]\nscope = "seen"', True),
        ('between = [0.5, inf]\nlabel = "no"', False),
        ('independent_of = "sex"', True),
        ('independent_of = "job"', False),
        ('independent_of = "job"\nwhere.income.at_most = 30', True),
        ('independent_of = "job"\nwhere = [{job = "paid"}, {job = "none"}]', False),
        ('increasing = "Income"', True),
        ('decreasing = "income"\ndecision = true', False),
        ('decreasing = "job"\norder = ["none", "paid"]\nlabel = "no"', True),
    ],
)
def test_each_kind_of_claim(cli, model, claim, holds):
    write("claims.toml", f"[[claim]]\n{claim}", encoding="utf-8-sig")
    (found,) = cli.json(CHECK, status=int(not holds))
    assert found["holds"] == holds == (found["witness"] is None)


def test_a_broken_claim_is_printed_with_its_witness(cli, model):
    write(
        "claims.toml",
        '[[claim]]\nname = "fair"\nindependent_of = "sex"\n'
        '[[claim]]\nwhere.income.above = 30\npredicts = "yes"\n',
    )
    status, out, _ = cli(CHECK)
    assert status == 1
    assert out.splitlines() == [
        "holds   fair: the prediction does not depend on sex (scope all: every possible row)",
        "broken  claim 2: the prediction is yes where income > 30 (scope all: every possible row)",
        "        {income = 31, job = none} gets no",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "nothing to check"),
        ("[claim]\npredicts = 'no'", "nothing to check"),
        ("[[claims]]\npredicts = 'no'", "'claims' is no key"),
        ("[[claim]\n", "not TOML"),
        ("[[claim]]\nname = 'idle'", "claim 1 (idle): a claim has exactly one of"),
        ("[[claim]]\npredicts = 'no'\nincreasing = 'income'", "exactly one of"),
        ("[[claim]]\npredict = 'no'", "'predict' is no key"),
        ("[[claim]]\npredicts = 'no'\nlabel = 'no'", "'label' is no key"),
        ("[[claim]]\npredicts = 'maybe'", "label must be one of no, yes"),
        ("[[claim]]\nindependent_of = 'gender'", "no column 'gender'"),
        ("[[claim]]\nincreasing = 'income'\ndecision = 'false'", "must be true or false"),
        ("[[claim]]\nbetween = [1]", "low, high"),
        ("[[claim]]\npredicts = 'no'\nwhere = 'income > 3'", "where must be a table"),
        ("[[claim]]\npredicts = 'no'\nwhere.incme.below = 3", "is it 'income'?"),
        ("[[claim]]\npredicts = 'no'\nwhere.income.under = 3", "'under' is no key"),
        ("[[claim]]\npredicts = 'no'\nwhere.income.below = '3'", "a bound is a number"),
        ("[[claim]]\npredicts = 'no'\nwhere.job = 'nome'", "no category 'nome'"),
        ("[[claim]]\npredicts = 'no'\nwhere.job = [['none']]", "plain values"),
        ("[[claim]]\npredicts = 'no'\nwhere.income = {above = 3, below = 2}", "no possible row"),
        ("[[claim]]\nbetween = [0, 50]", "a probability lies from 0 to 1"),
        ("[[claim]]\nindependent_of = 'job'\nwhere.Job = 'paid'", "holds 'job' to one value"),
        ("[[claim]]\nincreasing = 'income'\nwhere.income = 30", "holds 'income' to one value"),
    ],
)
def test_what_cannot_be_meant_is_an_error_and_no_pass(cli, model, text, message):
    write("claims.toml", text)
    error = cli.error(CHECK)
    assert "claims.toml" in error and message in error


def test_a_file_without_a_schema_allows_unseen_categories(cli, model):
    write_tree("model.json", model.tree)
    write("claims.toml", '[[claim]]\nwhere.job.excluding = ["paid"]\npredicts = "no"')
    (found,) = cli.json(CHECK, status=1)
    assert found["witness"]["job"] == "unseen"


def test_each_law_says_what_was_checked(cli, model):
    (line,) = (line for line in cli.out("check model.json").splitlines() if "monotone" in line)
    assert "along the pruning path" in line
