"""The three kinds of node, and the way between them and a table. Every node is a whole tree.

A tree from a builder is a `TreeTable`, and its nodes appear as they are read. A tree that was put
together by hand gets its table when one is first needed. No caller can tell the two apart.

Comparing, hashing, printing and pickling all go through a table or a list of nodes, because the
recursive methods that attrs would write fail a few hundred levels down.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from typing import TYPE_CHECKING, Any, Self, TypeAlias, cast, final

from attrs import field, frozen

from funtree.core.bulk import trusted
from funtree.core.questions import Multiway, Question, check_branching, feature_name
from funtree.core.stats import Stats, is_like
from funtree.core.tree_table import TreeTable
from funtree.core.values import Value, category, plain, typed
from funtree.errors import TreeError

_MADE_TOGETHER = 512  # the nodes of a subtree that is made whole as soon as its root is read
_HASHED = 256  # of a tree's stats, and of its questions

_new, _set = object.__new__, object.__setattr__


class _Node:
    __slots__ = ("_source",)  # if it is set, a function that gives this subtree's table

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, _Node):
            return NotImplemented
        pairs = [cast("tuple[Tree, Tree]", (self, other))]
        while pairs:
            a, b = pairs.pop()
            if a is not b:
                if _own(a) != _own(b):
                    return False
                pairs.extend(zip(a.children, b.children, strict=True))
        return True

    def __hash__(self) -> int:
        """The whole shape counts, but of a large tree's stats and questions only a sample."""
        tree = cast("Tree", self)
        if (table := stored_table(tree)) is not None:
            arities, stats = table.arities.tolist(), table.stats.take(_sample(table))
            return hash((*arities, *stats, *table.tests.take(_sample(table.tests))))
        every = list(nodes(tree))
        inner = [node for node in every if not isinstance(node, Leaf)]
        sampled = [node.stats for node in every[_sample(every)]]
        tests = map(question_of, inner[_sample(inner)])
        return hash((*(len(node.children) for node in every), *sampled, *tests))

    def __repr__(self) -> str:
        pieces: list[str] = []
        pending: list[Tree | str] = [cast("Tree", self)]
        while pending:
            item = pending.pop()
            if isinstance(item, str):
                pieces.append(item)
            else:
                pending.extend(reversed(_spelling(item)))
        return "".join(pieces)

    def __reduce__(self) -> tuple[Any, ...]:
        tree = cast("Tree", self)
        if (table := stored_table(tree)) is not None and len(table) > _MADE_TOGETHER:
            return tree_from, (table,)
        return _assemble, ([_own(node) for node in nodes(tree)],)

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def _repr_svg_(self) -> str:
        from funtree.export.svg import to_svg

        return to_svg(cast("Tree", self))


class _Inner(_Node):
    __slots__ = ()

    if not TYPE_CHECKING:  # a checker that saw this would accept any attribute

        def __getattr__(self, name):
            """Python comes here for a slot that is empty, as all of an unread node's are."""
            if name in self.__match_args__:
                read = self._source.node()
                for each in self.__match_args__:
                    _set(self, each, getattr(read, each))
            return object.__getattribute__(self, name)


def _values(values: Iterable[Value]) -> tuple[Value, ...]:
    return tuple(map(category, values))


def _children(children: Iterable["Tree"]) -> tuple["Tree", ...]:
    return tuple(children)


@final
@frozen(eq=False, repr=False, weakref_slot=False)
class Leaf(_Node):
    """The end of a route. Its prediction is `stats.prediction`."""

    stats: Stats

    def __attrs_post_init__(self) -> None:
        _check_stats(self.stats)

    @property
    def children(self) -> tuple["Tree", ...]:
        return ()


@final
@frozen(eq=False, repr=False, weakref_slot=False)
class Split(_Inner):
    """One child per value of a feature. Missing and unseen values take child `default`."""

    stats: Stats
    feature: str = field(converter=feature_name)
    values: tuple[Value, ...] = field(converter=_values)
    children: tuple["Tree", ...] = field(converter=_children)
    default: int = field(converter=plain)

    def __attrs_post_init__(self) -> None:
        _check_inner(self)


@final
@frozen(eq=False, repr=False, weakref_slot=False)
class Binary(_Inner):
    """Two children and a test. Missing and unseen values take child `default`: 0 is left."""

    stats: Stats
    test: Question
    left: "Tree"
    right: "Tree"
    default: int = field(converter=plain)

    def __attrs_post_init__(self) -> None:
        if not isinstance(self.test, Question):
            raise TreeError(f"a test is AtMost, OneOf or IsKnown, not {self.test!r}")
        _check_inner(self)

    @property
    def feature(self) -> str:
        return self.test.feature

    @property
    def children(self) -> tuple["Tree", ...]:
        return self.left, self.right


Tree: TypeAlias = Leaf | Split | Binary


def check_tree(tree: object) -> None:
    """Refuse anything but a tree."""
    if not isinstance(tree, _Node):
        raise TreeError(f"expected a Leaf, Split or Binary, not {type(tree).__name__}")


def nodes(tree: Tree) -> Iterator[Tree]:
    """Every node, parents before children and left before right."""
    check_tree(tree)
    pending = [tree]
    while pending:
        node = pending.pop()
        yield node
        if type(node) is Binary:
            pending += node.right, node.left
        elif type(node) is Split:
            pending += reversed(node.children)


