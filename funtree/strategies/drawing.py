"""Trees and datasets full of the ties and missing cells that code gets wrong.

Values come from small pools, so that ties and repeats are common and not a rare accident. A tree is
drawn directly, with no builder between, and each node on its own, a leaf being the simplest choice.
So hypothesis can shrink a tree by making any branch a leaf, or by putting a subtree in its parent's
place. The rows, prunings and alphas for a given tree or Model aim at where its answers change.
"""

import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime, timedelta
from fractions import Fraction
from functools import lru_cache
from itertools import chain, pairwise
from math import inf
from operator import add, attrgetter
from random import Random
from typing import Any

import numpy as np
from attrs import evolve, frozen
from hypothesis import strategies as st
from toolz import concat, groupby

from funtree.core.branches import branch_conditions
from funtree.core.cells import EXAMPLES, beside, samples
from funtree.core.conditions import Condition
from funtree.core.model import Model, TreeOrModel, fillers_of, lifted, needs, tree_of
from funtree.core.nodes import Leaf, Tree, inner_node, tree_from, tree_table
from funtree.core.questions import AtMost, IsKnown, Multiway, OneOf, Question
from funtree.core.schema import Feature, Task
from funtree.core.stats import Counts, Moments, Stats, combined
from funtree.core.values import Value, in_order
from funtree.core.walk import leaf_count
from funtree.costs import Cost, error
from funtree.data.assemble import dataset
from funtree.data.dataset import Dataset
from funtree.errors import DataWarning, whole
from funtree.infer.rules import leaf_paths, rules
from funtree.pruning.path import pruning_path
from funtree.support.numbers import Exact, Number, non_negative

Words = st.SearchStrategy[str] | None

_FLOATS = st.floats(allow_nan=False, allow_infinity=False)
_ORDERED: dict[str, st.SearchStrategy[Value]] = {
    "number": st.integers(0, 9).map(float) | st.integers(-20, 20).map(lambda n: n / 10) | _FLOATS,
    "huge": st.integers(1, 9).map(lambda n: 2**53 + n),
    "date": st.integers(0, 9).map(lambda n: date(2024, 2, 25) + timedelta(days=n)),
    "datetime": st.datetimes(datetime(2024, 1, 1), datetime(2024, 1, 3)).map(
        lambda instant: instant.replace(fold=0)
    ),
    "time": st.times().map(lambda clock: clock.replace(fold=0)),
    "duration": st.timedeltas(timedelta(days=-2), timedelta(days=2)),
}
KINDS = ("number", "text", "boolean", "code", "huge", "date", "datetime", "time", "duration")
COMMON_KINDS = KINDS[:4]

_ROW_TARGETS = st.sampled_from([0.0, 1.0, 2.0, 3.0, -1.0, 10.0, 0.1, 0.2, 0.3, 2.5])
_ROW_WEIGHTS = st.sampled_from([1.0, 2.0, 3.0, 0.0, 0.5, 1.1])
_LEAF_TARGETS = st.sampled_from(list[Exact]([0, 1, 2, 3, -1, 10, Fraction(1, 10), Fraction(5, 2)]))
_LEAF_WEIGHTS = st.sampled_from(list[Exact]([1, 2, 3, 4, 7, Fraction(1, 2), Fraction(1, 10)]))
_MASSES = st.sampled_from(list[Exact]([0, 1, 2, 0, 3, 1, 4, 7, Fraction(1, 2)]))

_DEEPEST = 20  # hypothesis abandons an example whose draws nest 100 deep

_CUT, _KEEP = 0, 5  # cut a node, or keep all below it; choices between go on to its children

# Hypothesis drops a case of too many draws, so choices beyond these share one drawn seed.
_MOST_DRAWS = 64
_SEEDS = st.integers(0, 2**32)


