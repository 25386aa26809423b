"""What the text of a file means: its missing cells, dates, totals, headers and style."""

import io
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import openpyxl
import pyarrow.parquet as pq
import pytest

import funtree as ft
from tests.large.folders import both, written

INPUTS = Path(__file__).parents[1] / "inputs"

pytestmark = pytest.mark.filterwarnings("ignore::funtree.DataWarning")


def file(text):
    return io.BytesIO(text.encode())


def column(*cells, **options):
    """The cells as `read` understands them."""
    data = ft.read(file("x;y\n" + "".join(f"{c};u\n" for c in cells)), separator=";", **options)
    return data.column("x").cells()


def model_of(source, **options):
    """The file's Model, once it has been saved and loaded."""
    data = ft.read(source, **options)
    with TemporaryDirectory() as folder:
        ft.save(ft.model(ft.cart(data), data=data), path=Path(folder, "tree.json"))
        return ft.load(Path(folder, "tree.json"))


def predicted(model, text, **options):
    return ft.predict(model, ft.read_rows(file(text), model, **options)).tolist()


def test_a_bare_na_among_quoted_text_is_missing():
    with pytest.raises(ft.DataError, match="no target 'left'"):
        ft.read(INPUTS / "r-na.csv")
    data = ft.read(INPUTS / "r-na.csv", drop_unlabelled=True)
    assert (data.target.levels, data.column("plan").levels) == (("no", "yes"), ("free", "team"))


@pytest.mark.parametrize(
    "text",
    [
        '"x","n","y"\n"NA",1e+05,"u"\nNA,NA,"u"\n"US",-Inf,"v"\n',
        '"";"x";"n";"y"\n"1";"NA";1,5;TRUE\n"2";NA;2;TRUE\n"3";"US";3;FALSE\n',
        '"x" "n" "y"\n"1" "NA" 1 "u"\n"2" NA 2 "u"\n"3" "US" 3 "v"\n',
        'x,n,y\n"NA",2024-01-01 10:00:00,"是"\nNULL,NULL,"是"\n"US",NULL,"否"\n',
        '"NA",1,"u"\n\\N,2,"u"\n"US",3,"v"\n',
    ],
    ids=["write.csv", "write.csv2", "write.table", "database", "dump"],
)
def test_a_quoted_na_is_text_beside_a_bare_one(text):
    assert ft.read(file(text)).features[0].cells() == ["NA", None, "US"]


def test_a_bare_na_is_missing_in_a_first_row_and_in_rows_to_predict():
    assert ft.read(file('1,NA,"u"\n2,"a","u"\n3,"b","v"\n')).features[1].levels == ("a", "b")
    known = ft.branch(ft.IsKnown("x"), ft.leaf("known"), ft.leaf("missing"))
    assert predicted(known, '"x"\n"NA"\nNA\n"a"\n') == ["known", "missing", "known"]
    assert predicted(known, '"x"\n"a, b"\nNA\nUS\n') == ["known"] * 3


FLATS = "grade;size;price\n" + "Poor;40;1.000,5\nGood;60;2.000\n" * 4


def test_a_grade_called_average_is_no_row_of_totals():
    data = ft.read(INPUTS / "grade-average.csv")
    assert (len(data), data.notes) == (30, ())
    for row in "Average;50;870", "Total;41;870", "平均;41;1.500,25":
        assert len(ft.read(file(FLATS + row))) == 9
        assert len(ft.read(file(FLATS.replace("\n", f"\n{row}\n", 1)))) == 9


@pytest.mark.parametrize(
    "rows",
    [
        "Average;50;1.500",
        "Total;400;30,005",  # the price of a square metre
        "合计;;12.003",  # of terms that were rounded afterwards
        "Average;50;1.500,3\nTotal;400;12.002",
    ],
)
def test_a_row_whose_numbers_are_totals_is_left_out(rows):
    assert ft.read(file(FLATS + rows)) == ft.read(file(FLATS))


def test_a_named_target_does_not_make_a_second_header_a_row(cli):
    path = INPUTS / "two-headers.csv"
    assert cli.error(f"fit {path} --target Q3") == cli.error(f"fit {path}")
    assert len(ft.read(path, target="Q3", header=True)) == 41
    header, _, *answers = path.read_text().splitlines(keepends=True)
    model = model_of(file(header + "".join(answers)))
    for reader in ft.read_for, ft.read_rows:
        with pytest.raises(ft.DataError, match="the header may be"):
            reader(path, model)


@pytest.mark.parametrize("target", [None, "Q3"])
def test_three_headers_are_refused_too(target):
    text = "Q1,Q2,Q3\n吸烟吗,住在哪,买吗\nQID1,QID2,QID3\n" + "是,城,买\n否,村,不买\n" * 15
    with pytest.raises(ft.DataError, match="the header may be"):
        ft.read(file(text), target=target)


