"""A tree together with what it knows of its table, and the way to take and give either.

`lifted` is the one way in which a function that gives trees comes to give Models for a Model.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import wraps
from typing import (
    TYPE_CHECKING,
    Any,
    Concatenate,
    ParamSpec,
    Protocol,
    Self,
    TypeAlias,
    TypeVar,
    final,
    overload,
)

from attrs import evolve, field, frozen

from funtree.core.bulk import opens_older_pickles
from funtree.core.calibration import Calibration
from funtree.core.guarantees import Digest, Guarantee, Guarantees, Honesty
from funtree.core.nodes import Tree, check_tree, tree_table
from funtree.core.schema import Feature, Schema, implied_schema
from funtree.core.values import kind
from funtree.errors import TreeError
from funtree.stage import stage

G = TypeVar("G", bound=Guarantee)


@final
@frozen(repr=False, eq=False)
class Fillers(Mapping[str, Tree]):
    """For some features, by name, the tree that predicts a missing cell."""

    _trees: dict[str, Tree]

    def __getitem__(self, name: str) -> Tree:
        return self._trees[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._trees)

    def __len__(self) -> int:
        return len(self._trees)

    def __hash__(self) -> int:
        return hash(tuple(self._trees.items()))

    def __repr__(self) -> str:
        return f"<fillers of {list(self)}>"


def _fillers(trees: Mapping[str, Tree]) -> Fillers:
    if not isinstance(trees, Mapping) or not all(isinstance(name, str) for name in trees):
        raise TreeError("a Model's fillers are a mapping from features' names to trees")
    return Fillers({name: trees[name] for name in sorted(trees)})


def _digests(digests: Iterable[Digest]) -> tuple[Digest, ...]:
    return tuple(sorted(set(digests)))


@final
@opens_older_pickles
@frozen(repr=False)
class Model:
    """A tree that is ready to be shipped: its schema says how to read new rows.

    Before a row is routed, each of its missing cells that has one of the `fillers` is replaced by
    that tree's prediction from the row as it came. `needs` is the part of the schema that the tree
    and its fillers ask about.

    By its `digests`, which play no part in `==`, it recognises the tables that it has learnt from.
    Its `guarantees`, such as that its counts are `honest`, end with a note when its tree or fillers
    change.
    """

    tree: Tree
    schema: Schema
    fillers: Fillers = field(default=Fillers({}), converter=_fillers)
    digests: tuple[Digest, ...] = field(default=(), converter=_digests, eq=False, kw_only=True)
    guarantees: Guarantees | None = field(default=None, kw_only=True)
    needs: Schema = field(init=False, eq=False)

    def __attrs_post_init__(self) -> None:
        if self.guarantees is not None:  # every way of making a Model from another comes here
            carried = self.guarantees.carried_to(self.tree, self.fillers)
            object.__setattr__(self, "guarantees", carried)

    @needs.default
    def _asked(self) -> Schema:
        if not isinstance(self.schema, Schema):
            raise TreeError(
                f"a Model's schema is a Schema, such as data.schema, "
                f"not {type(self.schema).__name__}"
            )
        shown = implied_schema(self.tree)
        if self.schema.task not in (None, shown.task):
            raise TreeError(f"the tree is for {shown.task}, but its table for {self.schema.task}")
        asked = {each.name: _known(each, self.schema) for each in shown.features}
        for name, filler in self.fillers.items():
            if name not in shown:
                raise TreeError(f"there is a filler for {name!r}, which the tree never asks about")
            for each in _filling(asked[name], filler).features:
                asked[each.name] = _known(each, asked if each.name in asked else self.schema)
        return evolve(self.schema, features=asked.values())

    def with_tree(self, tree: Tree) -> Self:
        """Another tree for the same table, such as a pruning of this one."""
        return evolve(self, tree=tree, fillers=_in_use(self.fillers, tree))

    @property
    def honest(self) -> bool:
        """Whether its counts are of rows that played no part in choosing its questions."""
        return guarantee_of(self, Honesty) is not None

    @property
    def calibration(self) -> Calibration | None:
        """What `conformal` gave it: its `level`, and the number of `rows` behind that."""
        return guarantee_of(self, Calibration)

    def __repr__(self) -> str:
        target = "" if self.schema.target is None else f" of {self.schema.target!r}"
        fills = f" and fills in {list(self.fillers)}" if self.fillers else ""
        fills += f", with {self.calibration.title}" if self.calibration else ""
        return f"<{'Honest ' * self.honest}Model{target} that asks about {list(self.needs)}{fills}>"

    def _repr_svg_(self) -> str:
        from funtree.export.svg import to_svg

        return to_svg(self)


TreeOrModel: TypeAlias = Tree | Model

# What a step or a score holds. Until Python 3.13, only checkers know of a type variable's default.
if TYPE_CHECKING:
    import typing_extensions

    Held_co = typing_extensions.TypeVar("Held_co", bound=TreeOrModel, default=Tree, covariant=True)
else:
    Held_co = TypeVar("Held_co", bound=TreeOrModel, covariant=True)


def tree_of(subject: TreeOrModel) -> Tree:
    """A Model's tree, or the tree itself. Anything else is refused."""
    if isinstance(subject, Model):
        return subject.tree
    check_tree(subject)
    return subject


