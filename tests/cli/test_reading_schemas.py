"""What a saved tree remembers of its table."""

import pytest

from tests.cli.files import write

PLANS = "plan,left\n" + "monthly,yes\nyearly,no\nyearly,no\n" * 4


def predictions(result):
    assert result.status == 0, result.err
    return " ".join(result.out.split()[1:])


@pytest.fixture
def plans(cli):
    write("plans.csv", PLANS)
    cli.out("fit plans.csv --save plans.json")


@pytest.mark.parametrize(
    "new", ["5.5,10.2\n1.5,10.1\n", "a,5.5,10.2\nb,1.5,10.1\n", "x2,x1\n9,5\n9,1"]
)
def test_columns_without_names_keep_their_places_with_or_without_the_label(cli, new):
    write("first.data", "b,5.1,10.3\na,1.4,10.3\n" * 6)
    cli.out("fit first.data --target x0 --save t.json")
    write("new.data", new)
    assert predictions(cli("predict t.json new.data")) == "b a"
    write("wide.data", "1,5.5,10.2,7\n2,1.5,10.1,7\n")
    assert "4 columns and no names" in cli.error("predict t.json wide.data")


def test_a_file_without_its_header_is_read_in_the_saved_order(cli):
    write("t.csv", "y,colour,x\n" + "a,red,1\nb,red,9\n" * 6)
    cli.out("fit t.csv --target y --save t.json")
    write("new.csv", "red,9\nred,1\n")
    assert predictions(cli("predict t.json new.csv")) == "b a"
    write("other.csv", "hue,width\nred,1\n")
    assert "no column 'x'" in cli.error("predict t.json other.csv")


def test_a_saved_tree_is_scored_against_its_own_target(cli):
    write("t.csv", "y,x,other\n" + "a,1,b\nb,9,a\n" * 6)
    cli.out("fit t.csv --target y --ignore other --save t.json")
    assert cli.json("path t.json --validate t.csv")[0]["error"] == 0
    assert cli.json("path t.json --validate t.csv --target other")[0]["error"] == 1
    write("renamed.csv", "x,truth\n1,a\n9,b\n")
    assert "name the labels with --target" in cli.error("path t.json --validate renamed.csv")
    assert cli.json("path t.json --validate renamed.csv --target truth")[0]["error"] == 0


def test_a_word_among_codes_is_an_unseen_category(cli):
    write("t.csv", "zip,y\n" + "10115,a\n80331,b\n80331,b\n" * 6)
    cli.out("fit t.csv --categorical zip --save t.json")
    write("new.csv", "zip,y\n" + "10115,a\n" * 70 + "UNKNOWN,b\n")
    result = cli("predict t.json new.csv")
    assert predictions(result) == "a " * 70 + "b"
    assert "UNKNOWN: 1 of 71 rows took a default branch" in result.err
    assert cli.json("path t.json --validate new.csv")[0]["error"] == 0


def test_held_out_labels_that_the_tree_never_saw(cli, plans):
    write("dots.csv", "plan,left\nmonthly,yes.\nyearly,no.\n")
    error = cli.error("fit plans.csv --validate dots.csv")
    assert "'no.', 'yes.'" in error and "'no', 'yes'" in error
    write("few.csv", "plan,left\nmonthly,YES\nyearly,no\nyearly,no\nyearly,maybe\n")
    result = cli("fit plans.csv --validate few.csv")
    assert "0.25 ± " in result.out
    (note,) = result.err.splitlines()
    assert "note: the target 'left' holds 'maybe' in 1 of 4 rows" in note


def test_names_and_categories_match_in_any_case(cli, plans):
    write("new.csv", "PLAN\nMonthly\nYEARLY\n")
    assert cli("predict plans.json new.csv --keep plan") == (
        0,
        "PLAN,prediction\nMonthly,yes\nYEARLY,no\n",
        "",
    )


@pytest.mark.parametrize("option", ["", "--proba"])
@pytest.mark.parametrize("cell, said", [("", "is missing in 3 rows"), ("weekly", "new category")])
def test_a_blank_or_new_column_gets_one_note(cli, plans, cell, said, option):
    write("new.csv", "n,plan\n" + f"1,{cell}\n" * 3)
    (note,) = cli(f"predict plans.json new.csv {option}").err.splitlines()
    assert note.startswith("funtree: note: column 'plan'") and said in note
    assert note.endswith("3 of 3 rows took a default branch")
