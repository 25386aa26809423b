"""What `fit` says. Where pruning leaves only the root, its remedy is tried as a user would."""

import random
import re
from pathlib import Path

import pytest

from tests.cli.files import write


def table(header, row, count, seed=0):
    draw = random.Random(seed)
    write("t.csv", "\n".join([header, *(",".join(map(str, row(draw))) for _ in range(count))]))


def followed(cli, options, cause):
    """The options that are advised, once they are seen to give a tree."""
    out = cli.out(f"fit t.csv {options}")
    said, advised = re.search(r"Pruning left no split\. (.*)\nGive (.*?)(?:,| to )", out).groups()
    assert cause in said
    assert cli.json(f"fit t.csv {options} {advised}")["leaves"] > 1
    return advised


def test_a_tiny_table_shows_its_grown_tree(cli):
    write("t.csv", "a,b,y\n0,0,0\n0,1,1\n1,0,1\n1,1,0\n")
    assert followed(cli, "", "4 rows are too few") == "--no-prune"
    assert "b > 0.5 → 0" in cli.out("fit t.csv").split("As it was grown")[1]
    assert "Pruning left" not in cli.out("fit loan15.csv")


@pytest.mark.parametrize(
    "options, cause",
    [("--alpha 100", "as much as a leaf costs"), ("--within-se 50", "less than the margin")],
)
def test_an_option_that_asks_too_much(cli, options, cause):
    table("x,y", lambda draw: (x := draw.randrange(2), "ab"[x ^ (draw.random() < 0.1)]), 60)
    followed(cli, options, cause)


def test_a_rare_class(cli):
    def row(draw):
        return (x := draw.randrange(2)), "yes" if draw.random() < 0.02 + 0.3 * x else "no"

    table("x,y", row, 200)
    assert "--no-prune" not in followed(cli, "", "The class no is 8")


def test_a_column_of_many_categories(cli):
    def row(draw):
        shop, x = draw.randrange(30), draw.randrange(2)
        return f"s{shop}", "pq"[x], "ab"[x ^ (draw.random() < 0.37)]

    table("the shop,x,y", row, 200, seed=2)
    assert followed(cli, "--learner id3 --folds 3", "30 categories") == "--ignore 'the shop'"


def test_noise_gets_no_remedy(cli):
    table("x,y", lambda draw: (draw.randrange(4), draw.choice("ab")), 80, seed=2)
    out = cli.out("fit t.csv --folds 3")
    assert "No column predicts y" in out and "Give" not in out


@pytest.mark.parametrize(("groups", "folds"), [(3, 3), (30, 10)])
def test_the_folds_that_a_column_made_are_counted(cli, groups, folds):
    rows = (f"g{i % groups},{i},{'ab'[i > 40]}" for i in range(90))
    Path("t.csv").write_text("\n".join(["site,x,y", *rows]))
    assert f"by {folds}-fold cross-validation on site" in cli.out("fit t.csv --folds site --keep x")