def schema_of(subject: TreeOrModel) -> Schema:
    """A Model's schema, or the one that a bare tree implies."""
    return subject.schema if isinstance(subject, Model) else implied_schema(subject)


def needs(subject: TreeOrModel) -> Schema:
    """The schema with only the features that a tree or Model asks about, in order of first use."""
    return subject.needs if isinstance(subject, Model) else implied_schema(subject)


def fillers_of(subject: TreeOrModel) -> Mapping[str, Tree]:
    """A Model's fillers. A bare tree has none."""
    return subject.fillers if isinstance(subject, Model) else {}


def guarantee_of(subject: TreeOrModel, kind: type[G]) -> G | None:
    """A Model's guarantee of one class, if it has one. A bare tree has none."""
    held = subject.guarantees.held if isinstance(subject, Model) and subject.guarantees else ()
    return next((each for each in held if isinstance(each, kind)), None)


def guaranteed(model: Model, guarantee: Guarantee) -> Model:
    """The Model with a guarantee about its present tree and fillers, in place of any such."""
    guarantee.check(model.tree)
    held = model.guarantees.held if model.guarantees else ()
    others = (each for each in held if type(each) is not type(guarantee))
    given = Guarantees(frozenset([*others, guarantee]), model.tree, model.fillers)
    return evolve(model, guarantees=given)


def unguaranteed(subject: "Held", kind: type = Guarantee) -> "Held":
    """A tree or Model without its guarantees of a class, so that varying it gives no note."""
    if not (isinstance(subject, Model) and subject.guarantees):
        return subject
    others = frozenset(each for each in subject.guarantees.held if not isinstance(each, kind))
    return evolve(subject, guarantees=evolve(subject.guarantees, held=others) if others else None)


def joined(host: TreeOrModel, tree: Tree, parts: Sequence[TreeOrModel]) -> TreeOrModel:
    """The tree that was made of a host and some parts: in the host's Model, with their fillers."""
    fillers = dict(fillers_of(host))
    for name, filler in (each for part in parts for each in fillers_of(part).items()):
        is_free = isinstance(host, Model) and name not in implied_schema(host.tree)
        if (fillers.setdefault(name, filler) if is_free else fillers.get(name)) != filler:
            raise TreeError(
                f"the subtree fills in {name!r} and the tree does not, or not in the same way: "
                "join their bare trees, then make a model of the whole"
            )
    if not isinstance(host, Model):
        return tree
    digests = [d for each in (host, *parts) if isinstance(each, Model) for d in each.digests]
    return evolve(host, tree=tree, fillers=_in_use(fillers, tree), digests=digests)


def as_it_is(_: Model, made: Any) -> Any:
    """The `put_back` of a lifted function that makes its own Model."""
    return made


