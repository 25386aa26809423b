"""Another model as the teacher: what it predicts for a table's rows, and for made-up ones."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from math import prod
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from attrs import evolve

from funtree.core.stats_column import Positions
from funtree.core.wording import format_row, listing
from funtree.data.columns import MISSING, Categories, Column, Numbers, as_categories
from funtree.data.dataset import Dataset, Unnamed, check_targets
from funtree.data.labels import as_label
from funtree.data.native import as_frame
from funtree.data.sources import cells_of, column_of, listed, paired
from funtree.errors import DataError, at_row, option
from funtree.selection.holding_back import rows_held_back
from funtree.selection.splitters import has_weight
from funtree.support.figures import counted, figure

Teacher: TypeAlias = Callable[[Any], Any]

_ANSWERS = "teacher(rows)"  # their name in a message
_SHARE = Fraction(1, 5)
_MOST_HELD = 5_000  # rows, which fix a share to within 1.4 points, 19 times in 20


class Imitation(NamedTuple):
    """A table in two parts, with the teacher's predictions for a target and no objective."""

    kept: Dataset
    held: Dataset
    held_back: Positions  # the rows of `held` in the whole table


def imitation(data: Dataset, teacher: Teacher, seed: int) -> Imitation:
    """The rows of positive weight, as the teacher labels them."""
    if not callable(teacher):
        raise ValueError(
            f"teacher must be a function from rows to predictions, not a {type(teacher).__name__}: "
            "give an estimator's predict, or predictor(tree)"
        )
    if not data.features:
        raise DataError("the table has no features to give the teacher")
    used = np.flatnonzero(has_weight(data))
    rows = data.part(used)
    target = predictions(teacher, rows, rows.features, data.row_numbers()[used])
    if data.objective is not None:  # which will price these predictions
        check_targets(data.objective, evolve(target, name=_ANSWERS))
    rows = evolve(rows, target=target, objective=None, exposure=None, auxiliary=())
    kept, held = rows_held_back(rows, min(_SHARE, Fraction(_MOST_HELD, len(rows))), seed, None)
    return Imitation(rows.part(kept), rows.part(held), used[held])


def predictions(
    teacher: Teacher, data: Dataset, columns: Sequence[Column], numbers: Positions | None = None
) -> Categories | Numbers:
    """The teacher's answers, in the form of the table's target. Made-up rows have no `numbers`."""
    found, target = _answers(teacher, data, columns), data.target

    def refuse(bad: Any, what: str) -> None:
        if np.any(bad):
            row = np.flatnonzero(bad)[:1]
            cell, *cells = (each.take(row).cells()[0] for each in (found, *columns))
            made_up = "the made-up row " + format_row(dict(zip(data.names, cells, strict=True)))
            where = made_up if numbers is None else at_row(numbers[row.item()])
            value = "a missing value" if cell is None else repr(cell)
            raise DataError(f"the teacher predicts {value} for " + where + f", but {what}")

    refuse(found.missing(), "it must answer every row")
    if isinstance(target, Categories):
        found, places = as_categories(found), {k: i for i, k in enumerate(target.levels)}
        recode = [places.get(as_label(target.levels, each), MISSING) for each in found.levels]
        codes = np.array(recode, np.int32)[found.codes]
        hint = ": give labels, not probabilities or scores" * (float in map(type, found.levels))
        refuse(codes == MISSING, f"the labels are {listing(target.levels, 80)}{hint}")
        return evolve(target, codes=codes)
    refuse(found.kind != "number", f"{target.name!r} is for regression, and needs numbers")
    values = np.array(found.values if isinstance(found, Numbers) else found.cells(), float)
    refuse(np.isinf(values), "a prediction must be finite")
    return Numbers(target.name, values)


def _answers(teacher: Teacher, data: Dataset, columns: Sequence[Column]) -> Column:
    """One cell for each row. The teacher gets a frame of its own, and may change it."""
    frame = as_frame(columns, data.native_types, named=not isinstance(data.header, Unnamed))
    rows, index = len(frame), getattr(frame, "index", None)
    try:
        given = teacher(frame)
    except Exception as error:
        error.add_note(_handed(frame, data))
        raise
    shape = given.shape if hasattr(given, "shape") else np.array(given, object).shape
    if shape[:1] != (rows,):
        gave = counted(shape[0], "prediction") if shape else f"a {type(given).__name__}"
        raise DataError(f"the teacher gave {gave} for {counted(rows, 'row')}: give one for each")
    if shape[1:] not in ((), (1,)):
        raise DataError(
            f"the teacher gave {figure(prod(shape[1:]))} values for each row, as predict_proba "
            "does: give one label or number for each"
        )
    given = paired(_ANSWERS, given, index)
    return column_of(_ANSWERS, cells_of(_ANSWERS, np.asarray(given) if shape[1:] else given))


def _handed(frame: Any, data: Dataset) -> str:
    library, left_out = type(frame).__module__.partition(".")[0], data.schema.ignored
    text = f"funtree gave the teacher a {library} {type(frame).__name__} of {listed(data.names)}."
    if left_out:
        text += f" The Dataset has left out {listed(left_out)}: see {option('keep')}."
    return text + " For other types, make the Dataset of the frame that the teacher was fitted on."
