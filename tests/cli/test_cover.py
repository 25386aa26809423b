"""`fit --cover` calibrates the tree that it saves, on rows that nothing else has seen."""

import numpy as np
import polars as pl
import pytest

import funtree as ft
from funtree.selection.holding_back import hold_back


@pytest.fixture
def table(folder):
    random = np.random.default_rng(0)
    x = random.random(80).round(3)
    y = (5 * (x > 0.5) + random.normal(size=80)).round(2)
    frame = pl.DataFrame({"shop": np.arange(80) % 4, "day": np.arange(80) // 8, "x": x, "y": y})
    frame.write_csv("amounts.csv")
    frame.with_columns(y=np.where(y > 4.5, "high", "low")).write_csv("labels.csv")
    return frame


def test_it_is_conformal_on_a_quarter_of_the_rows(cli, table):
    options = "--max-depth 1 --no-prune --shrink --fill-gaps --seed 3"
    out = cli.out(f"fit amounts.csv {options} --cover 80% --save tree.json")
    kept, held = hold_back(ft.read("amounts.csv"), 0.25, seed=3)
    model = ft.model(ft.shrink(ft.cart(kept, max_depth=1)), kept, fill=True)
    assert ft.load("tree.json") == ft.conformal(model, data=held, level=0.8)
    assert out.startswith("80 rows") and "Held back 20 rows at random to calibrate 80%" in out
    with pytest.raises(ft.DataError, match="trained on"):
        ft.conformal(ft.load("tree.json"), data=ft.read("amounts.csv"))


@pytest.mark.parametrize(
    "options",
    [
        "--max-depth 1 --folds 2",
        "--learner c45",
        "--learner id3 --categorical shop --ignore x,day --no-prune",
        "--learner search --max-leaves 2 --no-teacher --no-prune",
        "--learner optimal --max-depth 1",
        "--max-depth 1 --validate labels.csv --report page.html",
    ],
)
def test_with_other_options(cli, table, options):
    found = cli.json(f"fit labels.csv --cover 0.9 {options}")
    assert (found["rows"], found["cover"]["rows"], found["cover"]["level"]) == (80, 20, 0.9)
    assert sum(found["tree"]["nodes"][0]["stats"]) == 60
    assert found["tree"]["guarantees"]["sets"]["rows"] == 20


def test_an_honest_tree_answers_from_neither_of_the_other_parts(cli, table):
    cli.out("fit labels.csv --max-depth 1 --no-prune --honest --cover 0.9 --save tree.json")
    model = ft.load("tree.json")
    assert (model.honest, model.tree.stats.n, model.calibration.rows) == (True, 30, 20)


def test_whole_groups_or_the_latest_dates_are_held_back(cli, table):
    def total(option):
        cli.out(f"fit amounts.csv --max-depth 1 --cover 0.9 {option} --save tree.json")
        return pytest.approx(float(ft.load("tree.json").tree.stats.total))

    assert total("--forward day") == table.filter(pl.col("day") < 7)["y"].sum()
    assert total("--folds shop") in [table.filter(pl.col("shop") != k)["y"].sum() for k in range(4)]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("amounts.csv --cover 90", "must lie between 0 and 1"),
        ("amounts.csv --cover 0.99", "at least 99 held-back rows for 99%"),
        ("amounts.csv --cover 0.96 --folds shop", "those in whole groups of shop are 20"),
        ("amounts.csv --cover 0.9 --weight x", "coverage by the weights 'x'"),
        ("amounts.csv --cover 0.9 --target shop --exposure x", "under the exposure 'x'"),
        ("labels.csv --cover 0.9 --prior high=0.1", "coverage under priors"),
        ("labels.csv --cover 0.9 --target x --event y --event-value high", "a censored time"),
        ("amounts.csv --cover 0.9 --memory 1GB", "--cover needs the rows in memory"),
    ],
)
def test_refusals(cli, table, options, words):
    result = cli(f"fit {options}")
    assert result.status == 2 and words in result.err


def test_a_kept_column_may_have_the_name_of_an_answer_that_is_not_given(cli, table):
    cli.out("fit amounts.csv --max-depth 1 --no-prune --save tree.json")
    table.with_columns(low=pl.lit("tide"), leaf=pl.lit("oak")).write_csv("rows.csv")
    cli.out("predict tree.json rows.csv --keep low,leaf -o out.parquet")
    assert pl.read_parquet("out.parquet").row(0)[:2] == ("tide", "oak")
