import io
import zipfile
from datetime import date, datetime, time

import openpyxl
import pytest

import funtree as ft
from tests.data.saved import INPUTS, cells, read, said

ROWS = [["town", "size", "y"], *(["pq"[i // 3], i + 0.5, "uv"[i % 2]] for i in range(6))]


def book(**sheets):
    made = openpyxl.Workbook()
    made.remove(made.active)
    for name, rows in sheets.items():
        sheet = made.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return made


def saved(made):
    made.save(file := io.BytesIO())
    return file.getvalue()


CLEAN = read(saved(book(data=ROWS)))


def test_a_cover_sheet_is_passed_over():
    data = read(INPUTS / "cover-sheet.xlsx")
    assert len(data) == 20
    assert "sheet 'Data' is read: for 'Read me', give sheet=" in said(data)


def test_the_target_picks_the_sheet():
    made = saved(book(long=[["a", "b"], *[[1.5, "u"]] * 30], short=ROWS))
    assert read(made, target="y") == read(made, sheet="short") == CLEAN


def test_a_hidden_sheet_is_read_only_by_name():
    made = book(old=[*ROWS, *ROWS[1:]], new=ROWS)
    made["old"].sheet_state, made.active = "hidden", 1
    assert read(saved(made)) == CLEAN
    assert len(read(saved(made), sheet="old")) == 12


def test_merged_cells_hold_their_value_unless_they_are_a_title():
    made = book(data=[[], [None, "Report"], *([None, *row] for row in ROWS)])
    for span in "B2:D2", "B4:B6", "B7:B9":
        made["data"].merge_cells(span)
    assert read(saved(made)) == CLEAN


@pytest.mark.parametrize("cell, note", [("#DIV/0!", "errors such as"), ("=1+1", "formulas")])
def test_a_cell_without_a_value_gets_a_note(cell, note):
    made = book(first=[["cover"]], data=ROWS)
    made["data"]["B3"] = cell
    data = read(saved(made))
    assert cells(data)["size"][:3] == [0.5, None, 2.5]
    assert [n for n in data.notes if note in n and "1, from B3 on" in n]


@pytest.mark.parametrize("years", [(1850, 1851), (1950, 1850)])
def test_dates_before_the_calendar_begins_are_refused(years):
    with pytest.raises(ft.DataError, match="column 'born' holds a date before 1900"):
        read(saved(book(data=[["born", "y"], *([date(year, 3, 4), "u"] for year in years)])))


def test_a_far_cell_costs_no_rows(monkeypatch):
    monkeypatch.setattr("funtree.data.workbook._AREA", 30_000)
    made = book(data=ROWS)
    made["data"]["Z1048576"] = " "
    assert read(saved(made)) == CLEAN
    made["data"]["XFD9"] = " "
    with pytest.raises(ft.DataError, match="reaches column XFD and spans over 30,000 cells"):
        read(saved(made))


def test_early_timestamps_are_not_taken_for_times_of_day():
    def sheet(moments):
        rows = ([None, -1, moment, "u"] for moment in moments)
        return saved(book(data=[[None, "n", "at", "y"], *rows]))

    with pytest.raises(ft.DataError, match="row 1 of column 'at' holds a date before 1900"):
        read(sheet([datetime(1888, 3, 4, 10, 30), datetime(1850, 1, 1, 9)]))
    assert cells(read(sheet([time(10, 30), time(0)])))["at"] == [time(10, 30), time(0)]


@pytest.mark.filterwarnings("error")
def test_a_plain_workbook_is_read_without_a_warning():
    assert ft.read(io.BytesIO(saved(book(data=ROWS)))) == CLEAN


def test_an_opendocument_sheet_is_read():
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = (f"<table:table-row>{''.join(map(cell.format, row))}</table:table-row>" for row in ROWS)
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr(
            "content.xml", f'<table:table table:name="s">{"".join(rows)}</table:table>'
        )
    assert read(file.getvalue()) == CLEAN
