"""Hypothesis strategies for trees and their data, and one-line checks built on them."""

from funtree.errors import missing_extra

try:
    import hypothesis  # noqa: F401
except ImportError:
    raise missing_extra("funtree.strategies", "hypothesis") from None

from funtree.strategies.aiming import alphas_for, datasets_for, prunings_of, regions_for, rows_for
from funtree.strategies.checks import LawBroken, NotChecked, check_builder, check_pruner
from funtree.strategies.drawing import KINDS, datasets, models, trees
from funtree.strategies.judging import objectives_for

__all__ = [
    "KINDS",
    "LawBroken",
    "NotChecked",
    "alphas_for",
    "check_builder",
    "check_pruner",
    "datasets",
    "datasets_for",
    "models",
    "objectives_for",
    "prunings_of",
    "regions_for",
    "rows_for",
    "trees",
]
