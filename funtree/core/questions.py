"""The questions that nodes put to one cell."""

from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias, final

from attrs import field, frozen

from funtree.core.values import (
    Value,
    category,
    check_alike,
    in_order,
    is_missing,
    kind_of,
    plain,
    typed,
)
from funtree.errors import TreeError


def feature_name(name: str) -> str:
    """The name itself, provided that it is text."""
    if not isinstance(name, str):
        raise TreeError(f"a feature is named by text, not by {name!r}")
    return str(name)


def _threshold(value: Any) -> Value:
    value = plain(value)
    if kind_of(value) in (None, "text", "boolean") or is_missing(value):
        raise TreeError(f"a threshold is a number, date or time, not {value!r}")
    return value + 0.0 if isinstance(value, float) else value  # -0.0 becomes 0.0


def _side(values: Iterable[Value]) -> frozenset[Value]:
    if isinstance(values, str):
        raise TreeError(f"each side of OneOf is a set of categories, not the text {values!r}")
    return frozenset(map(category, values))


@final
@frozen(weakref_slot=False)
class AtMost:
    """`value <= threshold` goes left."""

    feature: str = field(converter=feature_name)
    threshold: Value = field(converter=_threshold)


@final
@frozen(weakref_slot=False, repr=False)
class OneOf:
    """Categories in `left` go left and those in `right` go right; any other is unseen."""

    feature: str = field(converter=feature_name)
    left: frozenset[Value] = field(converter=_side, eq=typed)
    right: frozenset[Value] = field(converter=_side, eq=typed)

    def __attrs_post_init__(self) -> None:
        check_alike(f"the categories of {self.feature!r}", [*self.left, *self.right])
        if not self.left or not self.right:
            raise TreeError(f"a test on {self.feature!r} needs a category on each side")
        if both := self.left & self.right:
            raise TreeError(f"a test on {self.feature!r} sends {in_order(both)[0]!r} both ways")

    def __repr__(self) -> str:
        left, right = (", ".join(map(repr, in_order(side))) for side in (self.left, self.right))
        return (
            f"OneOf(feature={self.feature!r}, "
            f"left=frozenset({{{left}}}), right=frozenset({{{right}}}))"
        )


@final
@frozen(weakref_slot=False)
class IsKnown:
    """A known cell goes left, and a missing one right."""

    feature: str = field(converter=feature_name)


Question: TypeAlias = AtMost | OneOf | IsKnown


class Multiway(NamedTuple):
    """The question of a `Split`, which holds these two as fields of its own."""

    feature: str
    values: tuple[Value, ...]


def check_branching(test: Question | Multiway, children: int, default: int) -> None:
    """Refuse a question, a number of children and a default that no node can have together."""
    where = f"a split on {test.feature!r}"
    if children < 2:
        raise TreeError(f"{where} needs at least two children, not {children}")
    if type(default) is not int or not 0 <= default < children:
        raise TreeError(
            f"the default of {where} must be a child's index, 0 to {children - 1}, not {default!r}"
        )
    if isinstance(test, IsKnown) and default != 1:
        raise TreeError("IsKnown sends missing cells right, so its default must be 1")
    if isinstance(test, Multiway):
        values = test.values
        check_alike(f"the values of {where}", (v for v in values if v is not None))
        if len(values) != children:
            raise TreeError(f"{where} has {len(values)} values but {children} children")
        if len(set(values)) < len(values):
            raise TreeError(f"{where} repeats a value")
        if None in values and values[default] is not None:
            raise TreeError(f"{where} has a child for missing cells, which must be its default")
