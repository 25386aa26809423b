"""From a tree and its table to a Model: the table's schema, and perhaps fillers.

A filler is a small tree that predicts one feature from the others, for when its cell is missing.
A Model whose tree is counted on further rows has its schema widened to them.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache, partial
from typing import cast

import numpy as np
from attrs import evolve
from toolz import concat

from funtree.core.counted import has_counts
from funtree.core.labels import for_table
from funtree.core.model import Model, TreeOrModel, fillers_of, needs, tree_of
from funtree.core.nodes import Binary, Leaf, Tree, tree_from, tree_table
from funtree.core.questions import AtMost, OneOf
from funtree.core.schema import Feature, Schema, implied_schema
from funtree.core.values import in_order, kind, sort_key
from funtree.core.walk import fold, with_children
from funtree.data.columns import (
    Categories,
    Column,
    Numbers,
    as_categories,
    categories,
    feature_of,
    is_nominal,
    most_decimals,
)
from funtree.data.dataset import Dataset, Stored, check_dataset
from funtree.data.digests import digest_of
from funtree.data.rows import columns_for, takes_booleans
from funtree.data.sources import find_columns
from funtree.errors import TreeError
from funtree.grow.cart import cart
from funtree.grow.monotone import trends_of
from funtree.grow.training import without_zero_weights
from funtree.routing.router import complete_columns
from funtree.stage import stage

_MOST_LABELS = 64


@stage
def model(
    tree: TreeOrModel,
    /,
    data: Dataset | Stored,
    *,
    fill: bool = False,
    monotone: Mapping[str, int] | None = None,
) -> Model:
    """The tree with the schema of the table that it was grown on, and that table's digest.

    The tree learnt nothing about missing cells in a column that had none. With `fill=True`, each
    such column that it asks about gets a filler, which predicts it from the other features.
    Give `monotone` as it was given to `cart`. No filler then reads those features, so their trends
    hold for rows with missing cells too.

    >>> from funtree import cart, dataset
    >>> data = dataset({"x": [1, 2, 9], "y": ["a", "a", "b"]})
    >>> model(cart(data), data=data)
    <Model of 'y' that asks about ['x']>
    """
    bare = for_table(tree_of(tree), data)
    if fill or not isinstance(data, Stored):
        check_dataset(data)
    bare = _asking_booleans(bare, data.schema)
    # A tree that was written by hand has counted no rows, and has learnt from none.
    made = Model(bare, data.schema, digests=[digest_of(data)] if has_counts(bare) else [])
    if fill:
        made = filling(cast("Dataset", data), monotone)(made)
    if not isinstance(tree, Model):
        return made
    return evolve(made, digests=(*tree.digests, *made.digests), guarantees=tree.guarantees)


def _asking_booleans(tree: Tree, schema: Schema) -> Tree:
    """The tree, with its cuts between 0 and 1 as tests of booleans where the table has those."""
    numbers = (name for name, each in implied_schema(tree).items() if takes_booleans(each))
    if not (names := {n for n in numbers if n in schema and schema[n].kind == "boolean"}):
        return tree
    table = tree_table(tree)
    tests = (
        OneOf(test.feature, {False}, {True})
        if isinstance(test, AtMost) and test.feature in names and test.threshold < 1
        else test
        for test in table.tests
    )
    return tree_from(evolve(table, tests=tests))


def filling(data: Dataset, monotone: Mapping[str, int] | None) -> Callable[[Model], Model]:
    """What gives Models of this table their fillers. Each is grown once, however many need it."""
    filler = cache(partial(_filler, data, unread=trends_of(monotone, data)))

    def filled(plain: Model) -> Model:
        complete = (name for name, feature in needs(plain).items() if not feature.gaps)
        return evolve(plain, fillers={name: filler(name) for name in complete})

    return filled


def _filler(data: Dataset, name: str, unread: Collection[str] = ()) -> Tree:
    """The filler of a feature that is never missing in this table. It never sees the target."""
    data = without_zero_weights(data)
    column = data.column(name)
    others = tuple(c for c in data.features if c.name != name and c.name not in unread)
    if isinstance(column, Numbers) and np.isfinite(column.values).all():
        table = Dataset(others, column, data.weights)
    else:
        labels = _few_labels(column)
        table = Dataset(others, labels, data.weights).take(~labels.missing())
    return fold(cart(table, max_depth=6, min_leaf=5), _merged)


def _merged(node: Tree, below: Sequence[Tree]) -> Tree:
    """A question whose every answer gives the node's own prediction need not be asked."""
    predicted = node.stats.prediction
    idle = all(not child.children and child.stats.prediction == predicted for child in below)
    return Leaf(node.stats) if idle else with_children(node, below)


