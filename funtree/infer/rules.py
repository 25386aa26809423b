"""A tree as if-then rules, and the rows that a rule covers.

A leaf's rule is its path, with one condition per feature. Where a Model fills a feature in, the
path is traced back through the filler, so that every rule describes rows as they come.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeAlias, final

from attrs import evolve, field, frozen
from toolz import unique

from funtree.core.branches import Path, branches, extended
from funtree.core.conditions import Condition, concise, conjunction
from funtree.core.counted import has_counts
from funtree.core.equation_wording import format_prediction, summands_within
from funtree.core.equations import Equation
from funtree.core.filling import Filler, demands_of, laid_out_fillers, unfilled
from funtree.core.model import TreeOrModel, fillers_of, needs, tree_of
from funtree.core.nodes import Leaf, Tree
from funtree.core.route import answer
from funtree.core.schema import Feature
from funtree.core.stats import Stats
from funtree.core.values import Value
from funtree.core.walk import leaf_count
from funtree.core.wording import ROOM, format_cell, format_filling, format_value, outcome, support
from funtree.errors import TreeError
from funtree.infer.premises import KnownCells, table_cells
from funtree.infer.selectors import Scope, meets, scope_text
from funtree.routing.one_row import filled_in, prediction_at, row_for, steps
from funtree.stage import stage
from funtree.support.budget import DEFAULT_BUDGET, StepBudget
from funtree.support.figures import figure
from funtree.support.lazy import Lazy
from funtree.support.table import Record

Allowed: TypeAlias = Callable[[Condition], bool]  # which of the fillers' branches to follow

_STEPS_PER_CONDITION = 20  # a prover takes about so many while two conditions are merged


def _conditions(conditions: Iterable[Condition]) -> tuple[Condition, ...]:
    found = tuple(conditions)
    for condition in found:
        if not isinstance(condition, Condition):
            raise TreeError(f"a rule's conditions are Conditions, not {condition!r}")
    return found


@final
@frozen(weakref_slot=False)
class Rule:
    """If a row meets all the conditions, the prediction, which for a linear leaf is an `Equation`.

    `needs` lets a tree's rule read cells as the tree does. `defaults` holds the cells that sent an
    explained row down a default branch, `filled` those that a Model's fillers gave it, and `value`
    is what `predict` gives that row. `stats` are its leaf's: unless the rule is `counted`, they
    count rows of that leaf's other rules too, or the tree has no counts.

    `scope` is that of the proof that gave it, and `known` is what a Model knows of its table's
    cells. Only the first three fields count in comparisons.

    A leaf's rule prints with the leaf's size and rate, in words that are true of all the rows
    counted. `in_full()` says of every condition whether it takes missing and unseen
    cells, cuts no list, and rounds nothing. A rule without `stats` always prints in full.

    >>> rule = Rule([Condition("age", above=20), Condition("job", among={"none"})], "refuse")
    >>> print(rule)
    if age > 20 and job = none then refuse
    >>> rule.covers({"age": 20, "job": "none"})
    False
    """

    conditions: tuple[Condition, ...] = field(converter=_conditions)
    prediction: Value | Equation
    stats: Stats | None = None
    needs: Mapping[str, Feature] = field(factory=dict, eq=False, repr=False, kw_only=True)
    defaults: Mapping[str, Value] = field(factory=dict, eq=False, repr=False, kw_only=True)
    filled: Mapping[str, Value] = field(factory=dict, eq=False, repr=False, kw_only=True)
    value: Value = field(default=None, eq=False, repr=False, kw_only=True)
    counted: bool = field(default=True, eq=False, repr=False, kw_only=True)
    scope: Scope = field(default="all", eq=False, repr=False, kw_only=True)
    known: KnownCells = field(factory=KnownCells, eq=False, repr=False, kw_only=True)

    def covers(self, row: Any) -> bool:
        """Whether one row meets all the conditions, with cells read as `predict_one` reads them."""
        return meets(self, row)

    def record(self) -> Record:
        """The rule as a row of a `Table`."""
        weight = float(self.stats.n) if self.stats is not None and self.counted else None
        premises = self.known.in_full(self.conditions)
        return {"if": premises, "then": self.recorded(), "weight": weight}

    def recorded(self) -> Value:
        """The prediction as a cell of a table, where an equation is its full text."""
        is_equation = isinstance(self.prediction, Equation)
        return format_prediction(self.prediction) if is_equation else self.prediction

    def cells(self) -> Record:
        if self.stats is None:
            return {"if": conjunction(self.conditions), "then": self._outcome()}
        premises = self.known.premises(self.conditions)
        return {"if": premises, "then": self._outcome(), "rows": self._support(self.stats)}

    def in_full(self) -> str:
        """The rule in words that say exactly which rows it covers, and what it predicts."""
        start = premise(self.known.in_full(self.conditions))
        return f"{start} {format_prediction(self.prediction)}{self._notes()}"

    def worded(self, phrase: Callable[[Condition], str], room: int | None) -> str:
        """The rule with each condition in these words, followed by its leaf's size and rate.

        An equation ends after `room` characters.
        """
        named = map(self.known.named, self.conditions)
        return self._sentence(" and ".join(phrase(concise(each)) for each in named), room)

    def __str__(self) -> str:
        if self.stats is None:
            return self.in_full()
        return self._sentence(self.known.premises(self.conditions))

    def _sentence(self, premises: str, room: int | None = ROOM) -> str:
        rows = "" if self.stats is None else self._support(self.stats)
        size = rows and f"  [{rows}]"
        return f"{premise(premises)} {self._outcome(room)}{size}{self._notes()}"

    def _outcome(self, room: int | None = ROOM) -> str:
        if isinstance(self.prediction, Equation):
            return " ".join(summands_within(self.prediction, room))
        if self.stats is None or self.stats.prediction != self.prediction:
            return format_value(self.prediction)
        return outcome(self.stats)

    def _support(self, stats: Stats) -> str:
        if self.counted:
            return support(stats)
        return f"part of a leaf with {support(stats)}" if stats.n else ""

    def _notes(self) -> str:
        causes = " and ".join(
            format_cell(name, cell) + ("" if cell is None else " is unseen")
            for name, cell in self.defaults.items()
        )
        is_worked_out = isinstance(self.prediction, Equation) and self.value is not None
        notes = [f"this row gets {figure(self.value)}"] if is_worked_out else []
        notes += [format_filling(name, cell) for name, cell in self.filled.items()]
        notes += [f"the default was taken, as {causes}"] if causes else []
        notes += [scope_text(self.scope)] if self.scope != "all" else []
        return f" ({'; '.join(notes)})" if notes else ""


@stage
def rules(tree: TreeOrModel, /, *, budget: int = DEFAULT_BUDGET) -> Lazy[Rule]:
    """One rule per leaf, from left to right. Exactly one of them covers any row.

    A rule has one condition per feature, in the order first asked, with at most one bound on each
    side and only the categories that can arrive. Text is quoted only where it could be misread.

    Rules describe a row as it comes. A leaf of a Model with fillers may thus have several: one for
    the rows that have their cells, and then one for each way in which the fillers lead to it. They
    can be very many, and `budget` limits the search for them.
    """
    StepBudget(budget)  # a bad budget is refused now, and not when the result is read
    needs(tree)  # and so is anything but a tree
    return Lazy(_rules, tree, budget, count=_count)


@stage
def explain(tree: TreeOrModel, row: Any) -> Rule:
    """Why a row gets its prediction: the rule of the leaf that it reaches.

    The rule notes any default branch that the row took, and any value that was filled in.
    """
    (cells, known), node = row_for(tree, row), tree_of(tree)
    path: Path = {}
    defaults = {}
    for asking, cell, index in steps(node, cells, known):
        side = branches(asking)[index]
        if (cell is None or side.unseen) and answer(asking, cell) is None:
            defaults[asking.feature] = cell
        path, node = extended(path, side), asking.children[index]

    def is_met(step: Condition) -> bool:
        return Rule([step], None, needs=known).covers(row)

    fillers = laid_out_fillers(tree)
    way = LeafPath(path, node.stats, known, fillers, table_cells(tree), has_counts(tree))
    (rule,) = way.rules(is_met)
    value = prediction_at(node, cells, known)  # an equation may fill in further cells
    return evolve(rule, defaults=defaults, filled=filled_in(cells), value=value)


@final
@frozen
class LeafPath:
    """The way to a leaf, as conditions on cells that the fillers have already completed."""

    path: Path
    stats: Stats
    needs: Mapping[str, Feature]
    fillers: Mapping[str, Filler[Condition]]
    known: KnownCells
    has_counts: bool

    @property
    def filled(self) -> list[str]:
        """The features on the way that have fillers."""
        return [name for name in self.path if name in self.fillers]

    def direct_rule(self) -> Rule:
        """The rule of the rows that reach the leaf with no help from any filler."""
        known = {name: evolve(self.path[name], missing=False) for name in self.filled}
        return self._rule({**self.path, **known}, self._had_no_gaps())

    def rules_within(self, budget: int) -> Iterator[Rule]:
        """All the leaf's rules, unless the search for them takes more steps than these."""
        return self.rules(_spending(budget))

    def rules(self, allowed: Allowed) -> Iterator[Rule]:
        """The leaf's rules, for the rows that take only `allowed` branches of the fillers."""
        if not (filled := self.filled):
            yield self._rule(self.path, counted=True)
            return

        def narrow(rows: Path, step: Condition) -> Path | None:
            if not allowed(step):
                return None
            fewer = extended(rows, step)
            return None if fewer[step.feature].is_empty else fewer

        own, demands = demands_of(self.path, self.fillers)
        if any(each.is_empty for each in own.values()):
            return
        for rows in unfilled(own, demands, narrow):
            is_direct = all(rows[name].listed != frozenset() for name in filled)
            in_order = {n: rows[n] for n in unique([*own, *self.needs]) if n in rows}
            yield self._rule(in_order, rows is own or (is_direct and self._had_no_gaps()))

    def _had_no_gaps(self) -> bool:
        """Whether no filler had a hand in bringing the rows that the leaf has counted."""
        return not any(self.needs[name].gaps for name in self.filled)

    def _rule(self, rows: Path, counted: bool) -> Rule:
        stats, known = self.stats, self.known
        return Rule(
            rows.values(),
            predicted_by(stats),
            stats,
            needs=self.needs,
            counted=counted and self.has_counts,
            known=known,
        )


