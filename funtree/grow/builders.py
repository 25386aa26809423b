"""What a builder gives and what it says about itself, so that no caller need know which it holds.

Whatever takes a builder takes any: one that gives a tree, a Model, a mapping from sizes to either,
as `search` does, or a result that has a `tree`, as `optimal_tree` does.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Protocol, TypeAlias, TypeVar

from funtree.core.model import Model, TreeOrModel
from funtree.core.nodes import Tree
from funtree.core.walk import leaf_count
from funtree.errors import TreeError, whole
from funtree.stage import taken_apart
from funtree.support.threads import thread_count

Grow = TypeVar("Grow", bound=Callable[..., Any])


class HoldsTree(Protocol):
    """A result with a tree in it, such as an `Optimum`."""

    @property
    def tree(self) -> Tree: ...


Family: TypeAlias = Mapping[int, TreeOrModel]
Built: TypeAlias = TreeOrModel | Family | HoldsTree


def trees_built(result: object, builder: str = "the builder") -> TreeOrModel | Family:
    """The tree or Model that a builder gave, or the `distinct_sizes` of its family."""
    if isinstance(result, Mapping):
        return distinct_sizes(result)
    tree = result if isinstance(result, Model) else getattr(result, "tree", result)
    if not isinstance(tree, TreeOrModel):
        raise TreeError(f"{builder} gave {type(result).__name__}, not a tree")
    return tree


def tree_built(result: object, builder: str = "the builder") -> TreeOrModel:
    """The one tree or Model that stands for a builder's result: of a family, the largest.

    >>> from funtree import best_by_size, cart, example, optimal_tree
    >>> data = example("lenses")
    >>> leaf_count(tree_built(best_by_size(cart(data), max_leaves=3)))
    3
    >>> leaf_count(tree_built(optimal_tree(data, max_depth=1)))
    2
    """
    trees = trees_built(result, builder)
    return trees[max(trees)] if isinstance(trees, Mapping) else trees


def distinct_sizes(family: Family) -> Family:
    """The trees, largest first, less those that have no more leaves than one of a lower key."""
    if not family:
        raise TreeError("a family of trees by size needs at least one tree")
    kept: dict[int, TreeOrModel] = {}
    most, previous = 0, None
    for size in sorted(whole("a size", key, least=1) for key in family):
        tree = family[size]
        if (not kept or tree is not previous) and (leaves := leaf_count(tree)) > most:
            kept[size], most = tree, leaves
        previous = tree
    return dict(reversed(kept.items()))


def thread_safe(builder: Grow) -> Grow:
    """Declare that a stage may run on several threads at once, and takes the option `threads`.

    It must give a bare tree, which asks about the table's columns just as they are.
    """
    # The mark is the builder itself, since `functools.wraps` copies marks to a user's wrapper.
    vars(builder)["thread_safe"] = builder
    return builder


def is_thread_safe(grow: object) -> bool:
    """Whether a builder, with or without options, has declared itself `thread_safe`.

    >>> from funtree import cart
    >>> is_thread_safe(cart(min_leaf=5)), is_thread_safe(lambda data: cart(data))
    (True, False)
    """
    function, _ = taken_apart(grow)
    return getattr(function, "thread_safe", None) is function


def splits_by_entropy(builder: Grow) -> Grow:
    """Declare that a stage's criterion is entropy, though it has no option of that name."""
    vars(builder)["criterion"] = "entropy"
    return builder


def criterion_of(grow: object) -> str | None:
    """The criterion that a builder was given or has declared, if any.

    >>> from funtree import c45, cart, cross_validate
    >>> [criterion_of(each) for each in (cart, c45, cross_validate(grow=cart(criterion="gini")))]
    [None, 'entropy', 'gini']
    """
    function, options = innermost(grow)
    return options.get("criterion") or getattr(function, "criterion", None)


def innermost(grow: object) -> tuple[Any, Mapping[str, Any]]:
    """The builder and its options, from within any stages that were given it as `grow`."""
    function, options = (grow.func, grow.keywords) if type(grow) is partial else taken_apart(grow)
    return innermost(options["grow"]) if "grow" in options else (function, options)


def on_one_thread(grow: Callable[..., Any], *, cells: int) -> tuple[Callable[..., Any], int]:
    """The builder kept to one thread, and how many it would have used on a table of this size.

    That many calls may run at once instead. A builder that is not `thread_safe` gets just one.
    """
    if not is_thread_safe(grow):
        return grow, 1
    return grow(threads=1), thread_count(taken_apart(grow)[1].get("threads"), cells=cells)
