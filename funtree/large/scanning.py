"""The doors to large tables."""

import warnings
from typing import Any

from funtree.core.model import TreeOrModel
from funtree.core.schema import Task
from funtree.core.verdicts import Objective
from funtree.data.dataset import task_for
from funtree.data.sources import Names
from funtree.errors import DataWarning
from funtree.large.engines import MEMORY, Budget, byte_count, engine_for
from funtree.large.table import Scan, check_objective
from funtree.stage import stage
from funtree.support.writing import FileName


@stage
def scan(
    source: Any,
    /,
    *,
    target: str | None = None,
    task: Task | None = None,
    categorical: Names = (),
    ignore: Names = (),
    keep: Names = (),
    weight: str | None = None,
    drop_unlabelled: bool = False,
    objective: Objective | None = None,
    executor: Any = None,
    memory: int | str = MEMORY,
) -> Scan:
    """A folder, pattern or list of Parquet files, or a Dask DataFrame, without loading it.

    The options before `executor` are those of `dataset`, and the columns are understood as `read`
    understands them. With a Dask `Client` for `executor`, the table stays on its workers. Without
    one it waits in a temporary file, at about 10 bytes a cell, for as long as the Scan is in use.
    `memory` is what one process may work in, as bytes or as a size such as "500MB".
    """
    from funtree.large.loading import loaded  # this loads Arrow

    check_objective(objective)
    parts = loaded(
        source,
        executor,
        Budget(byte_count(memory)),
        target=target,
        task=task or task_for(objective),
        categorical=categorical,
        ignore=ignore,
        keep=keep,
        weight=weight,
        drop_unlabelled=drop_unlabelled,
    )
    data = Scan(*parts).with_objective(objective)
    for note in data.notes:
        warnings.warn(note, DataWarning, stacklevel=3)
    return data


@stage
def predict_into(
    tree: TreeOrModel,
    /,
    *,
    source: Any,
    folder: FileName,
    keep: Names = (),
    proba: bool = False,
    executor: Any = None,
    memory: int | str = MEMORY,
) -> int:
    """Predict the rows of a source that `scan` would take into a new folder, and count them.

    Its Parquet files hold the columns named in `keep`, then `prediction`, and with `proba` a
    `p_LABEL` for each class. In the order of their names, their rows are in the source's order.
    The folder appears only once it is complete. A cluster's workers must all be able to write it.
    """
    from funtree.large.predicting import written

    budget = Budget(byte_count(memory))
    return written(tree, source, folder, keep, proba, engine_for(executor, budget), budget)
