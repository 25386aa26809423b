"""Whether a tree has counted any rows. One that was written by hand or combined has not.

Such a tree predicts by its verdicts alone, which is enough to draw, prove and export it.
Whatever weighs one node against another needs counts, and refuses it with `check_counts`.
"""

from funtree.core.model import TreeOrModel, tree_of
from funtree.core.nodes import tree_table
from funtree.errors import TreeError


def has_counts(subject: TreeOrModel) -> bool:
    """Whether any row was counted at the root."""
    return tree_table(tree_of(subject)).stats.has_counts


def check_counts(subject: TreeOrModel, purpose: str, instead: str = "") -> None:
    """Refuse a tree without counts. `instead` is another way out, if the caller offers one.

    >>> from funtree import leaf
    >>> check_counts(leaf("deny"), "pruning")
    Traceback (most recent call last):
    funtree.errors.TreeError: pruning needs counts, and this tree has counted no rows: count some with refit(tree, data, keep_predictions=True)
    """  # noqa: E501
    if not has_counts(subject):
        raise TreeError(
            f"{purpose} needs counts, and this tree has counted no rows: "
            + (instead and instead + ", or ")
            + "count some with refit(tree, data, keep_predictions=True)"
        )
