"""A workbook's sheet as text, so that its columns are understood as a CSV file's are."""

from datetime import date, datetime, time, timedelta
from io import BytesIO

from funtree.core.values import Value
from funtree.data.sources import listed
from funtree.errors import DataError, missing_extra

WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def worksheet(data: bytes, sheet: str | int | None, decimal: str) -> list[list[str]]:
    """The rows of one sheet: by default, the first that is not empty."""
    try:
        from python_calamine import CalamineError, CalamineWorkbook
    except ImportError:
        raise missing_extra("reading a workbook", "xlsx") from None
    try:
        book = CalamineWorkbook.from_filelike(BytesIO(data))
        names = book.sheet_names if sheet is None else [_sheet_name(sheet, book.sheet_names)]
        cells = next(filter(None, (book.get_sheet_by_name(n).to_python() for n in names)), [])
    except CalamineError as error:
        raise DataError(f"it is an archive or a damaged workbook ({error})") from None
    return [[spelt(cell, decimal) for cell in row] for row in cells]


def spelt(cell: Value, decimal: str = ".") -> str:
    """A typed cell as text that reads back as the same value."""
    match cell:
        case None:
            return ""
        case float():
            return repr(cell).removesuffix(".0").replace(".", decimal)
        case timedelta():
            clock = datetime.combine(date.min, time()) + cell % timedelta(days=1)
            return f"{cell.days} days {clock.time()}"
        case _:
            return str(cell)


def _sheet_name(sheet: str | int, names: list[str]) -> str:
    if isinstance(sheet, int):
        found = names[sheet : sheet + 1]
    else:
        found = (
            [sheet] if sheet in names else [n for n in names if n.casefold() == sheet.casefold()]
        )
    if not found:
        raise DataError(f"it has no sheet {sheet!r}; its sheets are {listed(names)}")
    return found[0]
