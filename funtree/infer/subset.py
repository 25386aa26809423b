"""The rows of a Dataset that meet some conditions, found a column at a time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from funtree.core.conditions import Condition, Part
from funtree.core.schema import Feature
from funtree.core.values import plain, sort_key
from funtree.data.columns import Categories, Column, Mask, Numbers
from funtree.data.dataset import Dataset, check_dataset
from funtree.data.rows import columns_for
from funtree.errors import DataError
from funtree.infer.rules import Rule
from funtree.infer.selectors import Selector, features_read, region_of
from funtree.stage import stage
from funtree.support.figures import figure


@stage
def subset(data: Dataset, /, *, where: Any) -> Dataset:
    """The rows of a Dataset that `where` selects. There may be none.

    `where` is a `Condition` or several, a `Region`, a `Rule`, a `Difference` or a boolean mask. The
    result is a table of its own, as from `take`. But a Rule's rows are those of a node, so they
    keep the whole table's class weights, as the parts from `partition` do.
    """
    check_dataset(data)
    if isinstance(where, Rule):
        return data.part(_covered(data, where))
    if hasattr(where, "conditions"):
        return data.take(_covered(data, where))
    if not (hasattr(where, "parts") or _lists_conditions(where)):
        return data.take(_as_mask(where, len(data)))
    mask = np.zeros(len(data), bool)
    for part in region_of(where).parts:
        mask |= _covered(data, Rule(part, None, needs=_text_features(data, part)))
    return data.take(mask)


def _text_features(data: Dataset, part: Part) -> dict[str, Feature]:
    """The text columns that conditions name. With their levels known, "a" does not take "A"."""
    names = {each.feature for each in part if each.kind == "text"}
    columns = data.schema.items() if names else ()
    return {name: each for name, each in columns if name in names and each.kind == "text"}


def _lists_conditions(where: Any) -> bool:
    return isinstance(where, list | tuple) and any(hasattr(each, "parts") for each in where[:1])


def _as_mask(where: Any, rows: int) -> Mask:
    mask = np.asarray(where)
    if mask.dtype != bool and all(isinstance(entry, bool | np.bool_) for entry in mask.flat):
        mask = mask.astype(bool)
    if mask.ndim != 1:
        raise DataError(f"where= is a Rule or a flat mask, not this {type(where).__name__}")
    if len(mask) != rows:
        has, given = figure(rows), figure(len(mask))
        raise DataError(f"the data has {has} rows, but where= has {given} entries")
    if mask.dtype != bool:
        raise DataError("a mask holds only True and False, with no numbers or missing entries")
    return mask


def _covered(data: Dataset, selector: Selector) -> Mask:
    _, columns = columns_for(data, features_read(selector))
    mask = np.ones(len(data), bool)
    for condition in selector.conditions:
        mask &= _taken(condition, columns[condition.feature])
    return mask


def _taken(condition: Condition, column: Column) -> Mask:
    codes: NDArray[Any]
    if isinstance(column, Numbers):
        levels, codes = np.unique(column.values, return_inverse=True)  # one NaN, at the end
        taken = _taken_levels(condition, levels[~np.isnan(levels)])
    elif isinstance(column, Categories):
        codes, taken = column.codes, np.array(list(map(condition.takes, column.levels)), bool)
    else:
        codes, taken = column.codes, _taken_levels(condition, column.levels)
    mask: Mask = np.append(taken, condition.missing)[codes]
    return mask


def _taken_levels(condition: Condition, levels: NDArray[Any]) -> Mask:
    """Which of some rising values are taken. Python compares them, since numpy would round."""
    if condition.among is not None or condition.excluding:
        return np.array([condition.takes(plain(level)) for level in levels], bool)
    taken = np.zeros(len(levels), bool)
    taken[condition.run_within(levels, key=lambda level: sort_key(plain(level)))] = True
    return taken
