"""What a command writes is the user's own text, or says how it differs, and drives no terminal."""

import csv
import json
import re
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

pytestmark = pytest.mark.usefixtures("folder")

SIGNS = Path(__file__).parents[1] / "inputs" / "signs.csv"
HOSTILE = "\x1b[2J\x9b\u202e\x07"


@pytest.fixture
def signs(cli):
    cli.out(f"fit {SIGNS} --no-prune --save tree.json")
    Path("new.csv").write_text("=id,marker\n-A1,0\n007,1\n 中 ,99\n", encoding="utf-8")


@pytest.mark.usefixtures("signs")
def test_a_note_counts_the_cells_that_were_made_safe(cli):
    status, out, err = cli("predict tree.json new.csv --keep =id")
    assert (status, out.splitlines()[:2]) == (0, ["'=id,prediction", "'-A1,'-ve"])
    assert re.search(r"note: .* 5 cells .*--output FILE.parquet", err)
    assert "apostrophe" not in cli("predict tree.json new.csv --json").err


def test_plain_cells_get_no_note_and_a_file_gets_what_is_printed(cli):
    cli.out("fit lenses.txt --save tree.json")
    printed = cli("predict tree.json lenses.txt --keep-all")
    assert cli("predict tree.json lenses.txt --keep-all -o out.csv") == (0, "", printed.err)
    assert (Path("out.csv").read_text(), printed.err) == (printed.out, "")
    cli.out("predict tree.json lenses.txt -o out.json")
    assert json.loads(Path("out.json").read_text()) == cli.json("predict tree.json lenses.txt")
    assert "must end in" in cli.error("predict tree.json lenses.txt -o out.xlsx")
    assert "overwrite an input" in cli.error("predict tree.json lenses.txt -o lenses.txt")


@pytest.mark.usefixtures("signs")
def test_parquet_keeps_every_text(cli):
    cli.out("predict tree.json new.csv --keep =id --proba --leaf -o out.parquet")
    assert pq.read_table("out.parquet").to_pydict() == {
        "=id": ["-A1", "007", " 中 "],
        "prediction": ["-ve", "-ve", "+ve"],
        "p_+ve": [0, 0, 1],
        "p_-ve": [1, 1, 0],
        "leaf": [0, 0, 1],
    }


@pytest.mark.usefixtures("signs")
def test_parquet_in_many_batches_keeps_its_types(cli, monkeypatch):
    monkeypatch.setattr("funtree.large.predicting.BATCH", 512)
    ids = pa.array([None] * 100 + [2**62 + 1] * 100)
    pq.write_table(pa.table({"id": ids, "marker": [0] * 200}), "new.parquet", row_group_size=50)
    cli.out("predict tree.json new.parquet --keep id -o out.parquet")
    assert pq.read_table("out.parquet") == pa.table({"id": ids, "prediction": ["-ve"] * 200})
    assert " 200 cells " in cli("predict tree.json new.parquet").err


@pytest.mark.usefixtures("signs")
def test_an_error_leaves_the_old_file(cli):
    Path("out.parquet").write_text("old")
    Path("new.csv").write_text("marker\n1\nword\n")
    assert "word" in cli.error("predict tree.json new.csv -o out.parquet")
    assert Path("out.parquet").read_text() == "old"


@pytest.fixture
def hostile(cli):
    rows = [[f"x{HOSTILE}", f"c{HOSTILE}", f"y{HOSTILE}"]]
    rows += [[i % 4, f"{i % 3}{HOSTILE}", f"{i % 4 > 1 and i % 3 > 0}{HOSTILE}"] for i in range(36)]
    with open("t.csv", "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    cli.out("fit t.csv --no-prune --save tree.json")
    cli.out("fit t.csv --max-depth 0 --save root.json")


@pytest.mark.usefixtures("hostile")
def test_no_command_sends_a_control_character_to_a_terminal(cli):
    forms = ("text", "rules", "dot", "svg", "sql", "sql --readable --dialect duckdb", "python")
    lines = [
        *(f"export tree.json --to {form}" for form in forms),
        *(f"predict tree.json t.csv {more}" for more in ("--keep-all --proba --rule", "--json")),
        *("fit t.csv --no-prune", "fit t.csv --no-prune --json", "fit t.csv --target none"),
        *("gains t.csv", "score tree.json t.csv --segments", "diff tree.json root.json"),
    ]
    for line in lines:
        _, out, err = cli(line, screen=True)
        assert not re.search("[\x1b\x9b\u202e\x07]", out + err), line
    assert r"False\x1b[2J\x9b\u202e\x07" in cli.out("predict tree.json t.csv", screen=True)


@pytest.mark.usefixtures("hostile")
def test_a_pipe_and_json_keep_the_exact_text_and_a_report_escapes_it(cli):
    assert f"False{HOSTILE}\n" in cli.out("predict tree.json t.csv")
    assert cli.json("predict tree.json t.csv", screen=True)[0] == {"prediction": f"False{HOSTILE}"}
    for line in "fit t.csv --no-prune", "gains t.csv", "score tree.json t.csv --segments":
        assert not re.search("[\x1b\x9b\u202e\x07]", cli.out(line)), line