def trees(
    *,
    task: Task | None = None,
    max_leaves: int = 12,
    max_depth: int | None = None,
    max_features: int = 4,
    kinds: Collection[str] = COMMON_KINDS,
    text: Words = None,
    reachable: bool = True,
) -> st.SearchStrategy[Tree]:
    """Additive trees that mix `Split` and `Binary` nodes, of either task unless one is named.

    `text` draws the feature names, text categories and labels. `kinds` are some of `KINDS`.
    With `reachable=False` a node may ask what its ancestors have settled, so that some leaves
    are reached by no row.
    """
    tasks, feature_lists = st.sampled_from(tasks_of(task)), _features(kinds, text, max_features)
    whole("max_leaves", max_leaves, least=1)
    levels = _DEEPEST if max_depth is None else whole("max_depth", max_depth, least=0)

    @st.composite
    def trees(draw: st.DrawFn) -> Tree:
        classes = draw(tasks) == "classification"
        stats = _counts(draw(_labels(text))) if classes else _moments()
        return draw(
            _nodes(stats, draw(feature_lists), max_leaves, min(levels, _DEEPEST), reachable)
        )

    return trees()


def datasets(
    *,
    task: Task | None = None,
    min_rows: int = 1,
    max_rows: int = 30,
    max_features: int = 4,
    kinds: Collection[str] = COMMON_KINDS,
    text: Words = None,
    missing: bool = True,
    weights: bool = True,
) -> st.SearchStrategy[Dataset]:
    """Datasets of either task unless one is named. Some have missing cells, and some weights.

    `text` draws the feature names, text categories and labels. `kinds` are some of `KINDS`.
    """
    whole("max_rows", max_rows, least=whole("min_rows", min_rows, least=1))
    words = None if text is None else text.filter(str.strip)  # a table reads blank text as missing
    tasks, feature_lists = st.sampled_from(tasks_of(task)), _features(kinds, words, max_features)

    @st.composite
    def datasets(draw: st.DrawFn) -> Dataset:
        chosen, features = draw(tasks), draw(feature_lists)
        blanks = [None] * (missing and draw(st.booleans()))
        weighted = weights and draw(st.booleans())
        row = st.tuples(
            st.sampled_from(draw(_labels(words))) if chosen == "classification" else _ROW_TARGETS,
            _ROW_WEIGHTS if weighted else st.none(),
            *(st.sampled_from([*feature.values, *blanks]) for feature in features),
        )
        # A second list makes long tables common, and each shrinks by dropping rows.
        rows = draw(st.lists(row, min_size=min_rows, max_size=max_rows))
        rows += draw(st.lists(row, max_size=max_rows - len(rows)))
        target, amounts, *columns = map(list, zip(*rows, strict=True))
        return quiet_dataset(
            {feature.name: column for feature, column in zip(features, columns, strict=True)},
            target,
            task=chosen,
            categorical=[feature.name for feature in features if not feature.ordered],
            weight=None if not weighted else amounts if any(amounts) else [1.0] * len(rows),
        )

    return datasets()


def rows_for(
    tree: TreeOrModel, *, missing: bool = True, unseen: bool = True, infinite: bool = True
) -> st.SearchStrategy[dict[str, Value]]:
    """One row, with a cell for each feature that the tree, or a filler of a Model, asks about.

    It is aimed at some leaf, so that deep leaves are met as often as shallow ones. Its cells lie
    on and beside thresholds, and may be missing, unseen categories or infinite. For a Model it may
    then lose a cell or two, and be aimed at some leaf of their fillers.
    """
    aims = [way.direct_rule().conditions for way in leaf_paths(tree)]
    detours = [
        (Condition(name, among=(), missing=True), *rule.conditions)
        for name, filler in (fillers_of(tree) if missing else {}).items()
        for rule in rules(filler)
    ]
    tables = map(tree_table, [tree_of(tree), *fillers_of(tree).values()])
    asked = groupby(attrgetter("feature"), concat(branch_conditions(t).values() for t in tables))
    pools = {
        name: [*_known_cells(feature, asked[name], unseen, infinite), *[None] * missing]
        for name, feature in needs(tree).items()
    }

    def aimed(conditions: Iterable[Condition]) -> st.SearchStrategy[dict[str, Value]]:
        fitting = {aim.feature: list(filter(aim.takes, pools[aim.feature])) for aim in conditions}
        options = [fitting.get(name) or pool for name, pool in pools.items()]
        return _one_of_each(options).map(lambda row: dict(zip(pools, row, strict=True)))

    direct = st.integers(0, len(aims) - 1).map(aims.__getitem__)
    if not detours:
        return direct.flatmap(aimed)
    further = st.lists(st.sampled_from(detours), max_size=2).map(concat)
    return st.builds(chain, direct, further).flatmap(aimed)