def inner_node(
    stats: Stats, test: Question | Multiway, default: int, below: Sequence[Tree]
) -> Tree:
    """A `Split` or a `Binary`, from parts that are known to be valid."""
    if isinstance(test, Multiway):
        return trusted(Split, stats, *test, tuple(below), default)
    node = _new(Binary)  # as `trusted` would, but in half the time
    _set(node, "stats", stats)
    _set(node, "test", test)
    _set(node, "left", below[0])
    _set(node, "right", below[1])
    _set(node, "default", default)
    return node


def question_of(node: Split | Binary) -> Question | Multiway:
    """What an inner node asks."""
    return node.test if isinstance(node, Binary) else Multiway(node.feature, node.values)


def tree_from(table: TreeTable, position: int = 0) -> Tree:
    """The tree of a table, or its subtree at a position. No node is made until it is read."""
    node: Tree
    if table.arities[position]:
        tests = table.tests
        topic = tests.topics[tests.codes[table.inner.searchsorted(position)]]
        node = _new(Split) if topic.kind is Multiway else _new(Binary)
    else:
        node = trusted(Leaf, table.stats[position])
    return backed_by(node, _Unread(table, position))


def tree_table(tree: Tree) -> TreeTable:
    """The table of any tree. It stays with the tree, and so does all that is derived from it."""
    if (table := stored_table(tree)) is not None:
        return table
    every = list(nodes(tree))
    for node in every:
        if not is_like(node.stats, tree.stats):
            raise TreeError(
                f"the root has {tree.stats!r}, but a node below has {node.stats!r}, and all must "
                "be of numbers or of the same labels: join such trees with branch or graft"
            )
    inner = [node for node in every if not isinstance(node, Leaf)]
    made = TreeTable(
        [len(node.children) for node in every],
        [node.stats for node in every],
        map(question_of, inner),
        [node.default for node in inner],
    )
    backed_by(tree, lambda: made)
    return made


def stored_table(tree: Tree) -> TreeTable | None:
    """The table of a tree, if that needs no walk over its nodes."""
    check_tree(tree)
    source: Callable[[], TreeTable | None] | None = getattr(tree, "_source", None)
    return None if source is None else source()


def backed_by(tree: Tree, source: Callable[[], TreeTable | None]) -> Tree:
    """The same tree, told where to get its table. Given `None` there, it makes its own."""
    _set(tree, "_source", source)
    return tree


class _Unread:
    """The source of a node that has not been read: a table, and the node's position in it."""

    __slots__ = ("_known", "_position", "_table")

    def __init__(self, table: TreeTable, position: int) -> None:
        self._table, self._position = table, position
        # Threads may race to work something out. `setdefault` gives them all the first result, so
        # that `node.left is node.left` holds without a lock, which a fork could leave held.
        self._known: dict[str, Any] = {}

    def __call__(self) -> TreeTable:
        if "table" not in self._known:
            self._known.setdefault("table", self._table.subtree(self._position))
        return cast("TreeTable", self._known["table"])

    def node(self) -> Tree:
        """An equal node with its fields filled in."""
        return cast("Tree", self._known.setdefault("node", _read(self._table, self._position)))


def _read(table: TreeTable, start: int) -> Tree:
    """The node at a position: with all of its subtree if that is small, or over unread children."""
    stop, made = table.ends.item(start), list[Tree]()
    if stop - start > _MADE_TOGETHER:
        stop, made = start + 1, [tree_from(table, at) for at in table.children_of(start)[::-1]]
    inner = slice(*table.inner.searchsorted([start, stop]))
    tests, defaults = list(table.tests.take(inner)), table.defaults[inner].tolist()
    own = zip(table.arities[start:stop].tolist(), table.stats[start:stop], strict=True)
    for arity, stats in reversed(list(own)):
        if arity:
            made[-arity:] = [
                inner_node(stats, tests.pop(), defaults.pop(), made[: -arity - 1 : -1])
            ]
        else:
            made.append(leaf := _new(Leaf))
            _set(leaf, "stats", stats)
    return made[0]


def _check_stats(stats: object) -> None:
    if not isinstance(stats, Stats):
        raise TreeError(
            f"a node's stats are Counts, Moments, Sums or Rewards, not {type(stats).__name__}"
        )


def _check_inner(node: Split | Binary) -> None:
    _check_stats(node.stats)
    for child in node.children:
        check_tree(child)
    check_branching(question_of(node), len(node.children), node.default)


def _sample(items: Sized) -> slice:
    return slice(None, None, len(items) // _HASHED + 1)


def _own(node: Tree) -> tuple[Any, ...]:
    """All of a node but its children. The length tells the kind of node."""
    if isinstance(node, Leaf):
        return (node.stats,)
    if isinstance(node, Binary):
        return node.stats, node.test, node.default
    return node.stats, node.feature, typed(node.values), node.default


def _assemble(flat: Sequence[tuple[Any, ...]]) -> Tree:
    built: list[Tree] = []
    for own in reversed(flat):
        match own:
            case (stats,):
                built.append(trusted(Leaf, stats))
            case stats, test, default:
                built.append(trusted(Binary, stats, test, built.pop(), built.pop(), default))
            case stats, feature, (values, _), default:
                children = tuple(built.pop() for _ in values)
                built.append(trusted(Split, stats, feature, values, children, default))
    return built[0]


def _spelling(node: Tree) -> list[Tree | str]:
    start = f"{type(node).__name__}(stats={node.stats!r}"
    if isinstance(node, Leaf):
        return [start + ")"]
    end = f", default={node.default})"
    if isinstance(node, Binary):
        return [f"{start}, test={node.test!r}, left=", node.left, ", right=", node.right, end]
    first, *others = node.children
    return [
        f"{start}, feature={node.feature!r}, values={node.values!r}, children=(",
        first,
        *(piece for child in others for piece in (", ", child)),
        ")" + end,
    ]
