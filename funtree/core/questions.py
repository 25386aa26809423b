"""The questions that nodes put to one cell, singly and as a column of a tree's table."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from math import nan
from operator import itemgetter
from typing import Any, NamedTuple, Self, TypeAlias, final

import numpy as np
from attrs import evolve, field, frozen
from numpy.typing import NDArray

from funtree.core.bulk import many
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


class Topic(NamedTuple):
    """One kind of question about one feature."""

    kind: type
    feature: str


@final
@frozen(eq=False, repr=False)
class QuestionColumn:
    """The questions of a tree's inner nodes. Question i is on `topics[codes[i]]`.

    An `AtMost` with a float for its threshold, which most are, has it in `thresholds` and needs no
    object until it is read. Any other question has NaN there, and is in `objects`.
    """

    topics: tuple[Topic, ...]
    codes: NDArray[np.intp]
    thresholds: NDArray[np.float64]
    objects: NDArray[np.object_]

    def __len__(self) -> int:
        return len(self.codes)

    def __iter__(self) -> Iterator[Question | Multiway]:
        questions, floats = self.objects.copy(), np.flatnonzero(~np.isnan(self.thresholds))
        features = [self.topics[code].feature for code in self.codes[floats].tolist()]
        made = many(
            AtMost, len(floats), feature=features, threshold=self.thresholds[floats].tolist()
        )
        questions[floats] = np.fromiter(made, object, len(made))
        return iter(questions)

    def take(self, places: NDArray[np.intp] | slice) -> Self:
        """The questions at some places."""
        codes, thresholds = self.codes[places], self.thresholds[places]
        return evolve(self, codes=codes, thresholds=thresholds, objects=self.objects[places])

    @cached_property
    def by_topic(self) -> Mapping[Topic, NDArray[np.intp]]:
        """The places of the questions on each topic. The topics come in order of first use."""
        narrow = self.codes.astype(np.min_scalar_type(len(self.topics)))  # for a radix sort
        order = np.argsort(narrow, kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(narrow[order])) + 1) if len(self) else []
        return {self.topics[self.codes[at[0]]]: at for at in sorted(groups, key=itemgetter(0))}

    def limits(self, places: NDArray[np.intp]) -> NDArray[Any]:
        """The thresholds of some `AtMost` questions: floats if they all are, and else objects."""
        floats = self.thresholds[places]
        if not np.isnan(floats).any():
            return floats
        questions: Iterable[Any] = self.take(places)
        return np.fromiter((each.threshold for each in questions), object, len(places))


def question_column(questions: Iterable[Question | Multiway] | QuestionColumn) -> QuestionColumn:
    """Any questions as a column."""
    if isinstance(questions, QuestionColumn):
        return questions
    objects = np.fromiter(questions, object)
    topics: dict[tuple[type, str], int] = {}
    codes = [topics.setdefault((type(each), each.feature), len(topics)) for each in objects]
    thresholds = [
        each.threshold if type(each) is AtMost and type(each.threshold) is float else nan
        for each in objects
    ]
    return QuestionColumn(
        tuple(map(Topic._make, topics)), np.array(codes, np.intp), np.array(thresholds), objects
    )
