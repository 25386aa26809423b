"""Trees, Models and datasets full of the ties and missing cells that code gets wrong.

Values come from small pools, so that ties and repeats are common and not a rare accident. A tree is
drawn directly, with no builder between, and each node on its own, a leaf being the simplest choice.
So hypothesis can shrink a tree by making any branch a leaf, or by putting a subtree in its parent's
place.
"""

import warnings
from collections.abc import Collection, Mapping, Sequence
from datetime import date, datetime, timedelta
from fractions import Fraction
from functools import lru_cache
from operator import itemgetter
from typing import Any

from attrs import evolve, frozen
from hypothesis import strategies as st

from funtree.core.model import Model
from funtree.core.nodes import Leaf, Tree, inner_node
from funtree.core.questions import AtMost, IsKnown, Multiway, OneOf, Question
from funtree.core.schema import Feature, Schema, Task, implied_schema
from funtree.core.stats import Counts, Moments, Stats, combined
from funtree.core.values import Value, kind
from funtree.core.walk import leaf_count
from funtree.data.assemble import dataset
from funtree.data.dataset import Dataset
from funtree.errors import DataWarning, whole
from funtree.strategies.judging import judges, objective_names, tables_under
from funtree.support.numbers import Exact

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

ROW_TARGETS = st.sampled_from([0.0, 1.0, 2.0, 3.0, -1.0, 10.0, 0.1, 0.2, 0.3, 2.5])
_ROW_WEIGHTS = st.sampled_from([1.0, 2.0, 3.0, 0.0, 0.5, 1.1])
_LEAF_TARGETS = st.sampled_from(list[Exact]([0, 1, 2, 3, -1, 10, Fraction(1, 10), Fraction(5, 2)]))
_LEAF_WEIGHTS = st.sampled_from(list[Exact]([1, 2, 3, 4, 7, Fraction(1, 2), Fraction(1, 10)]))
_MASSES = st.sampled_from(list[Exact]([0, 1, 2, 0, 3, 1, 4, 7, Fraction(1, 2)]))

_DEEPEST = 20  # hypothesis abandons an example whose draws nest 100 deep


def trees(
    *,
    task: Task | None = None,
    max_leaves: int = 12,
    max_depth: int | None = None,
    max_features: int = 4,
    kinds: Collection[str] = COMMON_KINDS,
    text: Words = None,
    reachable: bool = True,
    verdicts: bool = False,
    objectives: bool | Collection[str] = False,
) -> st.SearchStrategy[Tree]:
    """Additive trees that mix `Split` and `Binary` nodes, of either task unless one is named.

    `text` draws the feature names, text categories and labels. `kinds` are some of `KINDS`.
    With `reachable=False` a node may ask what its ancestors have settled, so that some leaves
    are reached by no row. With `verdicts`, some nodes predict what their sums would not. With
    `objectives`, some trees are under one of `funtree.objectives`: any, or those of these names.
    """
    shape = _features(kinds, text, max_features), task, max_leaves, max_depth, text
    pairs = _features_and_trees(
        *shape, reachable=reachable, verdicts=verdicts, objectives=objectives
    )
    return pairs.map(itemgetter(1))


