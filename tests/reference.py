"""The peers' answers, read in place from a folder beside the project."""

import json
from pathlib import Path

import pytest

import funtree as ft

FOLDER = Path(__file__).resolve().parents[2] / "shared" / "reference"

COMPLETE = [
    "Hitters",
    "contact-lenses",
    "credit-g",
    "diabetes",
    "iris",
    "kyphosis",
    "weather.nominal",
    "weather.numeric",
]
GAPPY = ["car.test.frame", "cu.summary", "labor", "soybean", "stagec", "vote"]


def load(name):
    """A reference table as a Dataset, and the answers recorded for it."""
    if not FOLDER.is_dir():
        pytest.skip("the reference answers are not beside the project")
    answers = json.loads((FOLDER / f"{name}.json").read_text(encoding="utf-8"))
    options = {key: answers[key] for key in ("target", "task", "categorical")}
    return ft.read(FOLDER / f"{name}.csv", **options), answers