def datasets_for(
    tree: TreeOrModel, *, min_rows: int = 1, max_rows: int = 20
) -> st.SearchStrategy[Dataset]:
    """Labelled rows that the tree can be scored, validated or pruned on."""
    whole("max_rows", max_rows, least=whole("min_rows", min_rows, least=1))
    known, stats = needs(tree), tree_of(tree).stats
    targets = st.sampled_from(stats.labels) if stats.task == "classification" else _ROW_TARGETS

    def assembled(rows: Sequence[tuple[Mapping[str, Value], Value]]) -> Dataset:
        return quiet_dataset(
            {name: [row[name] for row, _ in rows] for name in known},
            [target for _, target in rows],
            task=stats.task,
            categorical=[name for name, need in known.items() if not need.ordered],
        )

    labelled = st.tuples(rows_for(tree), targets)
    return st.lists(labelled, min_size=min_rows, max_size=max_rows).map(assembled)


def _of_models(model: Model, trees: st.SearchStrategy[Tree]) -> st.SearchStrategy[Model]:
    return trees.map(model.with_tree)


@lifted(_of_models)
def prunings_of(tree: Tree, *, max_leaves: int | None = None) -> st.SearchStrategy[Tree]:
    """Any pruning of the tree, from the tree itself to the root alone, to which it shrinks."""
    table = tree_table(tree)
    leaves_before = table.leaves.searchsorted
    sizes = leaves_before(table.ends) - leaves_before(range(len(table)))
    most = sizes[0] if max_leaves is None else whole("max_leaves", max_leaves, least=1)

    @st.composite
    def prunings(draw: st.DrawFn) -> Tree:
        spare, pending, choices = most - 1, [0], _choices(draw)
        cut = np.zeros(len(table), bool)
        while pending:
            children = table.children[node := pending.pop()]
            choice = next(choices) if 0 < len(children) <= spare + 1 else _CUT
            if choice == _CUT:
                cut[node] = True
            elif choice == _KEEP and sizes[node] <= spare + 1:
                spare -= sizes[node] - 1
            else:
                spare -= len(children) - 1
                pending += reversed(children)
        return tree_from(table.collapsed(cut))

    return prunings()


def alphas_for(
    tree: TreeOrModel, *, cost: Cost = error, min_alpha: Number = 0, max_alpha: Number | None = None
) -> st.SearchStrategy[Fraction]:
    """Exact alphas at the tree's breakpoints, just to each side, and between and beyond them."""
    least = non_negative("min_alpha", min_alpha)
    breaks = sorted({step.alpha for step in pruning_path(tree, cost=cost)})
    most = (
        2 * max(least, *breaks) + 1 if max_alpha is None else non_negative("max_alpha", max_alpha)
    )
    if most < least:
        raise ValueError(f"max_alpha, {max_alpha}, is below min_alpha, {min_alpha}")
    points = sorted({least, most, *(alpha for alpha in breaks if least < alpha < most)})
    tiny = Fraction(1, 10**30)
    near = [a + (b - a) * t for a, b in pairwise(points) for t in (Fraction(1, 2), tiny, 1 - tiny)]
    return st.one_of(st.sampled_from(points), st.sampled_from(near or points))


