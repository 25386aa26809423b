import csv
import gzip
import io
import re
import sys
from datetime import UTC, date, datetime, time, timedelta
from unittest.mock import patch

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import funtree as ft
from funtree.core.model import needs
from funtree.data.read import raw_cells, read_for, read_rows
from funtree.data.rows import needs as rows_needs
from tests.processes import printed

pytestmark = pytest.mark.filterwarnings("ignore::funtree.DataWarning")

TABLE = {"size": [1.5, 20.25, 3, 4.5], "town": ["Bern", "Köln", "Bern", "Rom"], "y": list("abab")}
CLEAN = "size,town,y\n1.5,Bern,a\n20.25,Köln,b\n3,Bern,a\n4.5,Rom,b\n"
BODY = CLEAN.split("\n", 1)[1]


def file(content):
    return io.BytesIO(content.encode() if isinstance(content, str) else content)


def read(content, **options):
    return ft.read(file(content), **options)


def column(*cells, **options):
    rows = "".join(f'"{cell}",{"ab"[i % 2]}\n' for i, cell in enumerate(cells))
    return read("x,y\n" + rows, **options).features[0].cells()


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def parquet(table):
    pq.write_table(pa.table(table), saved := io.BytesIO())
    return saved.getvalue()


def rows_of(table):
    return [list(table), *zip(*table.values(), strict=True)]


def same(a, b):
    return list(map(repr, a)) == list(map(repr, b))


FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", "   ").replace("\n", " \n  "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "spaces and decimal commas": CLEAN.replace(",", " ").replace(".", ","),
    "byte order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "mixed endings": CLEAN.replace("\n", "\r\n", 2),
    "no last ending": CLEAN.strip(),
    "title": "My own report\n" + CLEAN,
    "title with a comma": "Report, 2024\n" + CLEAN,
    "title as wide as the table": "Sales, by town, 2024\n\n" + CLEAN,
    "title as wide, with no gap": "Sales, by town, 2024\n" + CLEAN,
    "padded titles": "Report,,\nSource:,census,\n,,\n" + CLEAN,
    "title over semicolons": "Report, 2024\nby me\n\n" + CLEAN.replace(",", ";"),
    "title over spaces": "A table of five words\n" + CLEAN.replace(",", " "),
    "comments": "# made today, by me, for you\n" + CLEAN,
    "Excel's hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,\n  \n,\n"),
    "trailing columns": CLEAN.replace("\n", ",,\n"),
    "trailing columns in the header": "size,town,y,,\n" + BODY,
    "trailing columns in the body": "size,town,y\n" + BODY.replace("\n", ",\n"),
    "leading column": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "padding": CLEAN.replace(",", " ,  "),
    "quotes": '"' + CLEAN.strip().replace(",", '","').replace("\n", '"\n"') + '"\n',
    "padded quotes": '"' + CLEAN.strip().replace(",", '" ,  "').replace("\n", '" \n"') + '"\n',
    "an index": pd.DataFrame(TABLE).to_csv(),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "Parquet": parquet(TABLE),
    "Parquet with an index": pd.DataFrame(TABLE, index=[5, 3, 9, 1]).to_parquet(),
    "Parquet with a named index": pd.DataFrame(TABLE).set_index("size").to_parquet(),
    "workbook": workbook(data=[["Report"], [], *rows_of(TABLE)]),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_as_the_clean_table(form):
    assert read(FORMS[form]) == ft.dataset(TABLE)


def test_quoted_cells_keep_what_is_inside():
    text = 'x,y\r\n"two\r\nlines",a\r\n"say ""hi"" , ok",b\r\n12" pipe,a\r\n#3,b\r\nC:\\new,a\r\n'
    expected = ["two\nlines", 'say "hi" , ok', '12" pipe', "#3", "C:\\new"]
    assert read(text).features[0].cells() == expected


@pytest.mark.parametrize(
    "text, first",
    [
        ("a;y\n1,5;2,5\n3,5;4,25\n", [1.5, 3.5]),
        ("1,5;2,5;u\n3,5;4,25;u\n", [1.5, 3.5]),
        ("a\ty\n1,2,3\tu\n4,5,6\tv\n", ["1,2,3", "4,5,6"]),
        ("tags,y\np;q,u\nr;s,v\n", ["p;q", "r;s"]),
        ("Two words\ntown name,y\nNew York,u\nSan José,v\n", ["New York", "San José"]),
        ('name y\n"Lee, Ann" u\n"Ray, Bob" v\n', ["Lee, Ann", "Ray, Bob"]),
        ('n, name, y\n"1", "Lee, Ann", u\n"2", "Ray, Bob", v\n', [1, 2]),
        ('"town name" y\n"New York" u\nRom v\n', ["New York", "Rom"]),
    ],
)
def test_separators_inside_cells_do_not_mislead(text, first):
    assert read(text).features[0].cells() == first


