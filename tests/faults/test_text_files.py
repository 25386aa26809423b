"""What the text of a file means: its missing cells, dates, totals, headers and style."""

import io
from pathlib import Path

import pytest

import funtree as ft

INPUTS = Path(__file__).parents[1] / "inputs"

pytestmark = pytest.mark.filterwarnings("ignore::funtree.DataWarning")


def file(text):
    return io.BytesIO(text.encode())


def column(*cells, **options):
    """The cells as `read` understands them."""
    data = ft.read(file("x;y\n" + "".join(f"{c};u\n" for c in cells)), separator=";", **options)
    return data.column("x").cells()


def model_of(source, **options):
    data = ft.read(source, **options)
    return ft.from_json(ft.to_json(ft.model(ft.cart(data), data=data)))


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
