"""Small tables from the textbooks, bundled for demonstrations and tests."""

from importlib.resources import files

from funtree.data.dataset import dataset
from funtree.data.grid import grid_of, has_header, tabled
from funtree.data.model import Dataset
from funtree.data.text import Style

EXAMPLES = {
    "loan15": "loan15.csv",
    "loan16": "loan16.csv",
    "lenses": "lenses.txt",
    "points": "points.csv",
    "steps": "steps.csv",
}


def example(name: str) -> Dataset:
    """A bundled table: loan15, loan16, lenses, points or steps.

    >>> len(example("lenses"))
    24
    """
    if name not in EXAMPLES:
        raise ValueError(f"there is no example {name!r}: choose from {', '.join(EXAMPLES)}")
    # These files have no quotes, so splitting them spares the time that DuckDB takes to load.
    text = (files("funtree.data") / "tables" / EXAMPLES[name]).read_text(encoding="utf-8")
    rows = [line.replace(",", " ").split() for line in text.strip().splitlines()]
    return dataset(tabled(grid_of(rows), header=has_header, style=Style()))