def predicted_by(stats: Stats) -> Value | Equation:
    """What a leaf's rows all have in common: one prediction, or else one equation."""
    return stats.equation or stats.prediction


def leaf_paths(tree: TreeOrModel) -> Iterator[LeafPath]:
    """The way to each leaf, from left to right."""
    asked, fillers, known = needs(tree), laid_out_fillers(tree), table_cells(tree)
    counted = has_counts(tree)
    pending: list[tuple[Tree, Path]] = [(tree_of(tree), {})]
    while pending:
        node, path = pending.pop()
        if isinstance(node, Leaf):
            yield LeafPath(path, node.stats, asked, fillers, known, counted)
        else:
            paths = [extended(path, branch) for branch in branches(node)]
            pending += reversed(list(zip(node.children, paths, strict=True)))


def premise(conditions: str) -> str:
    """The words that come before a rule's outcome."""
    return f"if {conditions} then" if conditions else "always"


def _rules(subject: TreeOrModel, budget: int) -> Iterator[Rule]:
    allowed = _spending(budget)
    return (rule for leaf in leaf_paths(subject) for rule in leaf.rules(allowed))


def _count(subject: TreeOrModel, budget: int) -> int:
    return sum(1 for _ in _rules(subject, budget)) if fillers_of(subject) else leaf_count(subject)


def _spending(budget: int) -> Allowed:
    """Allow every branch, for as long as the budget lasts."""
    left = StepBudget(budget)

    def allowed(_: Condition) -> bool:
        left.spend(_STEPS_PER_CONDITION)
        return True

    return allowed
