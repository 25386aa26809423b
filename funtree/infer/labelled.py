"""Rows whose outcomes are known, for judging a tree."""

from typing import Any

from attrs import evolve

from funtree.core.model import Model, TreeOrModel, tree_of
from funtree.core.schema import task_of
from funtree.data.assemble import assemble
from funtree.data.dataset import Dataset, check_dataset
from funtree.data.rows import check_task, columns_for
from funtree.data.sources import location, table_of
from funtree.data.stored import Stored
from funtree.errors import DataError


def labelled(subject: TreeOrModel, data: Any) -> Dataset:
    """A Dataset that suits the tree; or a plain table, read as a Model knows its columns."""
    tree = tree_of(subject)
    if not isinstance(subject, Model) or isinstance(data, Dataset | Stored):
        check_dataset(data)
        assert isinstance(data, Dataset)
        check_task(tree, data)
        return data
    table, target = table_of(data), subject.schema.target
    if target is None:
        raise DataError("this Model does not know its target's name: give it a dataset(...)")
    if (place := location(target, table.names, subject.schema)) is None:
        raise DataError(f"the tree predicts {target!r}, but the table has no such column")
    outcomes = assemble({target: table.source(place)}, target, task_of(tree), (), (), None, False)
    return evolve(outcomes, features=tuple(columns_for(table, subject.needs)[1].values()))
