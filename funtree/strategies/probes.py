"""Learning what a builder or pruner accepts, by offering it one plain case of each sort.

Only a refusal narrows a check: `NotImplementedError` or `DataError`. Any other exception, such as
the `ValueError` of a logarithm of 0, is a crash, and is left for the search to find and shrink.
"""

from collections.abc import Callable
from typing import Any
from warnings import warn

from hypothesis import strategies as st

from funtree.core.nodes import Binary, Leaf, Tree
from funtree.core.questions import AtMost
from funtree.core.schema import Task
from funtree.core.stats import Counts, Moments, Stats
from funtree.data.dataset import Dataset
from funtree.errors import DataError
from funtree.strategies.features import COMMON_KINDS
from funtree.strategies.shapes import trees
from funtree.strategies.tables import datasets, quiet_dataset

_TARGETS: dict[Task, list[Any]] = {"classification": ["a", "b"], "regression": [0.5, 2.5]}
_CELLS: dict[str, list[Any]] = {
    "number": [0.5, 1.5],
    "text": ["p", "q"],
    "boolean": [False, True],
    "code": [0, 1],
}
_LEAVES: dict[Task, tuple[Stats, Stats]] = {
    "classification": (Counts(("a", "b"), (4, 0)), Counts(("a", "b"), (0, 4))),
    "regression": (Moments(4, 2, 1), Moments(4, 10, 25)),
}
_COPIES = 6


class NotChecked(UserWarning):
    """The function under test declined some sorts of case, so a check passed over them."""


def accepted_data(
    builder: Callable[[Dataset], Tree], task: Task | None
) -> st.SearchStrategy[Dataset]:
    """Datasets of every task, kind of feature and complication that the builder does not refuse."""
    found, refusals = [], dict[str, Exception]()

    def accepts(sort: str, data: Dataset) -> bool:
        if refusal := _refusal(builder, data):
            refusals[sort] = refusal
        return not refusal

    for each in _tasks(task):
        sorts = {kind: f"{each} on {kind} features" for kind in COMMON_KINDS}
        if kinds := [k for k, sort in sorts.items() if accepts(sort, plain_data(each, k))]:
            missing = accepts(f"{each} with gaps", plain_data(each, kinds[0], missing=True))
            weights = accepts(f"{each} with weights", plain_data(each, kinds[0], weights=True))
            found.append(datasets(task=each, kinds=kinds, missing=missing, weights=weights))
        else:
            refusals[each], *_ = [refusals.pop(sort) for sort in sorts.values()]
    return _any_of(found, "builder", refusals)


def accepted_trees(
    prune: Callable[[Tree, Dataset], object], task: Task | None
) -> st.SearchStrategy[Tree]:
    """Trees of every task that the pruner does not refuse."""
    found, refusals = [], dict[str, Exception]()
    for each in _tasks(task):
        left, right = _LEAVES[each]
        stump = Binary(left + right, AtMost("x0", 1.0), Leaf(left), Leaf(right), 0)
        if refusal := _refusal(prune, stump, plain_data(each, "number")):
            refusals[each] = refusal
        else:
            found.append(trees(task=each))
    return _any_of(found, "pruner", refusals)


def plain_data(task: Task, kind: str, *, missing: bool = False, weights: bool = False) -> Dataset:
    """A dozen rows whose one feature settles the target."""
    cells = _CELLS[kind] * _COPIES
    return quiet_dataset(
        {"x0": [None, *cells[1:]] if missing else cells},
        _TARGETS[task] * _COPIES,
        task=task,
        categorical=[] if kind == "number" else ["x0"],
        weight=[1.5, 2.0] * _COPIES if weights else None,
    )


def _tasks(task: Task | None) -> list[Task]:
    if task not in (None, *_TARGETS):
        raise ValueError(f"task must be 'classification' or 'regression', not {task!r}")
    return list(_TARGETS) if task is None else [task]


def _refusal(function: Callable[..., object], *arguments: object) -> Exception | None:
    try:
        function(*arguments)
    except (DataError, NotImplementedError) as refusal:
        return refusal
    except Exception:
        return None  # a crash, which the search will meet again and shrink
    return None


def _any_of(
    found: list[st.SearchStrategy[Any]], role: str, refusals: dict[str, Exception]
) -> st.SearchStrategy[Any]:
    if not found:
        first = next(iter(refusals.values()))
        message = f"the {role} refused every plain case, so nothing was checked: {first}"
        raise AssertionError(message) from first
    if refusals:
        told = "; ".join(f"{sort} ({refusal!r})" for sort, refusal in refusals.items())
        warn(f"not checked, since the {role} declined them: {told}", NotChecked, stacklevel=4)
    return st.one_of(found)
