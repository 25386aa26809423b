"""What `fit` says first. Its figures are held to those of `score`, and its advice is followed."""

import os
import re
import sys

import numpy as np
import pandas as pd
import pytest

import funtree as ft
from tests.cli.files import noisy

CLASSES, AMOUNTS = "--target y --ignore t,died,gain,w", "--target t --ignore y,died,gain,w"
KINDS = {
    CLASSES: "Error rate .* \\(accuracy .*%\\), against .* for always predicting False.\n  AUC 0",
    f"{CLASSES} --price True:False=9": "Mean cost .* for always predicting True.\n  AUC 0",
    f"{CLASSES} --objective log_loss": "Mean log loss .* for one answer for all rows.\n  AUC 0",
    f"{CLASSES} --max-leaves 12": "Error rate",
    "--target y --ignore t,died,gain --weight w": "Error rate",
    AMOUNTS: "RMSE .* \\(R² .*\\), against .* for the mean.\nSize",
    f"{AMOUNTS} --objective linear": "RMSE .* \\(R² .*\\), against .* for the mean.\nSize",
    f"{AMOUNTS} --objective gamma": "Mean Gamma deviance",
    "--target t --event died --ignore y,gain,w": "Mean survival deviance .*\n  Concordance 0",
    "--reward go=gain --reward stay=w --ignore y,t,died": "Mean regret .*\n  .* earns .* more",
}


def table(name, seed, rows=240):
    draw = np.random.default_rng(seed)
    x, z = draw.integers(0, 20, (2, rows))
    signal = np.abs(x - 8) + z / 2 + draw.normal(0, 1.5, rows)
    columns = {"x": x, "z": z, "y": signal > 11, "t": (signal + 9).round(1)}
    columns |= {"died": draw.random(rows) < 0.8, "gain": (signal - 7).round(1), "w": 1 + x % 3}
    pd.DataFrame(columns).to_csv(name, index=False)


def following(command, option, pruning):
    return command.replace(pruning, option) if "--alpha" in option else f"{command} {option}"


@pytest.mark.parametrize("options", KINDS)
def test_it_opens_with_the_held_out_figures_and_its_option_gives_the_smaller_tree(cli, options):
    table("t.csv", 0)
    command = f"fit t.csv {options} --folds 3 --max-depth 5"
    opening = cli.out(command).split("all rows  [")[0]
    assert re.search(f"held-out rows \\(3-fold cross-validation\\):\n  {KINDS[options]}", opening)
    assert re.search("Columns that matter, by .* held-out .*:\n  [xz] ", opening)
    if offer := re.search(r"Nearly as good: (\d+) lea.*\n.* (--.*)\.", opening):
        smaller = cli.json(following(command, offer[2], "--folds 3"))
        assert smaller["leaves"] == int(offer[1]) < int(re.search(r"Size: (\d+)", opening)[1])
        assert smaller["smaller"] is None
    else:
        assert "No smaller tree is nearly as good." in opening


@pytest.mark.parametrize("options", [CLASSES, AMOUNTS, f"{AMOUNTS} --objective linear"])
def test_the_figures_of_a_validation_file_are_those_of_the_saved_trees(cli, options):
    table("t.csv", 0)
    table("new.csv", 1)
    command = f"fit t.csv {options} --validate new.csv --save tree.json"
    found = cli.json(command)
    new, old = pd.read_csv("new.csv"), pd.read_csv("t.csv")
    constant = new.y.mean() if options == CLASSES else ((new.t - old.t.mean()) ** 2).mean()
    assert found["held_out"]["baseline"] == pytest.approx(constant)
    assert found["importances"] and found["training_importances"] is None
    for figures in filter(None, [found["held_out"], found["smaller"]]):
        cli.out(following(command, figures.get("option", ""), "--validate new.csv"))
        scored = ft.evaluate(ft.load("tree.json"), new)
        assert (figures["error"], figures["auc"]) == (pytest.approx(scored.loss), scored.auc)


@pytest.mark.parametrize(
    "options", ["--no-prune", "--alpha 1", "--learner c45", "--validate n.csv"]
)
def test_a_training_figure_is_never_called_held_out(cli, options):
    noisy("n.csv")
    opening = cli.out(f"fit n.csv {options}").split("all rows  [")[0]
    assert "not measured" in opening and "--folds 10" in opening and "in training" in opening
    assert "AUC" not in opening and "rror" not in opening
    found = cli.json(f"fit n.csv {options}")
    assert found["held_out"] is found["smaller"] is found["importances"] is None
    assert sum(found["training_importances"].values()) == pytest.approx(1)


@pytest.mark.parametrize("option", ["--cover 0.8", "--honest"])
def test_rows_that_are_held_back_judge_a_tree_that_has_no_folds(cli, option):
    noisy("n.csv")
    found = cli.json(f"fit n.csv --no-prune {option}")
    assert f"{option.split()[0]} held back" in found["held_out"]["how"]
    assert found["held_out"]["error"] > found["training_error"] + 0.1


@pytest.mark.parametrize("height", [24, 40])
def test_the_opening_stays_on_a_terminal_and_a_pipe_gets_the_whole_tree(cli, monkeypatch, height):
    noisy("n.csv", rows=400)
    command = "fit n.csv --no-prune"
    piped = cli.out(command)
    assert piped.count("→") == cli.json(command)["leaves"] > height
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setattr("shutil.get_terminal_size", lambda: os.terminal_size((80, height)))
    shown = cli.out(command)
    assert shown.count("\n") < height and "--all shows everything" in shown
    assert shown.split("all rows")[0] == piped.split("all rows")[0]
    assert cli.out(f"{command} --all") == piped


@pytest.mark.parametrize("how", ["--folds 5", "--validate new.csv"])
def test_a_tree_that_ranks_the_rows_far_worse_is_not_nearly_as_good(cli, how):
    x, place = np.divmod(np.arange(1600), 200)
    table = pd.DataFrame({"x": x, "y": place < np.array([4, 4, 104, 104, 4, 4, 4, 190])[x]})
    table.to_csv("t.csv", index=False)
    table[::2].to_csv("new.csv", index=False)
    best, by_error = (cli.json(f"fit t.csv {how} --within-se {se}") for se in (0, 1))
    least = best["held_out"]["auc"] - 0.02
    assert by_error["leaves"] < best["leaves"] and by_error["held_out"]["auc"] < least
    assert best["smaller"] is None


def test_an_alpha_gives_the_smaller_tree_that_within_se_would_pass_over(cli):
    draw = np.random.default_rng(28)
    months, calls, plan = draw.integers(1, 25, 603), draw.poisson(2, 603), draw.choice(3, 603)
    left = draw.random(603) < 0.05 + 0.7 * (calls > 3) + 0.55 * ((months < 9) & (plan == 0))
    table = pd.DataFrame({"months": months, "calls": calls, "plan": plan, "left": left})
    table[:400].to_csv("t.csv", index=False)
    found = cli.json("fit t.csv")
    smaller = found["smaller"]
    assert smaller["auc"] >= found["held_out"]["auc"] - 0.02 and "--alpha" in smaller["option"]
    assert cli.json(f"fit t.csv {smaller['option']}")["leaves"] == smaller["leaves"] > 2
