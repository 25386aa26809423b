"""Whether some rows are the very ones that a tree has learnt from, and so cannot judge it."""

from funtree.core.counted import has_counts
from funtree.core.model import Model, TreeOrModel, tree_of, unguaranteed
from funtree.core.nodes import tree_table
from funtree.data.dataset import Dataset, Stored
from funtree.data.digests import is_training_table
from funtree.grow.refit import refit, stats_of


def has_learnt_from(subject: TreeOrModel, data: Dataset | Stored) -> bool:
    """A Model goes by its digests. Without any, a tree knows its rows by finding its own sums.

    >>> from funtree import cart, example
    >>> data = example("lenses")
    >>> has_learnt_from(cart(data), data), has_learnt_from(cart(data), data.take(slice(20)))
    (True, False)
    """
    if isinstance(subject, Model) and subject.digests:
        return is_training_table(subject, data)
    tree = tree_of(subject)
    if not has_counts(tree) or stats_of(data).n != tree.stats.n:
        return False
    own, counted = (
        tree_table(tree_of(each)).stats for each in (tree, refit(unguaranteed(subject), data))
    )
    if own[0].sums != counted[0].sums:
        return False
    # C4.5's leaves hold fractions of rows, which no routing gives back.
    if own.task == "regression" or any(stats.n % 1 for stats in own):
        return True
    # The class totals alone prove nothing: two stratified halves share them.
    return len(own) > 1 and all(a.sums == b.sums for a, b in zip(own, counted, strict=True))
