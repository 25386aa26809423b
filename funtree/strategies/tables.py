"""Small datasets, full of the ties, repeats and gaps that builders get wrong."""

import warnings
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from hypothesis import strategies as st

from funtree.core.model import needs
from funtree.core.nodes import Tree
from funtree.core.schema import Task
from funtree.core.stats import Counts
from funtree.core.values import Value
from funtree.data.assemble import dataset
from funtree.data.dataset import Dataset
from funtree.errors import DataWarning, whole
from funtree.strategies.features import (
    COMMON_KINDS,
    Text,
    check_kinds,
    check_task,
    feature_lists,
    label_sets,
    tasks,
)
from funtree.strategies.given_tree import rows_for

_TARGETS = st.sampled_from([0.0, 1.0, 2.0, 3.0, -1.0, 10.0, 0.1, 0.2, 0.3, 2.5])
_WEIGHTS = st.sampled_from([1.0, 2.0, 3.0, 0.0, 0.5, 1.1])


def datasets(
    *,
    task: Task | None = None,
    min_rows: int = 1,
    max_rows: int = 30,
    max_features: int = 4,
    kinds: Collection[str] = COMMON_KINDS,
    text: Text = None,
    missing: bool = True,
    weights: bool = True,
) -> st.SearchStrategy[Dataset]:
    """Datasets of either task unless one is named. Some have missing cells, and some weights.

    `text` draws the feature names, text categories and labels. `kinds` are some of `KINDS`.
    """
    check_task(task)
    check_kinds(kinds)
    whole("max_rows", max_rows, least=whole("min_rows", min_rows, least=1))
    whole("max_features", max_features, least=1)
    words = None if text is None else text.filter(str.strip)  # a table reads blank text as missing

    @st.composite
    def datasets(draw: st.DrawFn) -> Dataset:
        chosen = draw(tasks(task))
        features = draw(feature_lists(kinds, words, max_features))
        gaps = [None] * (missing and draw(st.booleans()))
        weighted = weights and draw(st.booleans())
        row = st.tuples(
            st.sampled_from(draw(label_sets(words))) if chosen == "classification" else _TARGETS,
            _WEIGHTS if weighted else st.none(),
            *(st.sampled_from([*feature.values, *gaps]) for feature in features),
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


def datasets_for(
    tree: Tree, *, min_rows: int = 1, max_rows: int = 20
) -> st.SearchStrategy[Dataset]:
    """Labelled rows that the tree can be scored, validated or pruned on."""
    whole("max_rows", max_rows, least=whole("min_rows", min_rows, least=1))
    known, stats = needs(tree), tree.stats
    targets = st.sampled_from(stats.labels) if isinstance(stats, Counts) else _TARGETS

    def assembled(rows: Sequence[tuple[Mapping[str, Value], Value]]) -> Dataset:
        return quiet_dataset(
            {name: [row[name] for row, _ in rows] for name in known},
            [target for _, target in rows],
            task="classification" if isinstance(stats, Counts) else "regression",
            categorical=[name for name, need in known.items() if not need.ordered],
        )

    labelled = st.tuples(rows_for(tree), targets)
    return st.lists(labelled, min_size=min_rows, max_size=max_rows).map(assembled)


def quiet_dataset(
    columns: Mapping[str, Sequence[Value]], target: Sequence[Value], **options: Any
) -> Dataset:
    """A Dataset whose target is called y, without the advice that a user's table would get."""
    name = "y"
    while name in columns:
        name += "_"
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        return dataset({**columns, name: target}, target=name, keep=columns, **options)