def _few_labels(column: Column) -> Categories:
    """The commonest of unordered levels; or ordered values, each moved to a nearby quantile."""
    found = as_categories(column)
    counts = np.bincount(found.codes, minlength=len(found.levels))
    codes = np.flatnonzero(counts)
    recoded = dict(zip(codes.tolist(), codes.tolist(), strict=True))
    if is_nominal(column):
        commonest = np.argsort(-counts, kind="stable")[: min(len(codes), _MOST_LABELS)].tolist()
        recoded = {code: code for code in commonest}
    elif len(codes) > _MOST_LABELS:
        running = np.cumsum(counts)
        groups = (running[codes] - 1) * _MOST_LABELS // len(found)
        middles = np.searchsorted(running, (groups + 0.5) * len(found) / _MOST_LABELS)
        recoded = dict(zip(codes.tolist(), middles.tolist(), strict=True))
    values = (
        found.levels[recoded[code]] if code in recoded else None for code in range(len(counts))
    )
    return categories(column.name, found.codes, values)


def table_for(model: Model, data: Dataset) -> Dataset:
    """The table as a Model sees it: under its names, filled in, and without what it left out."""
    filled = complete_columns(model, data)[1] if model.fillers else {}
    features = {c.name: c for c in data.features if c.name not in model.schema.ignored}
    for name, own in find_columns(model.schema, list(features), model.schema).items():
        column = evolve(features[own], name=name)
        features[own] = _in_place_of(column, filled[name]) if name in model.fillers else column
    return evolve(data, features=tuple(features.values()))


def _in_place_of(column: Column, filled: Column) -> Column:
    """A filled column, with its levels in the table's order."""
    if not isinstance(filled, Categories):
        return filled
    if not isinstance(column, Categories) or not column.ordered:
        return categories(column.name, filled.codes, filled.levels)
    places = {level: i for i, level in enumerate(dict.fromkeys([*column.levels, *filled.levels]))}
    codes = np.array([places[level] for level in filled.levels], np.int32)[filled.codes]
    return evolve(column, codes=codes, levels=tuple(places))


def widened(model: Model, data: Dataset | Stored, **_: object) -> Model:
    """The Model with this table's digest, and its levels, ranges and missing cells too."""
    schema, asked = model.schema, model.needs
    # The features that the Model asks about count as it reads them, however the table holds them.
    if isinstance(data, Stored):
        read = data.sum_blocks([model], partial(_as_read, asked), united)
    else:
        read = _as_read(asked, without_zero_weights(data))
    whole = data.schema
    names = find_columns([name for name in schema if name not in asked], list(whole), schema)
    others = [evolve(whole[own], name=name) for name, own in names.items()]
    features = united(schema.features, [*read, *others])
    weight, exposure = whole.weight or schema.weight, whole.exposure or schema.exposure
    schema = evolve(schema, features=features, weight=weight, exposure=exposure)
    schema = evolve(schema, unnamed_weights=whole.unnamed_weights)  # its counts will be of these
    return evolve(model, schema=schema, digests=(*model.digests, digest_of(data)))


def _as_read(asked: Schema, data: Dataset) -> list[Feature]:
    _, columns = columns_for(data, asked)
    return [
        feature_of(as_categories(c) if asked[name].levels else c) for name, c in columns.items()
    ]


def united(some: Iterable[Feature], more: Iterable[Feature]) -> list[Feature]:
    """The features of both, with those of one name made one."""
    features = {each.name: each for each in some}
    for each in more:
        features[each.name] = _wider(features[each.name], each) if each.name in features else each
    return list(features.values())


def _wider(old: Feature, new: Feature) -> Feature:
    """The old feature, with whatever the new one has of its kind. New ordered levels come last."""
    gaps = new.gaps or old.gaps
    if old.kind is None:  # it had no known cell
        return evolve(new, gaps=gaps)
    levels = [v for v in new.levels if kind(v) == old.kind and v not in old.categories]
    if old.levels:
        every = [*old.levels, *levels]
        return evolve(old, levels=every if old.ordered else in_order(every), gaps=gaps)
    ends = [*(old.range or ()), *levels, *(new.range if new.range and new.kind == old.kind else ())]
    span = (min(ends, key=sort_key), max(ends, key=sort_key)) if ends else None
    decimals = most_decimals(old.decimals, new.decimals) if new.range else old.decimals
    return evolve(old, range=span, gaps=gaps, decimals=decimals)


def joined_model(tree: Binary, left: TreeOrModel, right: TreeOrModel) -> Model:
    """The Model of a tree whose two sides came from these, of which at least one is a Model."""
    fillers = {**fillers_of(left), **fillers_of(right)}
    for name, filler in fillers.items():
        asking = (side for side in (left, right) if name in implied_schema(tree_of(side)))
        if name == tree.feature or any(fillers_of(side).get(name) != filler for side in asking):
            raise TreeError(
                f"a Model fills in {name!r} before any question is asked, which would change the "
                "test or the other side: branch on the Model's tree, then make a model of the whole"
            )
    models = [side for side in (left, right) if isinstance(side, Model)]
    schemas, digests = [each.schema for each in models], concat(each.digests for each in models)
    features = united(schemas[0].features, schemas[-1].features)
    known = {each.name for each in features}
    features += [each for each in implied_schema(tree).features if each.name not in known]
    schema, given = evolve(schemas[0], features=features), models[0].guarantees
    return Model(tree, schema, fillers, digests=digests, guarantees=given or models[-1].guarantees)
