"""Model in, Model out: the one way in which a function that gives trees comes to give Models."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar, overload

from funtree.core.model import Model
from funtree.core.nodes import Tree, check_tree
from funtree.stage import stage

Options = ParamSpec("Options")
OfTree = TypeVar("OfTree")
OfModel = TypeVar("OfModel")
OfTree_co = TypeVar("OfTree_co", covariant=True)
OfModel_co = TypeVar("OfModel_co", covariant=True)


class ConfiguredLifted(Protocol[OfTree_co, OfModel_co]):
    """A lifted stage with its options chosen."""

    @overload
    def __call__(self, tree: Tree, /, **options: Any) -> OfTree_co: ...
    @overload
    def __call__(self, tree: Model, /, **options: Any) -> OfModel_co: ...
    @overload
    def __call__(self, /, **options: Any) -> "ConfiguredLifted[OfTree_co, OfModel_co]": ...


class Lifted(Protocol[Options, OfTree_co, OfModel_co]):
    """A stage with one type of result for a tree, and another for a Model."""

    __name__: str

    @overload
    def __call__(
        self, tree: Tree, /, *args: Options.args, **options: Options.kwargs
    ) -> OfTree_co: ...
    @overload
    def __call__(
        self, tree: Model, /, *args: Options.args, **options: Options.kwargs
    ) -> OfModel_co: ...
    @overload
    def __call__(
        self, *args: Options.args, **options: Options.kwargs
    ) -> ConfiguredLifted[OfTree_co, OfModel_co]: ...


def lifted(
    put_back: Callable[[Model, Any], OfModel],
    *,
    sees_model: bool = False,
    prepare: Callable[..., Model] | None = None,
) -> Callable[[Callable[Concatenate[Any, Options], OfTree]], Lifted[Options, OfTree, OfModel]]:
    """Make a stage of a function that gives trees, such that a Model in gives Models out.

    The function is given the Model's tree, and `put_back(model, result)` turns the trees of its
    result into Models. One that routes rows or reads the schema asks to be given the Model itself,
    with `sees_model`. `prepare(model, *options)` may first change the Model, as `refit` widens its
    schema.

    >>> from funtree import Leaf, cart, example, model
    >>> @lifted(Model.with_tree)
    ... def root(tree, /):
    ...     return Leaf(tree.stats)
    >>> data = example("loan15")
    >>> root(model(cart(data), data))
    <Model of '类别' that asks about []>
    """

    def lift(function: Callable[..., OfTree]) -> Any:
        @wraps(function)
        def of_either(tree: Tree | Model, *args: Any, **options: Any) -> Any:
            if not isinstance(tree, Model):
                check_tree(tree)
                return function(tree, *args, **options)
            model = prepare(tree, *args, **options) if prepare else tree
            return put_back(model, function(model if sees_model else model.tree, *args, **options))

        return stage(of_either)

    return lift
