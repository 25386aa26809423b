"""A `y` that holds an objective's columns beside the target, as scikit-survival's does."""

from typing import Any

import narwhals as nw
import numpy as np

from funtree.core.verdicts import Objective
from funtree.errors import DataError


def target_and_columns(y: Any, objective: Objective | None) -> tuple[Any, Any, dict[str, Any]]:
    """The target and its name, and those of the objective's columns that `y` has by name.

    Only a frame or a structured array has any. They are taken as arrays, to pair them by position.
    """
    frame = nw.from_native(y, eager_only=True, pass_through=True)
    if isinstance(frame, nw.DataFrame):
        named = {column.name: column.to_numpy() for column in frame.iter_columns()}
    else:
        named = {name: y[name] for name in (isinstance(y, np.ndarray) and y.dtype.names) or ()}
    wanted = objective.columns if isinstance(objective, Objective) else ()
    if not wanted or len(named) < 2:
        return y, getattr(y, "name", None), {}
    columns = {name: named.pop(name) for name in wanted if name in named}
    if len(named) != 1:
        raise DataError(
            f"y must hold the target and what the objective {objective} reads, "
            f"but it has the columns {[*named, *columns]}"
        )
    ((name, target),) = named.items()
    return target, name, columns
