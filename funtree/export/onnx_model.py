"""A tree as an ONNX model: the twin of `routing/`, in operators on whole columns.

The graph holds the arrays of the tree's layout, and a loop moves all rows down one level at a time.
ONNX has an operator for trees, `TreeEnsemble`, but some releases of onnxruntime misroute rows in it
without a word, and a large set of categories or a deep tree can crash them.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from math import inf, nan
from operator import attrgetter
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from funtree.core.calibration import LabelSets, Margins
from funtree.core.model import TreeOrModel, fillers_of, guarantee_of, needs, schema_of
from funtree.core.nodes import Tree, tree_table
from funtree.core.schema import Feature, implied_schema
from funtree.core.stats import Counts
from funtree.core.tree_table import TreeTable
from funtree.core.values import Value, kind
from funtree.data.columns import categories
from funtree.data.text import cell_text
from funtree.errors import TreeError
from funtree.export.captions import banner, prediction_name
from funtree.export.covers import Covers, covers_for
from funtree.export.onnx_cells import UNITS, AnySlot, Input, exact_array
from funtree.export.onnx_graph import Graph, Tensor
from funtree.infer.predict import shares
from funtree.objectives.plain import numeric_objective_of
from funtree.routing.descend import DEFAULT, HIGH, LOW, SLOT, Routes
from funtree.routing.equations import EquationArrays
from funtree.routing.layout import lay_out
from funtree.stage import stage

Reader: TypeAlias = Callable[[AnySlot], Tensor]


@stage
def to_onnx(tree: TreeOrModel, /) -> bytes:
    """The file of an ONNX model that answers as `predict` does. It needs the `onnx` extra.

    Each feature that the tree needs is an input of that name, with a cell for each row. Text is a
    string, and the empty one is missing, as is `None` unless a category has that name. A date is an
    int64 of days since 1970, and another time one of microseconds, with numpy's NaT for a missing
    cell. Any other cell is a double, or NaN.

    The outputs are `prediction`, a classifier's `probabilities`, and `leaf`. A Model that
    `conformal` has calibrated adds `low` and `high`, or `set`. The model's description says what
    each input and output holds.
    """
    try:
        return _model(tree)
    except UnicodeEncodeError as error:
        raise TreeError(f"ONNX holds text in UTF-8, which cannot spell {error.object!r}") from None


def _model(subject: TreeOrModel) -> bytes:
    has_sets, has_margins = (guarantee_of(subject, each) for each in (LabelSets, Margins))
    covers = covers_for(subject, "set" if has_sets else "interval" if has_margins else "prediction")
    features = _features(subject)
    graph, fillers = Graph(each.name for each in features), fillers_of(subject)
    shown = [implied_schema(tree) for tree in (covers.tree, *fillers.values())]
    inputs = {
        f.name: Input(
            graph, f, (v for each in shown if f.name in each for v in each[f.name].levels)
        )
        for f in features
    }
    roots = graph("Expand", [[0]], graph("Shape", features[0].name) if features else [1])

    def as_given(slot: AnySlot) -> Tensor:
        return inputs[slot.feature].read(slot)

    @cache
    def filler_leaves(name: str) -> Tensor:
        return _leaves(graph, fillers[name], as_given, roots)

    def filled(slot: AnySlot) -> Tensor:
        name, given = slot.feature, as_given(slot)
        if name not in fillers:
            return given
        table = tree_table(fillers[name])
        values = [stats.prediction for stats in table.stats.take(table.leaves)]
        readings = slot.read(categories(name, np.arange(len(values)), values))
        guessed = graph("Gather", readings, filler_leaves(name))
        return graph("Where", graph("IsNaN", given), guessed, given)

    leaves = _leaves(graph, covers.tree, filled, roots)
    for output in _outputs(graph, covers, filled, leaves):
        graph.output(*output)
    labels = getattr(covers.tree.stats, "labels", ())
    return graph.serialised(banner(subject) or "A decision tree", _metadata(labels, features))


def _metadata(labels: Sequence[Value], features: Sequence[Feature]) -> dict[str, str]:
    """What a caller needs to know and the types do not show, in JSON."""
    facts = {
        "labels": _listed(labels),
        "levels": {each.name: _listed(each.levels) for each in features if each.levels},
        "units": {each.name: UNITS[each.kind] for each in features if each.kind in UNITS},
    }
    return {key: json.dumps(value, ensure_ascii=False) for key, value in facts.items()}


def _listed(values: Sequence[Value]) -> list[Any]:
    return [x if isinstance(x, int | float) and abs(x) < inf else cell_text(x) for x in values]


def _features(subject: TreeOrModel) -> Sequence[Feature]:
    """Those that are inputs. A lone leaf takes any first one, to learn how many rows there are."""
    features = needs(subject).features or schema_of(subject).features[:1]
    for name in (each.name for each in features):
        if name in ("", "prediction") or "\0" in name:
            why = (
                "that is the name of its output" if name == "prediction" else "it is no name there"
            )
            raise TreeError(f"an ONNX model cannot have the input {name!r}, as {why}: rename it")
    return features


def _outputs(graph: Graph, covers: Covers, read: Reader, leaves: Tensor) -> Iterator[Any]:
    """The name, the meaning, the tensor, the type and any width of each output."""

    def by_leaf(name: str, meaning: str, values: NDArray[Any]) -> tuple[Any, ...]:
        return name, meaning, graph("Gather", values, leaves), values.dtype, *values.shape[1:]

    table, root = tree_table(covers.tree), covers.tree.stats
    stats = table.stats.take(table.leaves)
    if root.task == "classification":
        order = json.dumps(_listed(root.labels), ensure_ascii=False)
        unit = UNITS.get(kind(root.labels[0]))
        labels = _labels(root.labels)[stats.each(attrgetter("predicted"), int)]
        yield by_leaf("prediction", f"the label, in {unit}" if unit else "the label", labels)
    else:
        predicted = _amounts(graph, table, read, leaves)
        yield "prediction", f"the {prediction_name(root)}", predicted, float
    if isinstance(root, Counts):
        yield by_leaf("probabilities", f"those of {order}, in that order", shares(root, stats))
    yield by_leaf("leaf", "the leaf's number, from 0", np.array(covers.leaves))
    if covers.sets:
        members = np.array([[y in each for y in root.labels] for each in covers.sets])
        yield by_leaf("set", f"whether each of {order} is in the calibrated set", members)
    if covers.margins:
        margins = graph("Gather", np.array(covers.margins, float), leaves)
        least = float(numeric_objective_of(root).least_target)
        low = graph("Max", graph("Sub", predicted, margins), least)
        for side, end in ("low", low), ("high", graph("Add", predicted, margins)):
            yield side, f"the {side} end of the calibrated interval", end, float


def _labels(labels: Sequence[Value]) -> NDArray[Any]:
    if all(isinstance(each, int) and -(2**63) <= each < 2**63 for each in labels):
        return np.array(labels)  # booleans stay booleans
    return exact_array(labels, kind(labels[0]), "the labels")


def _leaves(graph: Graph, tree: Tree, read: Reader, roots: Tensor) -> Tensor:
    """The number of the leaf that each row reaches."""
    table, at = tree_table(tree), roots
    if table.depth:
        # Sorted levels give the same codes in every process, which sets of them would not.
        layout = lay_out(table, {each.name: each.levels for each in implied_schema(tree).features})
        cells = graph.stack(map(read, layout.slots))
        at = graph.iterate(lambda at: _step(graph, layout.routes, cells, at), roots, layout.depth)
    return graph("Gather", np.cumsum(table.arities == 0) - 1, graph("Squeeze", at, [0]))


def _step(graph: Graph, routes: Routes, cells: Tensor, at: Tensor) -> Tensor:
    """The twin of `descend.step`: the node that each row goes to next.

    A cell is neither above its limit nor within it if either is NaN, and then takes the default.
    A category that the node names is carried on from there by the distance to its own child.
    """

    def take(values: NDArray[Any], places: Tensor) -> Tensor:
        return graph("GatherElements", values.reshape(1, -1), places, axis=1)

    links, size = routes.links.astype(np.int64), len(routes.links)
    cell = graph("GatherElements", cells, take(links[:, SLOT], at), axis=0)
    limit, edge = take(routes.limits, at), at
    for comparison, column in ("LessOrEqual", 1), ("Greater", 2):
        holds = graph.cast(graph(comparison, cell, limit), np.int64)
        edge = graph("Add", edge, graph("Mul", holds, column * size))
    onward = take(links[:, [DEFAULT, LOW, HIGH]].T, edge)
    if not len(routes.codes):
        return onward
    is_coded = np.isnan(routes.limits)
    starts = np.where(is_coded, np.arange(size) * (routes.codes.max() + 2), nan)
    nodes = np.flatnonzero(is_coded)
    nodes = nodes[np.argsort(links[nodes, LOW])]
    owners = np.repeat(nodes, links[nodes, HIGH] - links[nodes, LOW])
    keys, distances = starts[owners] + routes.codes, routes.targets - links[owners, DEFAULT]
    asked, named = graph("Add", take(starts, at), cell), routes.codes % 1 == 0
    return graph("Add", onward, graph.look_up(asked, keys[named], distances[named], 0))


def _amounts(graph: Graph, table: TreeTable, read: Reader, leaves: Tensor) -> Tensor:
    """A regression tree's predictions. Equations are added up as `EquationArrays` adds them."""
    stats = table.stats.take(table.leaves)
    if not any(each.terms for each in stats.equations()):
        return graph("Gather", stats.numbers(), leaves)
    arrays = EquationArrays.of([each.equation or each.prediction for each in stats])
    counts = np.diff(arrays.starts)
    # A matrix with a column for each row. Short equations end with one more term, which is zero.
    turns = np.arange(counts.max())[:, None]
    by_leaf = np.where(turns < counts, arrays.starts[:-1] + turns, len(arrays.slot))
    terms = graph("Gather", by_leaf, leaves, axis=1)

    def of_terms(values: NDArray[Any]) -> Tensor:
        return graph("Gather", np.pad(values, (0, 1)), terms)

    def clipped(values: Tensor, low: Tensor, high: Tensor) -> Tensor:
        return graph("Min", graph("Max", values, low), high)

    cells = graph("GatherElements", graph.stack(map(read, arrays.slots)), of_terms(arrays.slot))
    coefficient, low, high, missing = map(of_terms, arrays.by_term)
    values = graph("Mul", coefficient, clipped(cells, low, high))
    if len(arrays.keys):
        keys = graph("Add", graph.cast(graph("Mul", terms, arrays.codes), float), cells)
        named = graph.look_up(keys, arrays.keys.astype(float), arrays.amounts, nan)
        effects = graph("Where", graph("IsNaN", named), coefficient, named)
        values = graph("Where", of_terms(arrays.coded), effects, values)
    values = graph("Where", graph("IsNaN", cells), missing, values)
    total, low, high = (graph("Gather", each, leaves) for each in arrays.by_node)
    for turn in range(len(turns)):
        total = graph("Add", total, graph("Gather", values, turn))
    return clipped(total, low, high)
