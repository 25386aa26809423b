"""The separator that is found without CleverCSV is the one that it would find."""

import random
import re

from funtree.data import separators
from funtree.data.separators import separator_of
from funtree.errors import DataError


def found(data):
    try:
        return separator_of(data)
    except DataError as error:
        return str(error)


def test_the_short_cut_agrees_with_the_library(monkeypatch):
    draw, files = random.Random(0), []
    words = ["a", "12", "-0.5", "", "@~", "a b", "1,5", "x;y", "a|b"]
    for _ in range(150):
        mark, odd = draw.choice(",;\t| "), draw.choice([0.01, 0.1, 3])
        rows = [draw.choices(words, [1] * 3 + [odd] * 6, k=3) for _ in range(draw.choice([1, 6]))]
        files.append("\n".join(map(mark.join, rows)).encode())
    quickly = list(map(found, files))
    monkeypatch.setattr(separators, "_TYPED", re.compile("(?!)"))
    assert quickly == list(map(found, files))
