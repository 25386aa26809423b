"""Public tables, with the rows, marks and codes that their makers left in them."""

import bz2
import gzip
import io
import lzma
import zipfile

import pytest

import funtree as ft
from funtree.core.model import needs
from funtree.data.read import read_rows
from tests.data.saved import INPUTS, cells, read, said

HEADER = "town,area,price\n"
BODY = "".join(f"{'pq'[i % 2]},{10 + i},{100.5 * i}\n" for i in range(1, 9))


def test_a_totals_row_is_left_out_with_a_note():
    data = read(INPUTS / "total-row.csv", target="price")
    assert len(data) == 40
    assert "'Total', '4279', '4289761' holds totals" in said(data)


@pytest.mark.parametrize(
    "text",
    [
        BODY + "Grand total,,3618\n",
        BODY + "合计,116,3618\n",
        BODY + "All towns,116,3618\n",
        BODY + ",116,3618\n",
        BODY + "Sum,116,3618\nAverage,14.5,452.25\n",
        "TOTAL,116,3618\n" + BODY,
        ",m2,EUR\n" + BODY,
        "name,m2,EUR\n" + BODY,
    ],
)
def test_rows_of_totals_and_units_are_no_data(text):
    data = read(HEADER + text, target="price")
    assert data == read(HEADER + BODY)
    assert "so it is left out" in said(data)


@pytest.mark.parametrize("last", ["p,116,3618", "r,116,7", "Total Recall,3,4"])
def test_a_row_that_may_be_data_is_kept(last):
    assert len(read(HEADER + BODY + last)) == 9


def test_a_stray_in_the_first_row_is_no_unit():
    with pytest.raises(ft.DataError, match="row 1 of column 'area' holds 'big'"):
        read(HEADER + "p,big,5\n" + BODY)


def test_rows_to_predict_keep_their_totals():
    tree = ft.cart(read(HEADER + BODY))
    assert len(read_rows(io.BytesIO(f"{HEADER}{BODY}Total,116,3618".encode()), needs(tree))) == 9


def test_leading_zeros_get_a_note_whose_advice_makes_numbers():
    assert "numeric='balance'" in said(read(INPUTS / "padded.csv"))
    assert "numeric" not in said(read(INPUTS / "padded.csv", categorical="balance"))
    data = read(INPUTS / "padded.csv", numeric="balance")
    assert (cells(data)["balance"][:2], data.notes) == ([426, 461], ())
    assert ft.cart(data).test == ft.AtMost("balance", 396)


def test_serial_numbers_with_letters_are_codes():
    assert ft.cart(read(INPUTS / "tickets.csv", ignore="ticket")).test.feature == "plan"
    assert len(read(INPUTS / "tickets.csv")) > 20
    tickets = [*map(str, range(100, 130)), "PC 17599", "A/5 21171", "STON/O2. 31", "LINE"] * 3
    assert cells(read("ticket,y\n" + "".join(f"{t},u\n" for t in tickets)))["ticket"] == tickets


@pytest.mark.parametrize(
    "name, rows, first",
    [
        ("c45-comment.data", 24, {"x0": 20, "x1": "f", "x4": "well"}),
        ("id-first-no-header.data", 20, {"x1": 0.31, "x3": "im"}),
        ("mixed-blanks.data", 30, {"mpg": 14, "weight": 2058, "name": "model 0 wagon"}),
        ("units-row.csv", 24, {"mass": 40, "left": "yes"}),
    ],
)
def test_the_header_of_a_public_table_is_found(name, rows, first):
    data = read(INPUTS / name)
    assert len(data) == rows
    assert {column: cells(data)[column][0] for column in first} == first


@pytest.mark.parametrize(
    "header, note",
    [("kind,2019,2020,2021", "header=False"), ("kind,400.5,401,401.5", "header=False")],
)
def test_a_series_of_numbers_may_be_names(header, note):
    data = read(f"{header}\np,1.5,2.5,3.5\nq,4.5,5.5,6.5\np,7.5,8.5,9.5\n")
    assert data.features[0].name == "kind"
    assert note in said(data)


def test_a_first_row_read_as_data_gets_advice_that_works():
    text = "kind,7,2,9\np,1.5,2.5,3.5\nq,4.5,5.5,6.5\n"
    assert (len(read(text)), "header=True" in said(read(text))) == (3, True)
    assert read(text, header=True) == read(text, target="9")


@pytest.mark.parametrize(
    "text",
    [
        '"a" "y"\n"Mazda RX4" 1.5 "u"\n"Fiat" 2 "v"\n',
        "a\ty\n1\t1.5\tu\n2\t2\tv\n",
        '"","a","y"\n"1",1.5,"u"\n"2",2,"v"\n',
        "Unnamed: 0,a,y\n0,1.5,u\n1,2,v\n",
        "a\ty\n1.5\t\tu\n2\tv\n",
    ],
)
def test_row_names_and_aligning_tabs_are_no_columns(text):
    assert cells(read(text)) == {"a": [1.5, 2], "y": ["u", "v"]}


def zipped(data):
    with zipfile.ZipFile(saved := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("table.csv", data)
    return saved.getvalue()


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress, zipped])
def test_a_compressed_file_is_read_up_to_a_limit(pack, monkeypatch):
    monkeypatch.setattr("funtree.data.opening._UNPACKED", 1 << 20)
    assert read(pack((HEADER + BODY).encode())) == read(HEADER + BODY)
    with pytest.raises(ft.DataError, match="unpacks to over 1 MiB and over 100 times its size"):
        read(pack(b"1,u\n" * 300_000))


def test_totals_are_found_above_a_footnote():
    rows = "".join(f"{'pq'[n % 2]},{n}.5\n" for n in range(8))
    text = f"town,price\n{rows}Total,32\nSource: the census,\n".encode()
    assert cells(read(text, drop_unlabelled=True))["price"] == [n + 0.5 for n in range(8)]
