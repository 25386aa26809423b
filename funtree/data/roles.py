"""What the options of `dataset` make of each column: the target, a feature, the weight or none."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, final, get_args

from attrs import frozen

from funtree.core.schema import Task
from funtree.core.values import Value
from funtree.data.dataset import Unnamed
from funtree.data.ids import says_id
from funtree.data.orders import Orders, orders_for
from funtree.data.sources import (
    Names,
    is_name,
    listed,
    resolve,
    resolve_all,
)
from funtree.errors import DataError, option


@final
@frozen
class Roles:
    """The options of `dataset`, as columns of one table. Some features may prove to be ids."""

    features: tuple[str, ...]
    target: str | None  # none if it is given as values
    weight: str | None
    task: Task | None
    categorical: frozenset[str]
    kept: frozenset[str]
    drop_unlabelled: bool
    named: bool  # or the columns are x0, x1 and so on
    orders: Mapping[str, tuple[Value, ...]]  # of categorical features, as they were declared

    def needs_summary(self, name: str, *, is_measure: bool) -> bool:
        """Whether the plan depends on a feature's cells. It seldom does on numbers or dates."""
        if not is_measure or name in self.categorical:
            return True
        return self.named and name not in self.kept and says_id(name)


def roles_for(
    names: Sequence[str],
    *,
    target: Any,
    task: Task | None,
    categorical: Names,
    ignore: Names,
    keep: Names,
    weight: Any,
    drop_unlabelled: bool,
    exposure: str | None = None,
    auxiliary: Collection[str] = (),
    ordered: Orders = None,
) -> Roles:
    """The roles that the options give to columns of these names.

    The target is by default the last column that has no other role. `weight` and `exposure` are
    each a name, or `None`. `auxiliary` names the columns that an objective reads.
    """
    if task is not None and task not in get_args(Task):
        raise ValueError(f"task must be 'classification' or 'regression', not {task!r}")
    ignored = resolve_all("ignore", ignore, names)
    nominal = frozenset(resolve_all("categorical", categorical, names))
    kept = frozenset(resolve_all("keep", keep, names))
    if both := sorted(kept & ignored):
        either = option("keep") + " and " + option("ignore")
        raise DataError(f"{listed(both)} cannot be in both " + either, column=both[0])
    weight = None if weight is None else resolve("weight", weight, names)
    if exposure is not None and exposure == weight:
        raise DataError(f"column {weight!r} cannot be both the weight and the exposure")
    taken = dict.fromkeys(ignored, "ignored") | {weight: "the weight", exposure: "the exposure"}
    taken |= dict.fromkeys(auxiliary, "read by the objective")
    free = [name for name in names if name not in taken]
    if target is None and not free:
        raise DataError("the table has no column left to be the target")
    if target is None or is_name(target):
        target = free[-1] if target is None else resolve("target", target, names)
        if target not in free:
            message = f"column {target!r} cannot be both the target and {taken[target]}"
            raise DataError(message, column=target)
        task = task or ("classification" if target in nominal else None)
    else:
        target = None
    others = (taken.keys() - kept) | {target}
    features = tuple(name for name in names if name not in others)
    named = not isinstance(names, Unnamed)
    orders = orders_for(ordered, names, {*features, *ignored})
    nominal = nominal.union(orders)
    return Roles(features, target, weight, task, nominal, kept, drop_unlabelled, named, orders)
