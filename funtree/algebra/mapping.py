"""The same questions, with other predictions.

A function from labels to labels says what becomes of each row's target too, so the counts and
probabilities of the new labels are sums of the old. Nothing of the kind follows for amounts: the
mean of f(y) is not f of the mean. Counts that would no longer be true are dropped.
"""

from collections.abc import Callable, Sequence
from typing import Any

from attrs import evolve

from funtree.algebra.results import check_operands, for_task, result_of, task_for, uncounted
from funtree.core.model import Model, lifted
from funtree.core.nodes import Tree, tree_from, tree_table
from funtree.core.stats import Counts
from funtree.core.values import Value, in_order
from funtree.core.verdicts import Verdict
from funtree.support.numbers import Exact


def _with_tree(model: Model, tree: Tree) -> Model:
    return evolve(model, tree=tree, schema=for_task(model.schema, tree.stats.task))


@lifted(_with_tree)
def map_leaves(tree: Tree, /, *, using: Callable[[Any], Any]) -> Tree:
    """The tree that asks the same questions, and predicts `using(what this one predicts)`.

    Floats are amounts, and so are whole numbers made from amounts, unless they are just 0 and 1.
    Any other results are labels. From labels to labels, the counts and probabilities follow, and
    those of merged labels add up. Under an objective, whose costs or weights were for the old
    labels, only the probabilities follow. In every other case the result has no counts, unless
    `using` changes nothing.

    >>> from funtree import cart, dataset
    >>> tree = cart(dataset({"x": [1, 2, 3], "y": ["ant", "bee", "cow"]}))
    >>> map_leaves(tree, using=lambda animal: "mammal" if animal == "cow" else "insect").stats
    Counts(labels=('insect', 'mammal'), mass=(2, 1))
    """
    check_operands("map_leaves", [tree], using)
    table, root = tree_table(tree), tree.stats
    predicted = table.stats.take(table.leaves).each(lambda stats: stats.prediction).tolist()
    given = root.labels if isinstance(root, Counts) else dict.fromkeys(predicted)
    images = {each: result_of(using, each) for each in given}
    if all(type(old) is type(new) and old == new for old, new in images.items()):
        return tree
    if isinstance(root, Counts) and task_for(list(images.values())) == "classification":
        relabelled = _relabelling(list(images.values()), keeps_counts=root.objective is None)
        return tree_from(table.with_stats(table.stats.each(relabelled)))
    results = [images[each] for each in predicted]
    return tree_from(table.with_stats(uncounted(results, table.arities.tolist(), [root])))


def _relabelling(images: Sequence[Value], *, keeps_counts: bool) -> Callable[[Counts], Counts]:
    """What gives a node's stats over new labels, given the one that each old label becomes."""
    labels = tuple(in_order(set(images)))

    def merged(amounts: Sequence[Exact]) -> tuple[Exact, ...]:
        totals: dict[Value, Exact] = dict.fromkeys(labels, 0)
        for label, amount in zip(images, amounts, strict=True):
            totals[label] += amount
        return tuple(totals.values())

    def relabelled(old: Counts) -> Counts:
        """Its verdict states only what the counts do not, so that equal maps give equal trees."""
        new = Counts(labels, merged(old.mass) if keeps_counts else [0] * len(labels))
        predicted, shares = images[old.predicted], merged(old.shares)
        if not new.n or new.prediction != predicted:
            new = new.with_verdict(Verdict(predicted))
        return new if new.shares == shares else new.with_verdict(Verdict(predicted, shares))

    return relabelled