def test_a_first_row_of_known_categories_is_data():
    model = model_of(file("a,b,y\n" + "p,r,u\nq,s,v\n" * 2))
    assert predicted(model, "a,b\np,r\n" + "q,s\n" * 30) == ["u"] + ["v"] * 30


def test_a_late_row_settles_how_a_long_file_is_read(cli, folder):
    ft.save(model_of(INPUTS / "amounts.csv").tree, path="tree.json")
    rows = f"1.500;{'w' * 900}\n" * 10_000 + "2,5;w\n" * 10  # more than one batch
    (folder / "long.csv").write_text("amount;note\n" + rows)
    assert cli.out("predict tree.json long.csv").split()[1:] == ["big"] * 10_000 + ["small"] * 10


@pytest.mark.parametrize(
    ("cells", "usual", "last"),
    [
        ([2.5, 1500.5], "1.500", "2,5"),
        ([date(2024, 1, 2), date(2024, 2, 1)], "01/02/2024", "13/01/2024"),
    ],
)
def test_a_late_part_settles_how_a_folder_is_read(tmp_path, cells, usual, last):
    tree = ft.cart(ft.dataset({"x": cells, "y": ["low", "high"]}))
    source = written(tmp_path / "in", {"x": [usual] * 20 + [last]}, [20])
    ft.predict_into(tree, source=source, folder=tmp_path / "out")
    assert pq.read_table(tmp_path / "out")["prediction"].to_pylist() == ["high"] * 20 + ["low"]


@pytest.mark.parametrize(
    ("cells", "usual", "last"),
    [
        ([2.5, 1500.5], "1.500", "2,5"),
        ([date(2024, 1, 2), date(2024, 2, 1)], "01/02/2024", "13/01/2024"),
    ],
)
def test_a_late_block_settles_how_a_scan_is_scored(tmp_path, cells, usual, last):
    tree = ft.cart(ft.dataset({"x": cells, "y": ["low", "high"]}))
    table = {"x": [usual] * 40 + [last], "y": ["high"] * 40 + ["low"]}
    loaded, scanned = both(written(tmp_path, table, [40]))
    assert [ft.score(tree, data=d) for d in (loaded, scanned, loaded.take([0]))] == [1, 1, 1]


THOUSANDS = ["5.043", "1.200", "12.750", "3.999", "2.001"]


@pytest.mark.parametrize(("cells", "separator"), [(THOUSANDS, ";"), (["5.043", "950"], "\t")])
def test_points_that_may_part_thousands_are_asked_about(cli, folder, monkeypatch, cells, separator):
    text = f"pay{separator}y\n" + "".join(f"{cell}{separator}low\n" * 50 for cell in cells)
    with pytest.raises(ft.DataError, match=r"row 1 .* reads two ways"):
        ft.read(file(text))
    assert ft.read(file(text), decimal=",").column("pay").cells()[0] == 5043

    monkeypatch.setattr("funtree.large.predicting.BATCH", 400)
    (folder / "pay.csv").write_text(text)
    ft.save(model_of(file("pay,y\n900,low\n6000,high\n")), path="whole.json")
    assert "row 1 of column 'pay' holds '5.043'" in cli.error("predict whole.json pay.csv")
    ft.save(model_of(file("pay,y\n900.5,low\n6000,high\n")), path="points.json")
    assert set(cli.out("predict points.json pay.csv").split()[1:]) == {"low"}


def test_any_sign_of_a_decimal_point_settles_it():
    assert column(*THOUSANDS, "0.250")[0] == column(*THOUSANDS, "1500")[0] == 5.043
    assert ft.read(file("x,y\n" + "".join(f"{c},u\n" for c in THOUSANDS))).schema["x"].decimals == 3
    pay = ft.read(file("x;z;y\n" + "".join(f"{c};0.5;u\n" for c in THOUSANDS))).schema["x"]
    assert (pay.range, pay.decimal_mark) == ((1.2, 12.75), ".")