def quiet_dataset(
    columns: Mapping[str, Sequence[Value]], target: Sequence[Value], **options: Any
) -> Dataset:
    """A Dataset whose target is called y, without the advice that a user's table would get."""
    name = "y"
    while name in columns:
        name += "_"
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        return dataset({**columns, name: target}, target=name, keep=columns, **options)


def tasks_of(task: Task | None) -> list[Task]:
    """The task that is asked for, or else both."""
    if task not in (None, "classification", "regression"):
        raise ValueError(f'task must be "classification", "regression" or None, not {task!r}')
    return [task] if task else ["classification", "regression"]


@frozen
class _Askable:
    """A feature, with the sorted values that its cells or thresholds are taken from.

    Below a question about it, `values` and `missing` say what is left to ask.
    """

    name: str
    ordered: bool
    values: tuple[Value, ...]
    missing: bool = True


def _features(kinds: Collection[str], text: Words, most: int) -> st.SearchStrategy[list[_Askable]]:
    """One or more features with distinct names."""
    if not kinds or not set(kinds) <= set(KINDS):
        raise ValueError(f"kinds must be some of {', '.join(KINDS)}, not {kinds!r}")
    whole("max_features", most, least=1)

    @st.composite
    def features(draw: st.DrawFn) -> list[_Askable]:
        count = draw(st.integers(1, most))
        if text is None:
            names = [f"x{i}" for i in range(count)]
        else:
            names = draw(st.lists(text, min_size=1, max_size=count, unique=True))
        chosen = [draw(st.sampled_from([kind for kind in KINDS if kind in kinds])) for _ in names]
        return [
            _Askable(name, kind in _ORDERED, draw(_pools(kind, text)))
            for name, kind in zip(names, chosen, strict=True)
        ]

    return features()


def _labels(text: Words) -> st.SearchStrategy[tuple[Value, ...]]:
    """Two or three sorted labels."""
    if text is None:
        return st.sampled_from([("a", "b"), ("a", "b", "c")])
    return _distinct(text, 3)


@lru_cache  # making a strategy takes longer than drawing from it
def _pools(kind: str, text: Words) -> st.SearchStrategy[tuple[Value, ...]]:
    match kind:
        case "boolean":
            return st.just((False, True))
        case "code":
            return st.integers(2, 4).map(lambda count: tuple(range(count)))
        case "text" if text is None:
            return st.integers(2, 5).map(lambda count: tuple("pqrst"[:count]))
        case "text" if text is not None:
            return _distinct(text, 5)
        case _:
            return _distinct(_ORDERED[kind], 6)


def _distinct(values: st.SearchStrategy[Value], most: int) -> st.SearchStrategy[tuple[Value, ...]]:
    return st.lists(values, min_size=2, max_size=most, unique=True).map(lambda v: tuple(sorted(v)))


