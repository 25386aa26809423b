"""`funtree fit` for trees by size, optimal trees, and what is done to the tree that is kept."""

import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import funtree as ft
from tests.cli.files import noisy, saved
from tests.cli.test_fit import by_folds
from tests.export.test_series import payload


def sizes(data):
    return ft.best_by_size(ft.cart(data), max_leaves=5)


UNTAUGHT = ft.search(max_leaves=4, taught=False)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--max-leaves 5 --folds 3", lambda data: by_folds(data, grow=sizes, folds=3)),
        ("--max-leaves 5 --no-prune", lambda data: sizes(data)[5]),
        ("--max-leaves 5 --alpha 1000", lambda data: sizes(data)[1]),
        (
            "--learner search --max-leaves 4 --no-teacher --folds 2",
            lambda data: by_folds(data, grow=UNTAUGHT, folds=2),
        ),
        (
            "--learner search --max-leaves 4 --no-teacher --validate noisy.csv",
            lambda data: ft.select(ft.validate(UNTAUGHT(data), data=data)),
        ),
        (
            "--learner search --max-leaves 6 --no-prune --seed 2 --min-leaf 5%",
            lambda data: ft.search(data, max_leaves=6, seed=2, min_leaf=0.05)[6],
        ),
        (
            "--learner optimal --max-depth 2 --alpha 1/2",
            lambda data: ft.optimal_tree(data, max_depth=2, alpha=0.5).tree,
        ),
        ("--no-prune --min-leaf 0.1", ft.cart(min_leaf=0.1)),
        ("--no-prune --shrink", lambda data: ft.shrink(ft.cart(data))),
        ("--alpha 1 --shrink 3", lambda d: ft.shrink(ft.prune(ft.cart(d), alpha=1), strength=3)),
    ],
)
def test_options_reach_the_library(cli, options, expected):
    tree = expected(noisy())
    out = cli.out(f"fit noisy.csv --save tree.json --report page.html {options}")
    assert saved() == tree
    assert ft.to_text(tree) in out


def test_the_proof_or_the_gap_is_told(cli):
    best = ft.optimal_tree(noisy(), max_depth=2)
    line = "fit noisy.csv --learner optimal --max-depth 2"
    assert f"Proven optimal. Its loss is {best.loss}," in cli.out(line)
    assert cli.json(line)["optimum"] == {
        "loss": best.loss,
        "lower_bound": best.loss,
        "proven": True,
    }
    short = cli.out(f"{line} --budget 1")
    assert "Not proven optimal" in short
    assert "a gap of" in short


def test_held_out_rows_are_read_for_every_size(cli):
    rows = (f"{a},{b},{c},{'ab'[a ^ b]}" for a in (0, 1) for b in (0, 1) for c in (a ^ b, a ^ b, a))
    Path("xor.csv").write_text("\n".join(["a,b,hint,y", *rows]))
    found = cli.json("fit xor.csv --learner search --no-teacher --validate xor.csv")
    assert [score["error"] for score in found["scores"] if score["leaves"] == 2] == [1 / 6]


def test_held_out_rows_need_only_the_columns_that_some_size_asks_about(cli):
    rows = (f"{i % 2},{i // 2 % 2},{i % 3},{'ab'[i % 4 == 3]}" for i in range(48))
    Path("t.csv").write_text("\n".join(["a,b,noise,y", *rows]))
    Path("enough.csv").write_text("a,b,y\n1,1,b\n0,1,a\n")
    Path("short.csv").write_text("noise,y\n1,b\n")
    line = "fit t.csv --max-leaves 3 --validate"
    assert cli.json(f"{line} enough.csv")["chosen"]["error"] == 0
    assert "no column 'b', 'a';" in cli.error(f"{line} short.csv")


def test_an_alpha_on_a_boundary_selects_the_smaller_size(cli):
    data = noisy()
    steps = [score.step for score in ft.validate(sizes(data), data=data)]
    for step in (each for each in steps if each.alpha < each.until):
        found = cli.json(f"fit noisy.csv --max-leaves 5 --alpha {step.alpha}")
        assert found["leaves"] == step.leaves


@pytest.mark.slow
def test_a_terminal_is_shown_the_gap_of_a_proof(cli, monkeypatch):
    noisy()
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    status, out, err = cli("fit noisy.csv --learner optimal --max-depth 3")
    assert status == 0 and "Proven optimal" in out
    assert "proving, gap" in err


def test_trends_fillers_and_a_column_of_folds(cli):
    rows = (f"{i % 3},{i % 7},{i % 5},{i % 7 - i % 5 + i % 2 * 1.5}" for i in range(70))
    Path("t.csv").write_text("\n".join(["site,x,z,y", *rows]))
    out = cli.out("fit t.csv --folds site --monotone x=up,z=down --fill-gaps --save tree.json")
    data = ft.read("t.csv")
    grow = ft.cart(monotone={"x": 1, "z": -1})
    model = ft.load("tree.json")
    assert model.tree == by_folds(data, grow=grow, folds="site")
    assert (
        [feature.name for feature in model.schema.features] == sorted(model.fillers) == ["x", "z"]
    )
    assert "3-fold cross-validation on site" in out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--no-teacher", "--no-teacher is for --learner search, not for cart"),
        ("--learner search --max-depth 2", "--max-depth is for --learner cart, not for search"),
        ("--learner optimal --within-se 1", "plays no part in finding the optimal tree"),
        ("--max-leaves 4 --confidence .1", "cannot choose among sizes"),
        ("--monotone x=sideways", "must be COL=up or COL=down"),
        ("--monotone x=up --monotone x=down", "both up and down"),
        ("--monotone x=up --shrink", "whose trends it can break"),
        ("--min-leaf 150%", "a share such as 1%"),
    ],
)
def test_options_that_do_not_fit_are_refused(cli, options, message):
    assert message in cli.error(f"fit loan15.csv {options}")


