"""The questions of all of a tree's nodes, stored so that few are objects until they are read."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from itertools import chain, compress, pairwise
from math import inf, nan
from typing import Any, NamedTuple, Self, final

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from funtree.core.bulk import many, renumbered
from funtree.core.questions import AtMost, Multiway, OneOf, Question
from funtree.core.values import (
    Value,
)


class Topic(NamedTuple):
    """One kind of question about one feature."""

    kind: type
    feature: str


class Subsets(NamedTuple):
    """The sides of a builder's `OneOf` questions, as codes into their features' levels."""

    levels: Mapping[str, Sequence[Value]]
    codes: NDArray[np.int32]  # a side may repeat one
    bounds: NDArray[np.intp]  # by question: where its left codes start, its right ones, and the end

    def questions(self, feature: str, places: NDArray[np.intp]) -> list[OneOf]:
        """Some questions on one feature. Equal sides are one object."""
        level, codes = self.levels[feature].__getitem__, memoryview(self.codes)  # type: ignore[arg-type]
        side = cache(lambda packed: frozenset(map(level, memoryview(packed).cast("i"))))
        start, middle, end = self.bounds[places].T.tolist()
        left, right = (
            [side(bytes(codes[a:b])) for a, b in zip(*ends, strict=True)]
            for ends in ((start, middle), (middle, end))
        )
        return many(OneOf, len(places), feature=[feature] * len(places), left=left, right=right)

    def only(self, places: Mapping[str, NDArray[np.intp]]) -> "Subsets":
        """The levels and codes of just some questions, whose places are given by feature."""
        levels, codes, bounds, count = {}, [self.codes[:0]], np.zeros_like(self.bounds), 0
        for feature, at in places.items():
            start, _, end = (own := self.bounds[at]).T
            question, offset = _runs(end - start)
            used, named = renumbered(self.codes[start[question] + offset])
            bounds[at] = own + (count + np.cumsum(end - start) - end)[:, None]
            levels[feature] = [self.levels[feature][code] for code in used.tolist()]
            codes.append(named.astype(np.int32))
            count += len(named)
        return Subsets(levels, np.concatenate(codes), bounds)


class NamedCategories(NamedTuple):
    """An entry for each time that a question names a category."""

    values: Mapping[Topic, Sequence[Value]]
    question: NDArray[np.int32]
    value: NDArray[np.int32]  # its place among the `values` of all topics, end to end
    child: NDArray[np.int32]


@final
@frozen(eq=False, repr=False)
class QuestionColumn:
    """The questions of a tree's inner nodes. Question i is on `topics[codes[i]]`.

    An `AtMost` with a float for its threshold, which most are, has it in `thresholds` and needs no
    object until it is read. Nor does a `OneOf` that is in `subsets`. Any other question has NaN
    for its threshold, and is in `objects`.
    """

    topics: tuple[Topic, ...]
    codes: NDArray[np.intp]
    thresholds: NDArray[np.float64]
    objects: NDArray[np.object_]
    subsets: Subsets | None = None

    def __len__(self) -> int:
        return len(self.codes)

    def __iter__(self) -> Iterator[Question | Multiway]:
        questions, floats = self.objects.copy(), np.flatnonzero(~np.isnan(self.thresholds))
        features = [self.topics[code].feature for code in self.codes[floats].tolist()]
        made = many(
            AtMost, len(floats), feature=features, threshold=self.thresholds[floats].tolist()
        )
        questions[floats] = np.fromiter(made, object, len(made))
        for topic, places in self.by_topic.items() if self.subsets else ():
            if subsets := self._subsets_on(topic):
                questions[places] = subsets.questions(topic.feature, places)
        return iter(questions)

    def __reduce__(self) -> tuple[Any, ...]:
        """Nothing of any other questions that these were taken from."""
        used, codes = renumbered(self.codes)
        objects = np.where(np.isnan(self.thresholds), self.objects, None)  # type: ignore[call-overload]
        topics, subsets = tuple(self.topics[code] for code in used), None
        if self.subsets:
            held = {t.feature: at for t, at in self.by_topic.items() if self._subsets_on(t)}
            subsets = self.subsets.only(held)
        return QuestionColumn, (topics, codes, self.thresholds, objects, subsets)

    def take(self, places: NDArray[np.intp] | slice) -> Self:
        """The questions at some places."""
        codes, thresholds = self.codes[places], self.thresholds[places]
        subsets = self.subsets and self.subsets._replace(bounds=self.subsets.bounds[places])
        return type(self)(self.topics, codes, thresholds, self.objects[places], subsets)

    @cached_property
    def by_topic(self) -> Mapping[Topic, NDArray[np.intp]]:
        """The places of the questions on each topic. The topics come in order of first use."""
        narrow = self.codes.astype(np.min_scalar_type(len(self.topics)))  # for a radix sort
        order = np.argsort(narrow, kind="stable")
        edges = pairwise([0, *np.cumsum(np.bincount(self.codes)).tolist()])
        groups = [
            (topic, order[a:b]) for topic, (a, b) in zip(self.topics, edges, strict=False) if a < b
        ]
        return dict(sorted(groups, key=lambda group: group[1].item(0)))

    @cached_property
    def float_ranges(self) -> Mapping[Topic, tuple[float, float]]:
        """The least and greatest threshold on each topic whose thresholds are all floats."""
        ends = np.array([[inf], [-inf]]).repeat(len(self.topics), axis=1)
        with np.errstate(invalid="ignore"):
            np.minimum.at(ends[0], self.codes, self.thresholds)
            np.maximum.at(ends[1], self.codes, self.thresholds)
        found = zip(self.topics, *ends.tolist(), strict=True)
        return {topic: (low, high) for topic, low, high in found if low <= high}

    def limits(self, places: NDArray[np.intp]) -> NDArray[Any]:
        """The thresholds of some `AtMost` questions: floats if they all are, and else objects."""
        floats = self.thresholds[places]
        if not np.isnan(floats).any():
            return floats
        questions: Iterable[Any] = self.take(places)
        return np.fromiter((each.threshold for each in questions), object, len(places))

    @cached_property
    def categories(self) -> NamedCategories:
        """The categories that the `OneOf` and `Multiway` questions name."""
        values: dict[Topic, list[Value]] = {}
        entries = [np.empty((3, 0), np.intp)]
        if self.subsets:  # all of its topics at once, since a wide table has many
            levels = [
                self.subsets.levels.get(name, ()) if kind is OneOf else ()
                for kind, name in self.topics
            ]
            offsets = np.cumsum([0, *map(len, levels)])
            start, middle, end = self.subsets.bounds.T
            question, at = _runs(np.where(np.diff(offsets)[self.codes], end - start, 0))
            at += start[question]
            codes = self.subsets.codes[at] + offsets[self.codes][question]
            used = np.bincount(codes, minlength=offsets[-1]) > 0
            marks = iter(used.tolist())
            for topic, own in zip(self.topics, levels, strict=True):
                if named := list(compress(own, marks)):
                    values[topic] = named
            entries.append(np.array([question, np.cumsum(used)[codes] - 1, at >= middle[question]]))
        count = sum(map(len, values.values()))
        for topic, places in self.by_topic.items():
            if topic.kind in (OneOf, Multiway) and topic not in values:
                tests, binary = self.objects[places].tolist(), topic.kind is OneOf
                groups = [(*each.left, *each.right) if binary else each.values for each in tests]
                question, child = _runs(np.array(list(map(len, groups))))
                if binary:
                    on_left = np.array([len(each.left) for each in tests])
                    child = np.where(child < on_left[question], 0, 1)
                entries.append(np.array([places[question], count + np.arange(len(child)), child]))
                values[topic], count = [*chain(*groups)], count + len(child)
        return NamedCategories(values, *np.concatenate(entries, axis=1, dtype=np.int32))

    def _subsets_on(self, topic: Topic) -> Subsets | None:
        held = self.subsets and topic.kind is OneOf and topic.feature in self.subsets.levels
        return self.subsets if held else None


def _runs(sizes: NDArray[np.intp]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """For each item in runs of these sizes: which run it is in, and its place there."""
    run = np.repeat(np.arange(len(sizes)), sizes)
    return run, np.arange(len(run)) - (np.cumsum(sizes) - sizes)[run]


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
