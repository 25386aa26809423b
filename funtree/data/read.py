"""Files into Datasets."""

import csv
from pathlib import Path
from typing import Any

from funtree.data.dataset import dataset
from funtree.data.grid import grid_of, has_header, tabled
from funtree.data.model import Dataset
from funtree.data.text import Style
from funtree.stage import stage


@stage
def read(path: Any, /, **options: Any) -> Dataset:
    """A comma- or space-separated file as a Dataset."""
    lines = Path(path).read_text(encoding="utf-8-sig").strip().splitlines()
    rows = list(csv.reader(lines)) if "," in lines[0] else [line.split() for line in lines]
    return dataset(tabled(grid_of(rows), header=has_header, style=Style()), **options)
