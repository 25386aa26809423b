"""Files that need care, and the advice that they get, followed on the command line."""

import re
import shlex

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.data.saved import INPUTS


def fit(name):
    return f"fit {shlex.quote(str(INPUTS / name))} --no-prune"


@pytest.mark.parametrize(
    "name, options, summary",
    [
        ("total-row.csv", "--target price", "40 rows"),
        ("tickets.csv", "--target left", "80 rows"),
        ("small.arff", "", "12 rows"),
        ("c45-comment.data", "", "24 rows"),
        ("id-first-no-header.data", "", "20 rows"),
        ("mixed-blanks.data", "--target mpg --task regression", "30 rows"),
        ("units-row.csv", "", "24 rows"),
        ("cover-sheet.xlsx", "", "20 rows"),
    ],
)
def test_a_public_table_gives_a_tree(cli, name, options, summary):
    out = cli.out(f"{fit(name)} {options}")
    assert out.startswith(summary) and "├─" in out


def test_the_advice_on_leading_zeros_gives_a_threshold_that_predicts(cli):
    (advice,) = re.findall(r"give (--numeric \w+)", cli(fit("padded.csv")).err)
    assert "balance <= 396" in cli.out(f"{fit('padded.csv')} {advice} --save t.json")
    assert cli.out("predict t.json -", stdin=b"balance\n00395\n00397\n").split()[1:] == [
        "no",
        "yes",
    ]


@pytest.mark.parametrize(
    "content",
    [
        b"x,y\n01/02/2024,u\n02/02/2024,v\n",
        b"x;y\n1,234;u\n2,345;v\n",
        b"x:y\n1:u\n2:v\n",
        b"x,y\nK\xf6ln,u\nBern,v\n",
    ],
)
def test_the_first_option_that_an_error_advises_gives_a_tree(cli, content):
    error = cli.error("fit - --no-prune", stdin=content)
    (advice, *_) = re.findall(r"--day-first|--\w+ [^\s,]+", error)
    assert "2 leaves" in cli.out(f"fit - --no-prune {advice}", stdin=content)


def test_a_workbook_with_only_a_hidden_table_lists_its_sheets(cli):
    book = openpyxl.Workbook()
    sheet = book.create_sheet("kept")
    sheet.sheet_state = "hidden"
    for row in ["x", "y"], [1, "u"], [2, "v"]:
        sheet.append(row)
    book.save("t.xlsx")
    assert "'Sheet', 'kept' with --sheet" in cli.error("fit t.xlsx")
    assert "2 leaves" in cli.out("fit t.xlsx --no-prune --sheet kept")


def test_a_folder_of_parquet_files_is_fitted_and_predicted(cli):
    pq.write_to_dataset(pa.table({"shop": ["p", "q"], "y": ["u", "v"]}), "sales", ["shop"])
    assert "2 leaves" in cli.out("fit sales --no-prune --save t.json")
    assert cli.out("predict t.json 'sales/*/*.parquet'").split()[1:] == ["u", "v"]