def _in_use(fillers: Mapping[str, Tree], tree: Tree) -> dict[str, Tree]:
    asked = implied_schema(tree) if fillers else ()
    return {name: filler for name, filler in fillers.items() if name in asked}


def _filling(feature: Feature, filler: Tree) -> Schema:
    """What a filler asks about, if it gives values that its feature can hold."""
    shown = implied_schema(filler)
    if tree_table(filler).has_equations:
        raise TreeError(f"the filler of {feature.name!r} must have constant leaves, not equations")
    if (given := kind(filler.stats.prediction)) != feature.kind:
        raise TreeError(f"{feature.name!r} holds {feature.kind}, but its filler gives {given}")
    return shown


def _known(shown: Feature, schema: Mapping[str, Feature]) -> Feature:
    """A feature as the schema has it, with anything more that the tree shows of it."""
    if shown.name not in schema:
        raise TreeError(f"the tree asks about {shown.name!r}, which is no feature of its table")
    known = schema[shown.name]
    if None not in (shown.kind, known.kind) and shown.kind != known.kind:
        raise TreeError(
            f"the tree tests {shown.name!r} as {shown.kind}, but its table has it as {known.kind}"
        )
    return evolve(
        known,
        kind=known.kind or shown.kind,
        ordered=known.ordered or shown.ordered,
        levels=(*known.levels, *(v for v in shown.levels if v not in known.categories)),
        range=known.range or shown.range,
    )


Options = ParamSpec("Options")
Held = TypeVar("Held", Tree, Model, TreeOrModel)
OfTree = TypeVar("OfTree")
OfModel = TypeVar("OfModel")
OfTree_co = TypeVar("OfTree_co", covariant=True)
OfModel_co = TypeVar("OfModel_co", covariant=True)


class ConfiguredTreeStage(Protocol):
    """A `TreeStage` with its options chosen."""

    @overload
    def __call__(self, tree: Held, /, **options: Any) -> Held: ...
    @overload
    def __call__(self, /, **options: Any) -> "ConfiguredTreeStage": ...


class TreeStage(Protocol[Options]):
    """A stage from a tree to a tree, or a Model to a Model. mypy can follow this along a `pipe`."""

    __name__: str

    @overload
    def __call__(self, tree: Held, /, *args: Options.args, **options: Options.kwargs) -> Held: ...
    @overload
    def __call__(self, *args: Options.args, **options: Options.kwargs) -> ConfiguredTreeStage: ...


class ConfiguredLifted(Protocol[OfTree_co, OfModel_co]):
    """A `Lifted` stage with its options chosen."""

    @overload
    def __call__(self, tree: Tree, /, **options: Any) -> OfTree_co: ...
    @overload
    def __call__(self, tree: Model, /, **options: Any) -> OfModel_co: ...
    @overload
    def __call__(self, /, **options: Any) -> "ConfiguredLifted[OfTree_co, OfModel_co]": ...


class Lifted(Protocol[Options, OfTree_co, OfModel_co]):
    """A stage that gives many trees: one type of result for a tree, and another for a Model."""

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


@overload
def lifted(
    put_back: Callable[[Model, Tree], Model],
    *,
    sees_model: bool = False,
    prepare: Callable[..., Model] | None = None,
) -> Callable[[Callable[Concatenate[Any, Options], Tree]], TreeStage[Options]]: ...
@overload
def lifted(
    put_back: Callable[[Model, Any], OfModel],
) -> Callable[[Callable[Concatenate[Any, Options], OfTree]], Lifted[Options, OfTree, OfModel]]: ...
def lifted(
    put_back: Callable[[Model, Any], Any],
    *,
    sees_model: bool = False,
    prepare: Callable[..., Model] | None = None,
) -> Any:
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

    def lift(function: Callable[..., Any]) -> Any:
        @wraps(function)
        def of_either(tree: Tree | Model, *args: Any, **options: Any) -> Any:
            if not isinstance(tree, Model):
                check_tree(tree)
                return function(tree, *args, **options)
            model = prepare(tree, *args, **options) if prepare else tree
            return put_back(model, function(model if sees_model else model.tree, *args, **options))

        return stage(of_either)

    return lift
