"""Rows that are read in batches get the answers that they would get all at once."""

import gzip
import io
import sys

import numpy as np
import pyarrow.parquet as pq
import pytest
from toolz import concat

import funtree as ft
from funtree.data import formats
from funtree.data.opening import unpacked_blocks
from funtree.data.read import raw_cells, read_rows
from funtree.large import predicting
from tests.large.folders import mixed, written

MODEL = ft.model(
    ft.branch(ft.AtMost("real", 0), ft.leaf("low"), ft.leaf("high")),
    data=ft.dataset({"real": [-1, 1], "y": ["low", "high"]}),
)
REALS = np.random.default_rng(0).normal(size=400).round(3).tolist()
TEXTS = {
    "plain": "id,real\n" + "".join(f"{i},{x}\n" for i, x in enumerate(REALS)),
    "quoted": "note,real\r\n" + "".join(f'"a\r\n""b"",\n{x}",{x}\r\n' for x in REALS),
    "inches": 'note,real\n5" pipe,1\n' + "".join(f'"a\nb",{x}\n' for x in REALS),
    "titled": "Readings\n\nid;real\n" + "\n".join(f"7;{x}".replace(".", ",") for x in REALS),
    "blanks": "real\n" + "".join(f"{x}\n" if x < 0.3 else "\n" for x in REALS) + "1\n",
}


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(predicting, "BATCH", 700)


def answer(rows):
    return {"predicted": ft.predict(MODEL, rows).tolist(), "first": raw_cells(rows)[0]}


def streamed(path, **options):
    batches = list(predicting.answered(str(path), MODEL.needs, options, answer))
    return len(batches), {name: list(concat(b[name] for b in batches)) for name in batches[0]}


@pytest.mark.filterwarnings("ignore::funtree.DataWarning")
@pytest.mark.parametrize("name", TEXTS)
@pytest.mark.parametrize("pack", [bytes, lambda data: gzip.compress(data, 0)])
def test_text_files_and_standard_input(tmp_path, monkeypatch, name, pack):
    (file := tmp_path / "rows.csv").write_bytes(pack(TEXTS[name].encode()))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(file.read_bytes())))
    for path in file, "-":
        batches, found = streamed(path)
        assert batches > 1
        assert found == answer(read_rows(file, MODEL.needs))


def test_text_that_cannot_be_cut_at_a_byte_comes_whole(tmp_path):
    (file := tmp_path / "rows.csv").write_text(TEXTS["plain"], "utf-16")
    whole = answer(read_rows(file, MODEL.needs, encoding="utf-16"))
    assert streamed(file, encoding="utf-16") == (1, whole)


@pytest.mark.filterwarnings("ignore::funtree.DataWarning")
def test_parquet_is_streamed(tmp_path):
    folder = written(tmp_path, mixed(200), [0, 90])
    for path in folder, folder / "part-2.parquet":
        batches, found = streamed(path)
        assert batches > 5
        assert found == answer(read_rows(path, MODEL.needs))
    assert streamed(folder / "part-0.parquet") == (1, {"predicted": [], "first": []})
    pq.write_table(pq.read_table(folder).drop_columns("real"), tmp_path / "other.pq")
    with pytest.raises(ft.DataError, match=r"other\.pq: .*no column 'real'"):
        streamed(tmp_path / "other.pq")


@pytest.mark.parametrize("name", ["plain", "quoted"])
@pytest.mark.parametrize("surprise", ["1,2,3", "1,row 399", '"1,2'])
def test_a_late_error_is_that_of_the_whole_file(tmp_path, name, surprise):
    (file := tmp_path / "rows.csv").write_bytes(f"{TEXTS[name]}{surprise}\n7,7\n".encode())
    with pytest.raises(ft.DataError) as whole:
        answer(read_rows(file, MODEL.needs))
    with pytest.raises(ft.DataError) as batched:
        streamed(file)
    found, expected = (str(each.value).replace(f"{file}: ", "") for each in (batched, whole))
    assert found == expected


def test_a_quote_that_never_closes_does_not_fill_the_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(formats, "_LONGEST_ROW", 100)
    (file := tmp_path / "rows.csv").write_text('id,real\n"1,2\n' + "1,2\n" * 2000)
    assert max(map(len, formats._stretches(unpacked_blocks(str(file), 700)))) < 1500
