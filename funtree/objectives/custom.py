"""An objective that its user states in three functions.

Its name and columns are all that a tree file holds of it, and all that `==` compares. So a loaded
tree equals the saved one, and lacks only the means to judge new rows.
"""

import pickle
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self, final

import numpy as np
from attrs import evolve, field, frozen
from numpy.typing import ArrayLike

from funtree.core.formulas import Formula, traced
from funtree.core.sums import Sums
from funtree.core.terms import Floats, Totals
from funtree.core.verdicts import Verdict
from funtree.errors import TreeError
from funtree.objectives.terms import OnTerms


class Functions(NamedTuple):
    """What the user wrote."""

    terms: Callable[..., Any]
    best: Callable[[Any, Any], Any]
    loss: Callable[[Any, Any, Any], Any]


def _name(name: object) -> str:
    if not isinstance(name, str) or not name.strip() or not name.isprintable():
        raise ValueError(f"name must be a line of text, not {name!r}")
    return name


def _columns(names: Iterable[str]) -> tuple[str, ...]:
    found = tuple(names) if isinstance(names, Iterable) and not isinstance(names, str) else (names,)
    if not all(isinstance(name, str) for name in found) or len(set(found)) < len(found):
        raise ValueError(f"columns must be the names of distinct columns, not {names!r}")
    return tuple(map(str, found))


@final
@frozen(repr=False)
class Additive(OnTerms):
    """The objective that `additive` makes. That of a loaded tree has no `functions`."""

    name: str = field(converter=_name)
    columns: tuple[str, ...] = field(default=(), converter=_columns)
    functions: Functions | None = field(default=None, eq=False)

    def __repr__(self) -> str:
        return f"additive({self.name!r})"

    @property
    def title(self) -> str:  # type: ignore[override]
        return f"{self.name} loss"

    def predicted_of(self, target: str) -> str:
        return f"{self.name}, from {target}" if self.columns else target

    @cached_property
    def portable(self) -> Self:
        try:
            pickle.dumps(self.functions)
        except (pickle.PicklingError, AttributeError, TypeError):
            return evolve(self, functions=None)
        return self

    def terms(self, y: Any, /, *columns: Any) -> Sequence[ArrayLike]:
        terms = self._called("terms", y, *columns)
        if not isinstance(terms, tuple | list) or not terms:
            raise ValueError(f"terms of {self} must give a tuple of arrays, such as (y, y * y)")
        return [self._numbers("terms", term, y) for term in terms]

    def best(self, n: Floats, totals: Totals, /) -> ArrayLike:
        return self._numbers("best", self._called("best", n, totals), n)

    def total_loss(self, n: Floats, totals: Totals, prediction: Floats, /) -> ArrayLike:
        return self._numbers("loss", self._called("loss", n, totals, prediction), n)

    def formula(self, sums: int, *, guarded: bool = False) -> Formula | None:
        def least(n: Any, *totals: Any) -> Any:
            prediction = self._called("best", n, totals)
            loss = self._called("loss", n, totals, prediction)
            return loss + 0 * prediction if guarded else loss

        return traced(least, sums)

    def verdict_at(self, stats: Sums, outputs: Sequence[float]) -> Verdict:
        if self.functions is None:
            return Verdict(outputs[0], None, self)
        return super().verdict_at(stats, outputs)

    def pooled(self, total: Sums, one: Sums, other: Sums) -> Verdict:
        if self.functions is None:
            return self.verdict_at(total, [one.averaged(other).prediction])
        return super().pooled(total, one, other)

    def _called(self, function: str, *arrays: Any) -> Any:
        if self.functions is None:
            raise TreeError(
                f"this needs the functions of the objective {self}, which a saved tree does not "
                "hold: in Python, give the rows as dataset(..., objective=objectives.additive(...))"
            )
        try:
            return getattr(self.functions, function)(*arrays)
        except Exception as error:
            error.add_note(
                f"This is {function} of the objective {self}. It is given numpy arrays, and must "
                "not change them: write np.where for if, np.log for math.log, np.maximum for max."
            )
            raise

    def _numbers(self, function: str, result: Any, like: Any) -> Floats:
        array = np.asarray(result)
        if array.dtype.kind not in "biuf" or array.shape not in ((), like.shape):
            raise ValueError(
                f"{function} of {self} must give a number for each cell of the arrays that it is "
                f"given, but for {len(like)} it gave {array.dtype} of shape {array.shape}"
            )
        return array


def additive(
    *,
    name: str,
    terms: Callable[..., Any],
    best: Callable[[Any, Any], Any],
    loss: Callable[[Any, Any, Any], Any],
    columns: Iterable[str] = (),
) -> Additive:
    """An objective of your own, for any loss that follows from totals over a node's rows.

    `terms(y, *columns)` gives a tuple of arrays, from the target and the named `columns`. A node
    holds its weight `n` and the weighted total of each term. It predicts `best(n, totals)`, and its
    rows lose `loss(n, totals, prediction)` in all. Both are given arrays, of many nodes at once.

    A split is skipped if a side's prediction or loss is not finite, or if it raises the loss. A
    node is pure if its rows would lose as much in a leaf each, to within 2⁻⁵⁰ of the parts that
    make up its loss. A node's loss is exact if `best` and `loss` only do arithmetic and choose, as
    by `np.where`, and is otherwise a float. Objectives of one `name` and `columns` are equal.

    >>> from funtree import cart, dataset, predict
    >>> squares = additive(
    ...     name="squared",
    ...     terms=lambda y: (y, y * y),
    ...     best=lambda n, totals: totals[0] / n,
    ...     loss=lambda n, totals, p: totals[1] - 2 * p * totals[0] + n * p * p,
    ... )
    >>> data = dataset({"x": [1, 2, 3], "y": [1, 2, 9]}, objective=squares)
    >>> predict(cart(data, max_depth=1), data).tolist()
    [1.5, 1.5, 9.0]
    """
    functions = Functions(terms, best, loss)
    for role, function in functions._asdict().items():
        if not callable(function):
            raise ValueError(f"{role} must be a function, not {function!r}")
    return Additive(name, columns, functions)
