"""Each row's interval or set of labels, from a Model that `conformal` has calibrated."""

import json
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from operator import attrgetter, contains
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from funtree.core.calibration import Calibration, LabelSets, Margins, level_text
from funtree.core.model import Model, TreeOrModel, guarantee_of, tree_of
from funtree.core.nodes import tree_table
from funtree.core.stats_column import Positions
from funtree.core.values import Value
from funtree.data.columns import Categories, as_array
from funtree.data.text import cell_text
from funtree.errors import TreeError
from funtree.infer.exact_sums import Scaled, exact_total
from funtree.infer.holdout import HeldRows, Holdout, truths_for
from funtree.infer.predict import Routed, reached, routed
from funtree.infer.ties import tie_tree
from funtree.objectives.plain import Floats, numeric_objective_of
from funtree.routing.layout import layout_of
from funtree.routing.router import route
from funtree.stage import stage
from funtree.support.figures import figure, percent
from funtree.support.numbers import Exact, exact, nearest

Kind = TypeVar("Kind", bound=Calibration)


@stage
def predict_interval(model: Model, rows: Any) -> tuple[Floats, Floats]:
    """The low and high ends of each row's interval, both of which belong to it."""
    margins = calibration_for(model, Margins, "predict_interval")
    return intervals(margins, reached(model, rows))


@stage
def predict_set(model: Model, rows: Any) -> NDArray[np.object_]:
    """A frozenset of labels for each row. It always holds the label that `predict` gives."""
    sets = calibration_for(model, LabelSets, "predict_set")
    return label_sets(sets, reached(model, rows), frozenset)


def calibration_for(subject: TreeOrModel, kind: type[Kind], asker: str) -> Kind:
    """A Model's calibration, provided that it has one of the kind that something needs."""
    if (task := tree_of(subject).stats.task) != kind.task:
        other = LabelSets if kind is Margins else Margins
        raise TreeError(asker + f" is for {kind.task}, and a {task} tree gives {other.noun}")
    if (found := guarantee_of(subject, kind)) is None:
        raise TreeError(
            asker + " needs a calibration, which this tree lacks: get one from conformal(), or "
            "from funtree fit --cover"
        )
    return found


def intervals(calibration: Margins, found: Routed) -> tuple[Floats, Floats]:
    """`predict_interval`, of rows that have been routed."""
    predicted, margins = found.predictions(), calibration.array[found.leaf_ids()]
    least = numeric_objective_of(found.table.stats).least_target
    return np.maximum(predicted - margins, least), predicted + margins


def label_sets(
    calibration: LabelSets, found: Routed, form: Callable[[list[Value]], Any]
) -> NDArray[np.object_]:
    """Each row's labels in some form, which is made once for each set."""
    distinct, codes = calibration.coded
    labels = found.table.stats[0].labels
    forms = (form([labels[place] for place in each]) for each in distinct)
    return np.fromiter(forms, object, len(distinct))[codes[_outcomes(calibration, found)]]


def _outcomes(calibration: LabelSets, found: Routed) -> Positions:
    """Each row's leaf, or one past the last leaf if it has the label of the tie."""
    leaves = found.leaf_ids()
    if (tie := calibration.tie) is not None:
        rows, table = np.flatnonzero(leaves == tie.leaf), tree_table(tie_tree(tie))
        columns = {
            each.feature: found.completed[each.feature].take(rows) for each, _, _ in tie.exits
        }
        is_in = table.stats.each(attrgetter("prediction"), bool)
        leaves[rows[is_in[route(layout_of(table), len(rows), columns)]]] = len(calibration.sets)
    return leaves


def covering_columns(
    subject: TreeOrModel, found: Routed, form: Callable[[list[Value]], Any]
) -> dict[str, NDArray[Any]]:
    """What a calibration adds to a file of predictions: `low` and `high`, or `set`."""
    match guarantee_of(subject, Calibration):
        case Margins() as margins:
            return dict(zip(("low", "high"), intervals(margins, found), strict=True))
        case LabelSets() as sets:
            return {"set": label_sets(sets, found, form)}
    return {}


def set_text(labels: Iterable[Value]) -> str:
    """A set where only text will do, as in CSV and SQL: a JSON array, whatever the labels hold.

    >>> print(set_text(["no", 'yes, "soon"']), set_text([1, 10]))
    ["no", "yes, \\"soon\\""] [1, 10]
    """
    return json.dumps(list(labels), ensure_ascii=False, default=cell_text)


def coverage(subject: TreeOrModel, held: Holdout) -> dict[str, Any]:
    """The `level`, `coverage` and `mean_size` on some rows, if there is a calibration."""
    if (calibration := guarantee_of(subject, Calibration)) is None:
        return {}
    hits, size = held.sums([subject], partial(_covered, subject, calibration))
    level = float(calibration.level)
    return {"level": level, "coverage": hits / held.rows, "mean_size": nearest(size, held.rows)}


def _covered(subject: TreeOrModel, calibration: Calibration, rows: HeldRows) -> list[Exact]:
    """How many rows have their target covered, and the exact total of their sizes or widths."""
    found, target = routed(subject, rows.data), rows.data.target
    if isinstance(calibration, Margins):
        (low, high), amounts = intervals(calibration, found), np.asarray(as_array(target), float)
        hits = int(np.count_nonzero((low <= amounts) & (amounts <= high)))
        return [hits, exact_total([Scaled(high - low, 0)])]
    assert isinstance(calibration, LabelSets) and isinstance(target, Categories)
    sets = label_sets(calibration, found, frozenset).tolist()
    truths = truths_for(target, tree_of(subject).stats.labels)
    hits = sum(map(contains, sets, map(truths.__getitem__, target.codes.tolist())))
    return [hits, sum(map(len, sets))]


def coverage_text(figures: Mapping[str, Any], *, of_sets: bool) -> str:
    """The figures of `coverage` as a sentence."""
    return (
        f"The {level_text(exact(figures['level']))} {'sets' if of_sets else 'intervals'} cover "
        f"{percent(figures['coverage'], 3)} of the rows, and "
        f"{size_text(figures['mean_size'], of_sets=of_sets)}."
    )


def size_text(mean_size: Any, *, of_sets: bool) -> str:
    if of_sets:
        return f"hold {figure(mean_size, 3)} label{'s' * (mean_size >= 1.005)} on average"
    return f"are {figure(mean_size, 4)} wide on average"
