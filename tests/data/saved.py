"""Files as bytes, and what `read` makes of them."""

import io
import warnings
from pathlib import Path

import funtree as ft
from funtree.errors import DataWarning

INPUTS = Path(__file__).parents[1] / "inputs"


def read(source, **options):
    """The Dataset in some text, bytes or path. Its notes are not also issued as warnings."""
    source = source.encode() if isinstance(source, str) else source
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        return ft.read(io.BytesIO(source) if isinstance(source, bytes) else source, **options)


def cells(data):
    return {column.name: column.cells() for column in (*data.features, data.target)}


def said(data):
    return "\n".join(data.notes)