def test_a_table_left_on_disk_gives_the_same_tree(cli):
    data = noisy()
    pq.write_table(
        pa.table({c.name: c.cells() for c in (*data.features, data.target)}), "t.parquet"
    )
    found = cli.json("fit t.parquet --memory 1GB --alpha 1 --save tree.json")
    assert saved() == ft.prune(ft.cart(data), alpha=1)
    assert found["rows"] == len(data)
    assert "needs the rows in memory" in cli.error("fit t.parquet --memory 1GB --fill-gaps")


def test_a_column_that_prevents_a_proof_is_named(cli):
    rows = (f"t{i % 13},{i % 4},{'ab'[i * i % 7 > 1]}" for i in range(91))
    Path("t.csv").write_text("\n".join(["town,x,y", *rows]))
    line = "fit t.csv --learner optimal --max-depth 2"
    assert "give --ignore town" in cli.out(line)
    assert "Proven optimal" in cli.out(f"{line} --ignore town")


@pytest.mark.slow
def test_an_outlier_that_prevents_a_proof_is_blamed(cli):
    rows = (f"{i},{i % 4},{i * i % 7 + 0.5 if i else 999999999}" for i in range(30))
    Path("t.csv").write_text("\n".join(["x,z,y", *rows]))
    assert "check for outliers" in cli.out("fit t.csv --learner optimal --max-depth 2")


def test_subtrees_of_the_optimal_tree_claim_no_proof(cli):
    out = cli.out("fit loan15.csv --learner optimal --max-leaves 2 --no-prune")
    assert "not proven the best of their sizes" in out


def test_advice_tries_no_objective_that_the_optimal_learner_refuses(cli):
    rows = (f"{i % 2},{'ab'[i % 10 < 2]}" for i in range(60))
    noise = (f"{2 + i},{'ab'[i]}" for i in range(2))
    Path("t.csv").write_text("\n".join(["x,y", *rows, *noise]))
    assert "Pruning left no split" in cli.out("fit t.csv --learner optimal --folds 2")


def test_a_trend_survives_the_saved_fillers(cli):
    debt, noise = np.random.default_rng(0).random((2, 200))
    rows = (f"{d},{s},{d + 5 * s}" for d, s in zip(debt, 1 - debt + noise / 3, strict=True))
    Path("t.csv").write_text("\n".join(["debt,savings,y", *rows]))
    options = "--monotone debt=up --max-depth 4 --no-prune --fill-gaps"
    cli.out(f"fit t.csv {options} --save tree.json --report page.html")
    model = ft.load("tree.json")
    with pytest.warns(ft.DataWarning, match="filled in"):
        said = ft.predict(model, {"debt": np.linspace(0, 1, 20), "savings": [None] * 20})
    assert "savings" in model.fillers
    assert (np.diff(said) >= 0).all()
    kept = payload(Path("page.html").read_text(encoding="utf-8"))["kept"]
    assert [name for name, _ in kept["fillers"]] == list(model.fillers)


def test_the_path_is_named_after_the_objective(cli):
    assert "path under the log loss:" in cli.out("fit loan15.csv --objective log_loss --alpha 1")


def test_shrinking_quantiles_is_refused_before_growing(cli):
    Path("t.csv").write_text("x,y\n1,0.5\n2,1.5\n3,4.5")
    assert "--shrink moves means" in cli.error("fit t.csv --objective absolute --shrink")


def test_a_search_that_finds_no_split_says_what_would(cli):
    rows = (f"{i % 2},{'ab'[i % 10 == 0]}" for i in range(100))
    Path("t.csv").write_text("\n".join(["x,y", *rows]))
    line = "fit t.csv --learner search --no-prune"
    assert "try --objective log_loss" in cli.out(line)
    assert cli.json(f"{line} --objective log_loss")["leaves"] == 2


def test_the_advised_alpha_is_that_of_the_smallest_tree_by_size(cli):
    rows = (f"{a},{b},{c},{'ab'[a ^ b]}" for a in (0, 1) for b in (0, 1) for c in (a ^ b, a ^ b, a))
    Path("xor.csv").write_text("\n".join(["a,b,hint,y", *rows]))
    line = "fit xor.csv --learner search --no-teacher --max-leaves 4 --alpha"
    advised = cli.out(f"{line} 100").split("Give --alpha ")[1].split()[0]
    assert cli.json(f"{line} {advised}")["leaves"] == 2


def test_a_loss_that_search_refuses_is_sent_to_cart(cli):
    Path("t.csv").write_text("x,y\n1,0.5\n2,1.5\n3,4.5")
    assert "use --learner cart" in cli.error("fit t.csv --learner search --objective absolute")
