"""Hypothesis strategies for trees and their data, and one-line checks built on them."""

from funtree.errors import missing_extra

try:
    import hypothesis  # noqa: F401
except ImportError:
    raise missing_extra("funtree.strategies", "hypothesis") from None

from funtree.strategies.features import KINDS
from funtree.strategies.given_tree import rows_for
from funtree.strategies.shapes import trees

__all__ = ["KINDS", "rows_for", "trees"]