@st.composite
def _nodes(
    draw: st.DrawFn,
    stats: st.SearchStrategy[Stats],
    features: Sequence[_Askable],
    leaves: int,
    levels: int,
    reachable: bool,
) -> Tree:
    """A subtree with at most so many leaves and levels."""
    askable = [each for each in features if len(each.values) > (not each.ordered)]
    if not (askable and levels and leaves > 1 and draw(st.integers(0, 3))):
        return Leaf(draw(stats))
    asked = draw(st.sampled_from(askable))
    question, default = _question(draw, asked, leaves)
    sides = _sides(asked, question, default)
    children: list[Tree] = []
    for side in sides:
        below = [side if reachable and each is asked else each for each in features]
        spare = leaves - len(sides) + len(children) + 1 - sum(map(leaf_count, children))
        share = spare if side is sides[-1] else -(-2 * spare // 3)
        children.append(draw(_nodes(stats, below, share, levels - 1, reachable)))
    return inner_node(combined(child.stats for child in children), question, default, children)


def _question(draw: st.DrawFn, asked: _Askable, leaves: int) -> tuple[Question | Multiway, int]:
    """A question about the feature, and its default child."""
    name, style = asked.name, draw(st.integers(0, 7))
    if style == 7 and asked.missing:
        return IsKnown(name), 1
    if asked.ordered:
        return AtMost(name, draw(st.sampled_from(asked.values))), draw(st.integers(0, 1))
    shuffled = draw(st.permutations(asked.values))
    seen = shuffled[: len(shuffled) - draw(st.integers(0, len(shuffled) - 2))]
    if style < 3:
        cut = draw(st.integers(1, len(seen) - 1))
        return OneOf(name, seen[:cut], seen[cut:]), draw(st.integers(0, 1))
    if style == 6 and asked.missing:
        values = (*sorted(seen[: leaves - 1]), None)
        return Multiway(name, values), len(values) - 1
    values = tuple(sorted(seen[:leaves]))
    return Multiway(name, values), draw(st.integers(0, len(values) - 1))


def _sides(asked: _Askable, question: Question | Multiway, default: int) -> list[_Askable]:
    """What each child can still be asked about the feature."""
    values = asked.values
    parts: list[Collection[Value]]
    match question:
        case AtMost(_, threshold):
            parts = [[v for v in values if v < threshold], [v for v in values if v > threshold]]
        case OneOf(_, left, right):
            parts = [left, right]
        case IsKnown():
            parts = [values, ()]
        case Multiway():
            parts = [()] * len(question.values)
    return [
        evolve(asked, values=tuple(sorted(part)), missing=asked.missing and i == default)
        for i, part in enumerate(parts)
    ]


def _counts(labels: tuple[Value, ...]) -> st.SearchStrategy[Stats]:
    masses = st.tuples(*[_MASSES] * len(labels))
    return masses.map(lambda mass: Counts(labels, mass if any(mass) else (1, *mass[1:])))


def _moments() -> st.SearchStrategy[Stats]:
    row = st.builds(lambda y, w: Moments(w, w * y, w * y * y), _LEAF_TARGETS, _LEAF_WEIGHTS)
    return st.lists(row, min_size=1, max_size=3).map(combined)


def _choices(draw: st.DrawFn) -> Iterator[int]:
    for _ in range(_MOST_DRAWS):
        yield draw(st.integers(_CUT, _KEEP))
    seed = draw(_SEEDS)
    random = Random(seed)
    while True:
        yield random.randint(_CUT, _KEEP) if seed else _CUT  # so that it still shrinks


def _one_of_each(options: Sequence[Sequence[Value]]) -> st.SearchStrategy[tuple[Value, ...]]:
    drawn = st.tuples(*map(st.sampled_from, options[:_MOST_DRAWS]))
    if not (others := options[_MOST_DRAWS:]):
        return drawn
    seeded = _SEEDS.map(lambda seed: tuple(map(Random(seed).choice, others)))
    return st.builds(add, drawn, seeded)


def _known_cells(
    feature: Feature, conditions: Sequence[Condition], unseen: bool, infinite: bool
) -> list[Value]:
    """Cells of the types that the tree holds, so that rows make a column of one type."""
    thresholds = in_order({bound for each in conditions for bound in each.bounds})
    named = {value for each in conditions for value in each.named}
    cells = in_order(named)
    for threshold in thresholds:
        near = [threshold, *beside(threshold)]
        if isinstance(threshold, float):
            cells += [float(n) for n in near if isinstance(n, float) or abs(n) < 2**53]
            cells += [inf, -inf]
        else:
            cells += [value for value in near if type(value) is type(threshold)]
    if unseen and named:
        cells += [value for value in samples([], named) if type(value) is type(cells[0])]
    finite = (cell for cell in cells if infinite or not isinstance(cell, float) or abs(cell) < inf)
    return list(dict.fromkeys(finite)) or [EXAMPLES[feature.kind] if feature.kind else 0.0]
