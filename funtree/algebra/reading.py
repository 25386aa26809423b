"""One way of reading a row, for several trees that each have their own.

A tree reads text in any letter case, a tree of dates reads an instant as its day, and a Model fills
in missing cells. Their combination has one schema and one set of fillers, so each tree's questions
are restated for that schema, and a filler that they cannot share is asked inside the tree.
"""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from typing import TypeAlias

from attrs import evolve
from toolz import concat, groupby, unique

from funtree.algebra.results import without_target
from funtree.core.model import Model, TreeOrModel, fillers_of, needs, schema_of, tree_of
from funtree.core.nodes import Tree
from funtree.core.questions import AtMost, Multiway, OneOf, Question
from funtree.core.schema import Feature, folded, implied_schema
from funtree.core.values import Value
from funtree.errors import TreeError
from funtree.grow.model import united
from funtree.verify.features import end_of, features_of

Test: TypeAlias = Question | Multiway


class SharedReading:
    """How the combination of some trees reads a row. It keeps these of their `fillers`."""

    def __init__(self, subjects: Sequence[TreeOrModel]) -> None:
        self._subjects, shared = subjects, features_of(*subjects)
        tables = [{**schema_of(each), **needs(each)} for each in subjects]
        self._kinds = {name: shared[name].kind for name in concat(map(needs, subjects))}
        if names := _first_spellings(self._kinds.keys() & table.keys() for table in tables):
            name, first = min(names.items())
            raise TreeError(f"the trees spell one feature in two ways: {first!r} and {name!r}")
        self._spellings = {
            name: _first_spellings(table[name].levels for table in tables if name in table)
            for name, kind in self._kinds.items()
            if kind == "text"
        }
        self.fillers = self._shared_fillers()

    def restated(self, test: Test) -> Test:
        """The question that sends each cell the same way when it is read like this."""
        name = test.feature
        match test:
            case AtMost(threshold=day) if type(day) is date and self._kinds[name] == "datetime":
                return AtMost(name, end_of(day))
            case OneOf(left=left, right=right):
                return OneOf(name, self._respelt(name, left), self._respelt(name, right))
            case Multiway(values=values):
                return Multiway(name, self._respelt(name, values))
        return test

    def model(self, tree: Tree) -> TreeOrModel:
        """The combined tree, as a Model if any of the trees was one."""
        if not (models := [each for each in self._subjects if isinstance(each, Model)]):
            return tree
        features = united([], self._features(concat(each.schema.features for each in models)))
        known = {each.name for each in features}
        asked = self._features(concat(needs(each).features for each in self._subjects))
        features += united([], (each for each in asked if each.name not in known))

        task = tree.stats.task
        alike = [each.schema for each in models if each.tree.stats.task == task]
        one_target = len({each.target for each in alike}) == 1
        schema = alike[0] if one_target else without_target(models[0].schema, task)
        ignored = [name for name in schema.ignored if all(name != f.name for f in features)]
        schema = evolve(schema, features=features, ignored=ignored)
        fillers = {name: f for name, f in self.fillers.items() if name in implied_schema(tree)}
        return Model(tree, schema, fillers, digests=concat(each.digests for each in models))

    def _features(self, features: Iterable[Feature]) -> list[Feature]:
        """Those that are read as the trees read them, with their levels respelt."""
        return [
            evolve(each, levels=self._respelt(each.name, each.levels))
            for each in features
            if self._kinds.get(each.name) in (None, each.kind) or each.kind is None
        ]

    def _respelt(self, name: str, levels: Iterable[Value]) -> tuple[Value, ...]:
        spellings = self._spellings.get(name, {})
        return tuple(spellings.get(level, level) for level in levels)

    def _shared_fillers(self) -> dict[str, Tree]:
        """The fillers that can be applied before any question is asked, as a Model's are.

        Every tree that asks about the feature must have that filler. And a filler that is asked
        inside the tree reads the row as it came, so the cells that it reads cannot be filled first.
        """
        own = [
            (name, fillers_of(each).get(name), needs(each))
            for each in self._subjects
            for name in implied_schema(tree_of(each))
        ]
        shared = {name: filler for name, filler, _ in own if filler is not None}
        inside = [
            name
            for name, filler, table in own
            if filler != shared.get(name) or (filler and not self._reads_alike(name, filler, table))
        ]
        while inside:
            if shared.pop(name := inside.pop(), None) is not None:
                inside += concat(implied_schema(f) for other, f, _ in own if other == name and f)
        return shared

    def _reads_alike(self, name: str, filler: Tree, table: Mapping[str, Feature]) -> bool:
        features = [table[each] for each in (name, *implied_schema(filler))]
        return self._features(features) == features


def _first_spellings(vocabularies: Iterable[Iterable[Value]]) -> dict[str, str]:
    """For each word that an earlier tree spells in another way, that spelling."""
    by_meaning = [groupby(folded, (w for w in each if isinstance(w, str))) for each in vocabularies]
    found = {}
    for meaning in unique(concat(by_meaning)):
        first, *others = unique(frozenset(each[meaning]) for each in by_meaning if meaning in each)
        for words in others:
            if len(several := max(first, words, key=len)) > 1:
                raise TreeError(
                    f"one tree tells apart {' and '.join(map(repr, sorted(several)))}, and another "
                    "does not: make each a Model of the same table first"
                )
            found[min(words)] = min(first)
    return found