@pytest.mark.parametrize(
    "text, name, rows",
    [
        ("1,u\n2,u\n3,v\n", "x0", 3),
        ("p,u\nq,u\np,v\n", "x0", 3),
        ("?,u\n2,u\n3,v\n", "x0", 3),
        ("2024-01-01,u\n2024-01-02,u\n", "x0", 2),
        ("r,u\nq,u\np,v\n", "r", 2),
        ("2020,label\n2,u\n3,v\n", "2020", 2),
        ("Report, 2024\nc,d,y\np,q,u\np,q,v\nr,s,v\n", "c", 3),
        ("a,b,y\n\nfoo,,u\n1,2,v\n3,4,v\n", "a", 3),
        ("Sales, by town\n\nc,y\np,u\nq,v\n", "c", 2),
        ("code,y\nA1,p\n007,q\n012,r\n", "code", 3),
        ("Report,,\nname,2019,2020\np,1,2.5\nq,3,4\n", "name", 2),
    ],
)
def test_the_first_row_is_a_header_unless_it_is_like_the_rest(text, name, rows):
    data = read(text)
    assert (data.features[0].name, len(data)) == (name, rows)


@pytest.mark.parametrize(
    "text",
    [
        "Sales;north\nc;y\n1;u\n2;v\n",
        "Sales;2024\nc;y\np;u\nq;v\n",
        "Sales, by town\nc,y\np,u\nq,v\n",
        "Sales;north\nc;y\np;u\nq;v\np;v\nq;u\n",
        "Sales;north\n\nc;y\np;u\nq;v\np;v\nq;u\n",
    ],
)
def test_a_title_that_could_be_the_header_is_not_guessed_at(text):
    with pytest.raises(ft.DataError, match=r"may be 'Sales', .* next row, 'c', 'y'.*header=True"):
        read(text)
    assert read(text, header=True).features[0].name == "Sales"
    assert read(text, target="y").features[0].name == "c"


def test_header_overrides_the_rule():
    assert read("1,u\n2,u\n", header=True).target.name == "u"
    assert len(read("r,u\nq,v\n", header=False)) == 2


def test_a_doubtful_first_row_points_to_header():
    assert "header=False" in read("1,2,u\n3,4,v\n5,6,v\n").notes[0]
    with pytest.raises(ft.DataError, match=r"no column 'u'.*header=True"):
        read("1,u\n2,u\n", target="u")


def test_a_column_without_a_name_takes_no_other_columns():
    assert [c.name for c in read(",x0,,y\n1.5,2,3,u\n").features] == ["(x0)", "x0", "x2"]


def test_a_sparse_first_row_is_no_title():
    assert len(read("5,,\n1,2,u\n3,4,v\n", header=False, target="x0", task="regression")) == 3


def test_a_files_own_name_is_no_pattern(tmp_path, monkeypatch):
    (tmp_path / "a[1]*'.csv").write_bytes(CLEAN.encode())
    (tmp_path / "a1x'.csv").write_text("other,file\n1,2\n")
    assert ft.read(tmp_path / "a[1]*'.csv") == ft.dataset(TABLE)
    with pytest.raises(ft.DataError, match=r"b\.csv: it cannot be opened \(No such file"):
        ft.read(str(tmp_path / "b.csv"))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(file(CLEAN)))
    assert ft.read("-") == ft.dataset(TABLE)


@pytest.mark.parametrize("encoding", ["gb18030", "utf-16", "utf-16-le", "cp1252"])
def test_no_encoding_is_guessed(encoding):
    with pytest.raises(ft.DataError, match=r"encoding=.*gb18030"):
        read(CLEAN.encode(encoding))
    assert read(CLEAN.encode(encoding), encoding=encoding) == ft.dataset(TABLE)