def test_a_model_reads_numbers_as_its_own_file_wrote_them(cli, folder, monkeypatch):
    model = model_of(INPUTS / "amounts.csv")
    assert predicted(model, "amount\n1.500\n") == ["big"]
    assert ft.predict(model, {"amount": ["1.500"]}).tolist() == ["big"]
    assert ft.predict_one(model, {"amount": "1.500"}) == "big"
    assert ft.read_for(file("amount;size\n1.500;big\n"), model).features[0].cells() == [1500]
    ft.predict_into(model, source=written(folder / "in", {"amount": ["1.500"]}), folder="out")
    assert pq.read_table("out")["prediction"].to_pylist() == ["big"]
    exec(ft.to_python(model), module := {})
    assert module["predict"]({"amount": "1.500"}) == "big"

    monkeypatch.setattr("funtree.large.predicting.BATCH", 400)
    ft.save(model, path="tree.json")
    for last, answer in ("2", "big"), ("2.5", "small"):
        (folder / "long.csv").write_text("amount;other\n" + "1.500;1\n" * 200 + f"1.500;{last}\n")
        assert set(cli.out("predict tree.json long.csv").split()[1:]) == {answer}


def test_what_a_new_file_proves_or_is_told_comes_before_the_models_style():
    model = model_of(INPUTS / "amounts.csv")
    assert predicted(model, "amount\n1.500\n2.5\n") == ["small", "small"]
    assert predicted(model, "amount,other\n1.500,2.5\n") == ["small"]
    assert predicted(model, "amount\n1.500\n", decimal=".") == ["small"]
    points = model_of(file("amount,size\n2.5,small\n1500,big\n"))
    assert predicted(points, "amount;other\n1,500;a\n", separator=";") == ["big"]
    assert predicted(points, "amount;other\n1,500;2,5\n", separator=";") == ["small"]


def test_a_workbooks_numbers_have_no_style():
    book = openpyxl.Workbook()
    for row in ("amount", "size"), (1.125, "small"), (1500, "big"), (1.125, "small"):
        book.active.append(row)
    book.save(saved := io.BytesIO())
    model = model_of(INPUTS / "amounts.csv")
    assert ft.predict(model, ft.read_rows(io.BytesIO(saved.getvalue()), model))[0] == "small"
    book.active.append((2.5, "small"))
    book.save(saved := io.BytesIO())
    assert ft.read(io.BytesIO(saved.getvalue())).schema["amount"].decimal_mark is None


def test_a_model_reads_its_target_as_its_own_file_wrote_it():
    model = model_of(file("town;price\nBern;2,5\nRome;1.500,5\n"))
    assert ft.read_for(file("town;price\nRome;1.500\n"), model).target.cells() == [1500]


def test_a_model_reads_dates_as_its_own_file_wrote_them():
    proven = file("day,y\n13/01/2024,early\n14/02/2024,late\n")
    stated = file("day,y\n01/01/2024,early\n02/02/2024,late\n")
    for model in model_of(proven), model_of(stated, day_first=True):
        assert predicted(model, "day\n01/03/2024\n") == ["late"]
        assert ft.predict_one(model, {"day": "01/03/2024"}) == "late"
        assert predicted(model, "day\n01/03/2024\n01/14/2024\n") == ["early", "early"]
        with pytest.raises(ft.DataError, match="day_first"):
            predicted(model, "day,other\n01/03/2024,01/14/2024\n")


@pytest.mark.parametrize(
    ("cells", "mark"),
    [(["1", "2"], None), (["1.500"], None), (["1"] * 30 + ["2.5"], "."), (["2,5"], ",")],
)
def test_only_a_proven_mark_is_kept_and_it_is_no_part_of_a_dataset(cells, mark):
    data = ft.read(file("x;y\n" + "".join(f"{c};u\n" for c in cells)), separator=";")
    assert data.take([0]).schema["x"].decimal_mark == mark
    assert data == ft.dataset({"x": data.column("x").cells(), "y": ["u"] * len(cells)})