def models(
    *,
    task: Task | None = None,
    max_leaves: int = 12,
    max_depth: int | None = None,
    max_features: int = 4,
    kinds: Collection[str] = KINDS,
    text: Words = None,
    verdicts: bool = True,
    objectives: bool | Collection[str] = True,
    fillers: bool = True,
) -> st.SearchStrategy[Model]:
    """Models of `trees`, by default with every kind of feature, verdicts, objectives and fillers.

    The schema may hold features and levels that the tree does not ask about. A filler is a small
    tree on the other features.
    """
    words = None if text is None else text.filter(str.strip)  # a table reads blank text as missing
    shape = _features(kinds, words, max_features), task, max_leaves, max_depth, words
    pairs = _features_and_trees(*shape, verdicts=verdicts, objectives=objectives)

    @st.composite
    def models(draw: st.DrawFn) -> Model:
        features, tree = draw(pairs)
        asked = [each for each in features if fillers and each.name in implied_schema(tree)]
        filling = {one.name: draw(_fillers(one, features)) for one in asked if draw(st.booleans())}
        known = [
            each.feature(each.name not in filling and draw(st.booleans())) for each in features
        ]
        target = _target_name([each.name for each in features])
        return Model(tree, Schema(known, target, tree.stats.task), filling)

    return models()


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
    objectives: bool | Collection[str] = False,
) -> st.SearchStrategy[Dataset]:
    """Datasets of either task, unless `task` names one.

    Some have missing values and some have weights, unless `missing` or `weights` is false.

    `text` draws the feature names, text categories and labels. `kinds` are some of `KINDS`.
    With `objectives`, some are under one of `funtree.objectives`: any, or those of these names.
    """
    whole("max_rows", max_rows, least=whole("min_rows", min_rows, least=1))
    names = objective_names(objectives)
    words = None if text is None else text.filter(str.strip)  # a table reads blank text as missing
    tasks, feature_lists = st.sampled_from(tasks_of(task)), _features(kinds, words, max_features)

    @st.composite
    def datasets(draw: st.DrawFn) -> Dataset:
        chosen, features = draw(tasks), draw(feature_lists)
        blanks = [None] * (missing and draw(st.booleans()))
        weighted = weights and draw(st.booleans())
        judged = bool(names) and draw(st.booleans())
        # Mostly all are kept. To shrink this drops columns without disturbing any row.
        kept = features[: draw(st.sampled_from([*range(1, len(features)), *[None] * 9]))]
        row = st.tuples(
            st.sampled_from(draw(_labels(words))) if chosen == "classification" else ROW_TARGETS,
            _ROW_WEIGHTS if weighted else st.none(),
            *(st.sampled_from([*feature.values, *blanks]) for feature in features),
        )
        # A second list makes long tables common, and either can shrink to nothing.
        rows = draw(st.lists(row, max_size=max_rows))
        least = max(0, min_rows - len(rows))
        rows += draw(st.lists(row, min_size=least, max_size=max_rows - len(rows)))
        target, amounts, *columns = map(list, zip(*rows, strict=True))
        data = quiet_dataset(
            {feature.name: column for feature, column in zip(kept, columns, strict=False)},
            target,
            task=chosen,
            categorical=[feature.name for feature in kept if not feature.ordered],
            weight=None if not weighted else amounts if any(amounts) else [1.0] * len(rows),
        )
        return draw(tables_under(data, names)) if judged else data

    return datasets()


def quiet_dataset(
    columns: Mapping[str, Sequence[Value]], target: Sequence[Value], **options: Any
) -> Dataset:
    """A Dataset whose target is called y, without the advice that a user's table would get."""
    name = _target_name(columns)
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        return dataset({**columns, name: target}, target=name, keep=columns, **options)


def _target_name(features: Collection[str]) -> str:
    name = "y"
    while name in features:
        name += "_"
    return name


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

    def feature(self, gaps: bool) -> Feature:
        """What a schema would hold of a column of these values."""
        span = (self.values[0], self.values[-1]) if self.ordered else None
        levels = () if self.ordered else self.values
        return Feature(self.name, kind(self.values[0]), self.ordered, levels, span, gaps)


def _features_and_trees(
    feature_lists: st.SearchStrategy[list[_Askable]],
    task: Task | None,
    max_leaves: int,
    max_depth: int | None,
    text: Words,
    *,
    reachable: bool = True,
    verdicts: bool,
    objectives: bool | Collection[str],
) -> st.SearchStrategy[tuple[list[_Askable], Tree]]:
    tasks, names = st.sampled_from(tasks_of(task)), objective_names(objectives)
    whole("max_leaves", max_leaves, least=1)
    levels = _DEEPEST if max_depth is None else whole("max_depth", max_depth, least=0)

    @st.composite
    def pairs(draw: st.DrawFn) -> tuple[list[_Askable], Tree]:
        judge = draw(judges(chosen := draw(tasks), names, verdicts=verdicts))
        stats = _counts(draw(_labels(text))) if chosen == "classification" else _moments()
        features = draw(feature_lists)
        tree = draw(_nodes(stats, features, max_leaves, min(levels, _DEEPEST), reachable))
        return features, draw(judge(tree))

    return pairs()


def _fillers(filled: _Askable, features: Sequence[_Askable]) -> st.SearchStrategy[Tree]:
    """Small trees that predict one feature from the others: a mean, or one of its values."""
    stats = _moments() if isinstance(filled.values[0], float) else _counts(filled.values)
    return _nodes(stats, [each for each in features if each is not filled], 4, 3, True)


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
