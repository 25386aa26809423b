"""What must hold of trees, rules and pruning paths. A law returns `None` or a `Violation`."""

from funtree.laws.paths import monotone, nested, optimal
from funtree.laws.trees import Violation, additive, exclusive_and_complete
from funtree.support.budget import BudgetExceeded

__all__ = [
    "BudgetExceeded",
    "Violation",
    "additive",
    "exclusive_and_complete",
    "monotone",
    "nested",
    "optimal",
]