@pytest.mark.parametrize("name", ["year-month.csv", "month-name.csv"])
def test_months_are_dates(name):
    months = [date(2021 + n // 12, n % 12 + 1, 1) for n in range(48)]
    assert ft.read(INPUTS / name).column("month").cells() == months


def test_a_month_quarter_or_week_is_its_first_day():
    words = "2024/4|04/2024|04.2024|2024M04|Apr 2024|April, 2024|APR-2024|Apr'24|2024-Apr|"
    words += "2024年4月|2024Q2|Q2 2024|2024年第二季度|2024-W14|01APR2024|２０２４－０４"
    for word in words.split("|"):
        assert column(word) == [date(2024, 4, 1)], word


@pytest.mark.parametrize(
    "words",
    [
        ["2009-10", "2010-11", "2011-12"],
        ["2010-11", "2011-12", "2012-13"],
        [f"2024-{n:02}" for n in range(1, 16)],
        ["Jan-30", "Jan-31", "Feb-01"],
        ["Jan-05", "Jan-12", "Feb-02", "Mar-09"],
        [f"Jun-{day:02}" for day in range(5, 21)],
        ["1001-01", "1001-02"],
    ],
)
def test_seasons_serial_numbers_and_days_without_a_year_stay_text(words):
    assert column(*words) == words


def test_the_totals_of_a_larger_table_stay_with_a_note():
    rows = "shop,sales\n" + "north,10\nsouth,35\n" * 15
    with pytest.warns(ft.DataWarning, match="'Total', '2000' is kept"):
        assert len(ft.read(file(rows + "Total,2000\n"), task="regression", keep="shop")) == 31
    assert not ft.read(file(rows + "Total,60\n"), task="regression", keep="shop").notes


def test_months_with_a_point_are_not_said_to_be_codes():
    rows = [f"{month:02}.{year},{month}.5" for year in (2023, 2024) for month in range(1, 13)]
    data = ft.read(io.BytesIO("\n".join(["month,sales", *rows]).encode()))
    assert data.column("month").cells()[0] == date(2023, 1, 1)
    assert not data.notes


def test_a_century_in_doubt_is_asked_for_and_remembered(cli):
    births = INPUTS / "births.csv"
    assert "--century 1930" in cli.error(f"fit {births}")
    cli.out(f"fit {births} --century 1930 --save tree.json")
    assert cli.out("predict tree.json -", stdin=b"born\n01/02/50\n").split()[1] == "yes"
    assert ft.read(births, century=1900).column("born").cells()[0] == date(1958, 11, 25)
    with pytest.raises(ft.DataError, match=r"row 1 .* century"):
        predicted(ft.load("tree.json").tree, "born\n25/11/58\n")


def test_only_a_two_digit_year_far_ahead_is_in_doubt():
    assert column("13.03.24", "13.03.69") == [date(2024, 3, 13), date(1969, 3, 13)]
    assert column("13.03.2058") == column("13.03.58", century=2000) == [date(2058, 3, 13)]
    assert column("Mar-58", "Mar-05", century=1930) == [date(1958, 3, 1), date(2005, 3, 1)]
    for word in "13 Mar 58", "Mar-58", "3/13/58 10:00":
        with pytest.raises(ft.DataError, match="century"):
            column(word)
    with pytest.raises(ValueError, match="such as 1900, not 19"):
        column("13.03.58", century=19)


def test_spellings_that_differ_in_width_or_unicode_form_are_one_category():
    assert column("A1", "Ａ１", "Café", "Cafe\u0301") == ["A1", "A1", "Café", "Café"]
    assert column("广州（南）", "Ｂ", "m²", "m2") == ["广州（南）", "Ｂ", "m²", "m2"]
    model = model_of(file("x,y\nA1,u\nB2,v\nB2,v\n"))
    assert predicted(model, "x\nＡ１\n") == [ft.predict_one(model, {"x": "ａ１"})] == ["u"]
    exec(ft.to_python(model), module := {})
    assert module["predict"]({"x": "Ａ１"}) == "u"


def test_full_width_digits_are_numbers():
    assert column("1", "２", "－３．５") == [1, 2, -3.5]
    assert column("1，2", "1，3") == ["1，2", "1，3"]


def test_a_no_break_space_is_a_space():
    assert column("New\u00a0York", "New York") == ["New York"] * 2


@pytest.mark.parametrize(
    ("name", "cells", "noted"),
    [
        ("opened", range(44_600, 45_400, 40), True),
        ("birthDate", [21_500, 30_000.5], True),
        ("成交日期", [44_698, 45_341], True),
        ("salary", range(30_000, 70_000, 2000), False),
        ("updates", [44_698, 45_341], False),
    ],
)
def test_numbers_that_may_be_a_spreadsheets_days_get_a_note(name, cells, noted):
    text = f"{name},y\n" + "".join(f"{cell},u\n" for cell in cells)
    assert ["days since 1900" in note for note in ft.read(file(text)).notes] == [True] * noted
    assert ft.read(file(text), numeric=name).notes == ()


def test_predict_and_score_say_which_rows_are_no_data(cli, folder, monkeypatch):
    ft.save(model_of(file(FLATS), target="grade"), path="tree.json")
    (folder / "totals.csv").write_text(FLATS + "Total;400;12.002\n")
    assert "holds totals, so it is left out" in cli("score tree.json totals.csv").err
    result = cli("predict tree.json totals.csv")
    assert "seems to hold totals" in result.err
    assert len(result.out.split()) == 10

    (folder / "padded.csv").write_text(FLATS + "Poor;40;1.000,5\n;;\n" * 50)
    whole = cli("predict tree.json padded.csv")
    assert "every cell is empty in 50 rows" in whole.err
    monkeypatch.setattr("funtree.large.predicting.BATCH", 400)
    assert cli("predict tree.json padded.csv") == whole