@pytest.mark.parametrize(
    "content, message",
    [
        ("", "no rows"),
        ("\n,,\n", "no rows"),
        ("a,y\n", "no rows"),
        ("a,y\n1,u\n3,4,v\n", "line 3 has 3 cells, but line 1 has 2"),
        ("a,y\n1,2,u\n3,4,v\n", "line 2 has 3 cells, but line 1 has 2"),
        ('Title\n\na,b,y\n1,"2\n2",u\n3,4\n5,6,v\n', "line 6 has 2 cells, but line 3 has 3"),
        ("a,b,y\n" + "1,2,u\n" * 500 + "1,2\n", "line 502 has 2 cells"),
        ('a,y\n1,u\n2,"v\n3,u\n', "line 3 has a quote that does not close"),
        ('a,y\n1,"u\n2,"v\n3,u\n', "line 2 has a quote that does not close"),
        ('a,y\n1,u\n2,"v', "line 3 has a quote that does not close"),
        ('a,y\n"say \\"hi\\"",u\n', "line 2 has a quote that does not close"),
        ("a,y\n" + "1,u,\n" * 300 + "2,v,w\n", "row 301 has 3 cells, but line 1 has 2"),
        ("a,y\n" + "1,u\n" * 700_000 + "2\n", "line 700002 has 1 cell,"),
        ("a,y\n1,u\n" + "x" * 5_000_000 + ",v\n", "a row of over"),
        ("a,b;y\np,q;u\n", "could be separated by any of ',', ';': give separator="),
        ("a:y\n1:u\n", "its only column is 'a:y'.*separator="),
        ("a,y\n0001-01-01 00:00+05:00,u\n", "outside the years 1 to 9999"),
        (
            "a,y\n9999-01-01 00:00,u\n2024-01-01 00:00:00.0000001,u\n",
            "row 1 .* nanosecond",
        ),
        ("a,a,y\n1,2,u\n", "2 columns are named 'a'"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "gzip compression is damaged"),
        (parquet(TABLE)[:-9], "damaged Parquet"),
        (FORMS["workbook"][:-99], "damaged workbook"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_bad_files_get_a_sentence(content, message):
    with pytest.raises(ft.DataError, match=message):
        read(content)


@pytest.mark.parametrize(
    "option",
    [
        {"separator": "ab"},
        {"separator": "，"},
        {"decimal": ";"},
        {"header": 0},
        {"encoding": "klingon"},
    ],
)
def test_bad_options_are_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        read(CLEAN, **option)


@pytest.mark.parametrize(
    "cells, expected",
    [
        (["1", "", "NA", "N/A", "NaN", "null", "?", "-2.5e3"], [1.0, *[None] * 6, -2500.0]),
        (["NA", "None", "US", "?", ""], ["NA", "None", "US", "?", None]),
        (["007", "012", "120"], ["007", "012", "120"]),
        (["0", "0.5", "-0.25", "+1", ".5"], [0.0, 0.5, -0.25, 1.0, 0.5]),
        (["1,234.5", "2,000"], [1234.5, 2000.0]),
        (["1.234,5", "2,000"], [1234.5, 2.0]),
        (["1,234", "0,125"], [1.234, 0.125]),
        (["1,234", "1,234,567"], [1234.0, 1234567.0]),
        (["9007199254740993", "9007199254740992"], [2**53 + 1, 2**53]),
        (["TRUE", "NA", "FALSE"], [True, None, False]),
        (["true", "True"], ["true", "True"]),
        (["2", "3", "4", "5more"] * 9, ["2", "3", "4", "5more"] * 9),
        (["2024-02-29", "NA"], [date(2024, 2, 29), None]),
        (["01/02/2024", "13/02/2024"], [date(2024, 2, 1), date(2024, 2, 13)]),
        (["01/02/24", "1/13/99"], [date(2024, 1, 2), date(1999, 1, 13)]),
        (["5 Jan 2024", "March 1, 2024"], [date(2024, 1, 5), date(2024, 3, 1)]),
        (["2024年1月5日", "2024/3/1"], [date(2024, 1, 5), date(2024, 3, 1)]),
        (["2024-01-01", "2024-01-01T10:30"], [datetime(2024, 1, 1), datetime(2024, 1, 1, 10, 30)]),
        (["2024-01-01 10:00+02:00"], [datetime(2024, 1, 1, 8, tzinfo=UTC)]),
        (["1970-01-01 00:00:00.000000001"], [np.datetime64(1, "ns")]),
        (["09:30", "12:15 am", "1:00:05 PM"], [time(9, 30), time(0, 15), time(13, 0, 5)]),
        (["-1 days +23:00:00", "2 days 00:00:00"], [timedelta(hours=-1), timedelta(2)]),
    ],
)
def test_column_kinds(cells, expected):
    assert same(column(*cells), expected)
    assert same(column(*cells * 64), expected * 64)


@pytest.mark.parametrize(
    "cells, message",
    [
        (["10", "12 kg", "14"], "row 2 of column 'x' holds '12 kg', among numbers.*categorical="),
        (["1", "2"] * 3000 + ["oops"], "row 6001 of column 'x' holds 'oops'"),
        ([*["-"] * 50, *range(20)], "row 1 of column 'x' holds '-'.*missing="),
        ([*range(500), "05"], "row 501 of column 'x' holds '05'"),
        ([f"${n}.50" for n in range(30)], "one of 30 numbers with a unit"),
        ([f"2024-01-01 00:00:00.00000000{n}Z" for n in (1, 2)], "'x' .* within a microsecond"),
        ([f"{y}-01-01 00:00:00.0000001" for y in (2021, 2022, 2023, 9999)], "row 4 .* nanosecond"),
        (["12", "1,234"], "row 2 of column 'x' holds '1,234', which reads two ways.*decimal="),
        (["1.5", "2.5", "3,5"], "row 3 of column 'x' holds '3,5'.*decimal="),
        (["01/01/2024", "01/02/2024"], "row 2 of column 'x' holds '01/02/2024'.*day_first="),
        (["13/01/2024", "14/01/2024", "01/15/2024"], "row 3 of column 'x' .* same order"),
        (["2024-02-27", "2024-02-28", "2024-02-29", "2024-02-30"], "row 4 .* among dates"),
    ],
)
def test_a_doubtful_column_is_an_error(cells, message):
    with pytest.raises(ft.DataError, match=message):
        column(*cells)
    assert len(set(column(*cells, categorical="X"))) == len(set(cells))


def test_the_ways_out():
    assert column("12", "1,234", decimal=".") == [12, 1234]
    assert column("12", "1,234", "1.000", decimal=",") == [12, 1.234, 1000]
    assert column("01/02/2024", day_first=True) == [date(2024, 2, 1)]
    assert column("01/02/2024", day_first=False) == [date(2024, 1, 2)]
    assert column("1", "-", "NA", "-999.0", missing=["-", -999]) == [1, None, None, None]
    assert column("NA", "US", "?", missing="NA") == [None, "US", "?"]
    typed = read(parquet({"n": [1, -9], "t": ["NA", "US"], "y": [0, 1]}), missing=["NA", "-9"])
    assert [feature.cells() for feature in typed.features] == [[1, None], [None, "US"]]


def test_decimal_commas_in_one_column_speak_for_the_file():
    assert read("a;b;y\n1,234;2,5;u\n2,345;3;v\n").features[0].cells() == [1.234, 2.345]
    with pytest.raises(ft.DataError, match=r"'1\.234', which reads two ways"):
        read("a;b;y\n1.234;2,5;u\n2.345;3;v\n")


def test_categorical_keeps_what_a_number_would_respell():
    assert same(column("10", "9", "NA", categorical="x"), [10, 9, None])
    assert column("1.1", "1.10", categorical="x") == ["1.1", "1.10"]
    assert column("1,5", "2", categorical="x") == [1.5, 2]
    assert column("1", "1.0", categorical="x") == ["1", "1.0"]


def test_workbooks():
    typed = {
        "day": [date(2024, 1, 2), None],
        "at": [datetime(2024, 1, 2), datetime(2024, 1, 2, 3, 4, 5)],
        "clock": [time(9, 30), time(10)],
        "took": [timedelta(hours=2), timedelta(hours=30)],
        "flag": [True, False],
        "code": ["007", "012"],
        "y": [0.1, 1e-20],
    }
    book = workbook(First=rows_of(TABLE), Typed=rows_of(typed))
    assert read(book) == ft.dataset(TABLE)
    assert read(book, sheet="typed") == read(book, sheet=2) == ft.dataset(typed)
    with pytest.raises(ft.DataError, match=r"no sheet 'z'; its sheets are .*'First', 'Typed'"):
        read(book, sheet="z")
    with patch.dict(sys.modules, python_calamine=None), pytest.raises(ImportError, match="xlsx"):
        read(book)


WORDS = st.text("ab年 ,;\t|\"'\n#=", min_size=1, max_size=5).map(lambda word: f"w{word}w")
KINDS = [
    st.floats(allow_nan=False),
    st.integers(-(2**62), 2**62),
    st.booleans(),
    st.dates(date(1000, 1, 1)),
    st.datetimes(datetime(1000, 1, 1)),
    st.times(),
    WORDS,
]


@st.composite
def tables(draw):
    rows = draw(st.integers(1, 8))
    drawn = draw(st.lists(st.sampled_from(KINDS), min_size=1, max_size=4))
    table = {
        f"c{i}": [draw(kind), *(draw(st.none() | kind) for _ in range(rows - 1))]
        for i, kind in enumerate(drawn)
    }
    return table | {"y": [draw(st.sampled_from("uv")) for _ in range(rows)]}


@given(tables(), st.sampled_from(",;\t|"), st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
def test_a_table_is_the_same_through_every_file_and_frame(table, separator, quoting):
    csv.writer(text := io.StringIO(), delimiter=separator, quoting=quoting).writerows(
        rows_of(table)
    )
    expected = ft.dataset(table)
    found = [read(text.getvalue()), read(parquet(table))]
    arrow = pa.table(table)
    frames = [arrow, pl.DataFrame(table), arrow.to_pandas(types_mapper=pd.ArrowDtype)]
    found += map(ft.dataset, [*frames, pd.DataFrame(table, dtype=object)])
    assert found == [expected] * len(found)
    assert {ft.cart(data) for data in found} == {ft.cart(expected)}


@given(st.text('ab,"\n', max_size=30))
def test_any_text_is_split_as_pythons_csv_splits_it_or_refused(text):
    text = "p,q\n" + text
    rows = [row for row in csv.reader(io.StringIO(text)) if len(row) == 2 or "".join(row).strip()]
    try:
        found = raw_cells(read_rows(file(text), {"p": ft.Feature("p", None)}, separator=","))
    except ft.DataError as error:
        assert re.search(r"(line|row) \d+ has", str(error))
        assert '"' in text or any(len(row) != 2 for row in rows)
    else:
        assert not any("".join(row[2:]).strip() for row in rows)
        assert [row for row in zip(*found, strict=True) if "".join(row).strip()] == [
            tuple(row[:2]) for row in rows[1:] if "".join(row).strip()
        ]


def test_examples_load_no_heavy_library():
    script = (
        "import sys, funtree as ft\n"
        "print([len(ft.example(n)) for n in ('loan15', 'loan16', 'lenses', 'points', 'steps')])\n"
        "print({'numba', 'pandas', 'polars', 'clevercsv'} & set(sys.modules))"
    )
    assert printed(script) == "[15, 16, 24, 10, 10]\nset()\n"


def predicted(tree, content, **options):
    return ft.predict(tree, read_rows(file(content), needs(tree), **options)).tolist()


CODES = ft.id3(ft.dataset({"code": ["007", "7", "A 1", "A 1"], "y": ["p", "q", "r", "r"]}))
SIZES = ft.cart(ft.dataset({"size": [1, 2, 3, 9], "y": list("aaab")}))


def test_rows_are_read_as_the_tree_knows_them():
    assert predicted(CODES, "note,code\n12 kg,7\n1,007\n2,8\n") == ["q", "p", "r"]
    assert predicted(CODES, "code\nA 1\n7\n") == ["r", "q"]
    assert predicted(CODES, parquet({"code": ["7"]})) == ["q"]
    assert predicted(SIZES, "size\n009\n2,5\n") == ["b", "a"]
    assert predicted(SIZES, "size,other\n") == []


def test_rows_line_up_and_keep_their_text():
    assert predicted(SIZES, "size\n9\n\nNA\n9\n") == ["b", "a", "a", "b"]
    rows = read_rows(file("id,size,id\n 01,9.0,x\n,,\n\n2,NA,y\n"), needs(SIZES))
    assert rows.names == ("id", "size", "id")
    assert raw_cells(rows) == [[" 01", "", "2"], ["9.0", "", "NA"], ["x", "", "y"]]
    assert ft.predict(SIZES, rows).tolist() == ["b", "a", "a"]
    assert raw_cells(read_rows(file(parquet({"size": [1.0, None]})), needs(SIZES))) == [["1", ""]]


def unnamed_lenses():
    data = ft.example("lenses")
    columns = {f"x{i}": column.cells() for i, column in enumerate([*data.features, data.target])}
    return ft.id3(ft.dataset(columns))


def test_a_headerless_file_suits_a_tree_on_unnamed_columns():
    tree = unnamed_lenses()
    assert predicted(tree, "young myope no normal\n") == ["soft"]
    assert predicted(tree, "x0,x1,x2,x3\nyoung,myope,no,normal\n") == ["soft"]
    with pytest.raises(ft.DataError, match="no column 'x3'"):
        predicted(tree, "age,eye,bent,tears\nyoung,myope,no,normal\n")


def test_rows_that_cannot_match_are_refused():
    with pytest.raises(ft.DataError, match="row 2 of column 'size' holds 'big'"):
        predicted(SIZES, "size,n\n1,1\nbig,2\n")
    with pytest.raises(ft.DataError, match=r"column 'x3' holds '1.5' ?,? and other numbers only"):
        predicted(unnamed_lenses(), "x0,x1,x2,x3\nyoung,myope,no,1.5\n")


def test_held_out_files_take_the_trees_kinds():
    tree = ft.id3(ft.dataset({"code": ["007", "7", "A"], "y": ["1", "1.0", "x"]}))
    data = read_for(file("junk,code,Y,w\n12 kg,7,1.0,2\n1,007,1,1\n2,7,1,1\n"), tree, weight="w")
    assert [c.cells() for c in (*data.features, data.target)] == [
        ["7", "007", "7"],
        ["1.0", "1", "1"],
    ]
    assert ft.score(tree, data) == 0.75
    steps = ft.cart(ft.example("steps"))
    assert read_for(file("x,y\n1,4\n2,5\n3,6\n"), steps).task == "regression"
    with pytest.raises(ft.DataError, match="'x' is a feature of the tree"):
        read_for(file("y,x\n1,4\n"), steps)


def test_a_file_is_read_for_a_tree_as_it_was_written():
    codes = ["1.1", "1.10", "1", "1.0", "NA", "1e3", "big"]
    tree = ft.id3(ft.dataset({"code": codes, "y": [*"pqrstuv"]}))
    text = "code,y\n1.10,q\n1.0,s\nNA,t\n1e3,u\n1,p\n"
    data = read_for(file(text), tree)
    assert ft.predict(tree, data).tolist() == list("qstur")
    assert ft.score(tree, data) == 0.8
    with pytest.raises(ft.DataError, match=r"could be the category '1' or '1\.0'"):
        ft.predict(tree, read(text))


def test_labels_from_a_file_are_scored_as_they_were_written():
    tree = ft.id3(ft.dataset({"c": [*"pqr"], "y": ["1", "1.0", "x"]}))
    assert ft.score(tree, read_for(file("c,y\np,1\nq,1.0\nq,1\np,1\n"), tree)) == 0.75


def test_codes_that_were_saved_as_numbers_still_match():
    tree = ft.id3(ft.dataset({"code": ["007", "012", "120", "A", "A"], "y": [*"pqrss"]}))
    for text in "code,n\n7,1\n12.0,1\n120,1\n", "code,n\n007,1\n012,1\n120,1\n":
        assert predicted(tree, text) == ft.predict(tree, read(text)).tolist() == list("pqr")
    assert predicted(tree, "code,n\n7,1\n012,1\n") == ["s", "q"]


def test_held_out_codes_may_have_a_word_among_them():
    data = ft.dataset({"zip": [10115, 20095], "y": ["a", "b"]}, categorical="zip")
    model = ft.model(ft.cart(data), data=data)
    held_out = ft.read_for(file("zip,y\n20095,b\nUNKNOWN,a\n10115,a\n"), model)
    assert held_out.column("zip").levels == (10115, 20095, "UNKNOWN")


def test_rows_are_read_for_a_tree_a_model_or_what_either_needs():
    data = ft.dataset({"code": ["007", "A1"], "y": ["a", "b"]})
    tree = ft.cart(data)
    for subject in tree, ft.model(tree, data=data):
        for wanted in subject, ft.needs(subject):
            rows = ft.read_rows(file("code,note\nA1,\n007,new\n"), wanted)
            assert ft.predict(subject, rows).tolist() == ["b", "a"]


def test_the_readers_for_a_tree_are_also_at_their_module_paths():
    assert (read_for, read_rows, rows_needs) == (ft.read_for, ft.read_rows, ft.needs)
