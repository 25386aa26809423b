"""One line to test a builder or a pruner against the laws.

A check first learns what the function accepts, from one plain case of each sort, and then draws
only such cases. So a builder of classifiers passes on real work, and one that refuses all fails.
Only a refusal narrows a check: `NotImplementedError` or `DataError`, or for verdicts and objectives
the `TreeError` of funtree's own pruners. Any other exception, such as the `ValueError` of a
logarithm of 0, is a crash, and is left for the search to find and shrink.
"""

from collections.abc import Callable, Iterator
from datetime import date, datetime
from fractions import Fraction
from functools import partial
from inspect import Parameter, signature
from typing import Any, TypeVar
from warnings import catch_warnings, warn

import hypothesis
from attrs import define, evolve, field
from hypothesis import strategies as st

from funtree import costs
from funtree.core.model import Model, TreeOrModel, tree_of
from funtree.core.nodes import Binary, Leaf
from funtree.core.questions import AtMost
from funtree.core.schema import Task
from funtree.core.stats import Counts, Moments, Stats
from funtree.core.verdicts import Objective, Verdict
from funtree.core.wording import format_value
from funtree.costs import Cost
from funtree.data.dataset import Dataset, task_for
from funtree.errors import DataError, DataWarning, TreeError, whole
from funtree.export.text import to_text
from funtree.grow.builders import Built
from funtree.grow.refit import refit
from funtree.laws.trees import Violation
from funtree.stage import taken_apart
from funtree.strategies import drawing
from funtree.strategies.aiming import alphas_for, datasets_for
from funtree.strategies.contracts import Request, of_builder, of_pruner
from funtree.strategies.drawing import quiet_dataset, tasks_of
from funtree.strategies.judging import OBJECTIVES, adapted, of_task, tables_for
from funtree.support.figures import counted
from funtree.support.table import aligned

T = TypeVar("T")
Call = tuple[TreeOrModel, dict[str, Any]]  # a pruner's tree and options

_UNDERSTOOD = ("alpha", "data", "max_leaves", "penalty")  # the options that a Request holds

# The plain cases, by which a check learns what a function accepts.
_TARGETS: dict[Task, list[Any]] = {"classification": ["a", "b"], "regression": [0.5, 2.5]}
_CELLS: dict[str, list[Any]] = {
    "number": [0.5, 1.5],
    "text": ["p", "q"],
    "boolean": [False, True],
    "code": [0, 1],
    "date": [date(2024, 1, 1), date(2024, 3, 1)],
    "datetime": [datetime(2024, 1, 1, 9), datetime(2024, 1, 1, 17)],
}
_LEAVES: dict[Task, tuple[Stats, Stats]] = {
    "classification": (Counts(("a", "b"), (4, 0)), Counts(("a", "b"), (0, 4))),
    "regression": (Moments(4, 2, 1), Moments(4, 10, 25)),
}
_COPIES = 6
_REFUSALS = (DataError, NotImplementedError)


class NotChecked(UserWarning):
    """The function under test declined some sorts of case, so a check passed over them."""


class LawBroken(AssertionError):
    """A check's finding: the `violation`, and the smallest `case` that was found to show it."""

    def __init__(self, violation: Violation, case: TreeOrModel | Dataset) -> None:
        super().__init__(violation, case)
        self.violation, self.case = violation, case

    def __str__(self) -> str:
        shown = _table(self.case) if isinstance(self.case, Dataset) else to_text(self.case)
        subject = self.case if isinstance(self.case, Dataset) else tree_of(self.case).stats
        under = f", under the objective {subject.objective}," if subject.objective else ""
        return f"{self.violation}\ngiven{under}\n{shown.rstrip()}"


def check_builder(
    builder: Callable[[Dataset], Built],
    *,
    task: Task | None = None,
    datasets: st.SearchStrategy[Dataset] | None = None,
    objective: Objective | None = None,
    max_examples: int | None = None,
    seed: int | None = 0,
) -> None:
    """Raise `LawBroken` unless the builder's trees are lawful and true to their data.

    It may give a tree, a Model, a mapping from sizes to either, or an `Optimum`. Under an
    objective, its nodes must have that objective's verdicts. It may decline a sort of table with
    `NotImplementedError` or `DataError`, and a `NotChecked` warning then says so. `task` keeps the
    check to one task. With an `objective`, every table is under that one, and has 0 or 1 in each
    column that it reads.

    `datasets` is a strategy to use in place of the usual tables. `max_examples` is the number of
    cases, by default that of the hypothesis profile. With `seed=None`, each run tries new cases.
    """
    declined: list[DataError] = []

    def check(data: Dataset) -> None:
        try:
            result = builder(data)
        except DataError as refusal:
            declined.append(refusal)
            hypothesis.reject()  # hypothesis fails the check if this is the rule
        if violation := of_builder(data, result):
            raise LawBroken(violation, data)

    if objective is not None:
        plain = drawing.datasets(task=task_for(objective)) if datasets is None else datasets
        datasets = tables_for(plain, objective)
    cases = _accepted_data(builder, task) if datasets is None else datasets
    _search(cases, check, max_examples, seed)
    if declined:
        told = f"{counted(len(declined), 'drawn table')}, such as this: {declined[0]}"
        warn(f"not checked, since the builder declined them: {told}", NotChecked, 2)


def check_pruner(
    pruner: Callable[..., Any],
    *,
    optimal: bool = False,
    cost: Cost | None = None,
    task: Task | None = None,
    trees: st.SearchStrategy[TreeOrModel] | None = None,
    max_examples: int | None = None,
    seed: int | None = 0,
) -> None:
    """Raise `LawBroken` unless the pruner gives prunings, or a lawful path of steps.

    A required `alpha`, `data` or `max_leaves` is drawn to suit each tree. With `optimal=True` the
    result must be the smallest subtree of least loss: at its alpha, on its data, and within its
    leaves. Trees keyed by size must be the cheapest of each size. `cost` is the pruner's own.

    The trees have verdicts and objectives, unless the pruner declines those, as it may a task. A
    pruner that can take a Model is given Models too, with fillers. `trees` replaces all these.

    `task`, `max_examples` and `seed` are as for `check_builder`.
    """
    function, options = taken_apart(pruner)
    parameters = dict(list(signature(function).parameters.items())[1:])
    fixed = {name: p.default for name, p in parameters.items() if p.default is not Parameter.empty}
    fixed |= options
    required = parameters.keys() - fixed.keys()
    price = cost or fixed.get("cost") or costs.error

    def run(tree: TreeOrModel, **offered: Any) -> Any:
        options = {name: value for name, value in offered.items() if name in required}
        result = pruner(tree, **options, **({"cost": price} if "cost" in parameters else {}))
        return list(result) if isinstance(result, Iterator) else result

    def calls(tree: TreeOrModel) -> st.SearchStrategy[Call]:
        makers: dict[str, Callable[[], st.SearchStrategy[Any]]] = {
            "alpha": lambda: alphas_for(tree, cost=price),
            "data": lambda: datasets_for(tree),
            "max_leaves": lambda: st.integers(1, 12),
        }
        drawn = {name: make() for name, make in makers.items() if name in required}
        return st.tuples(st.just(tree), st.fixed_dictionaries(drawn))

    def check(call: Call) -> None:
        tree, options = call
        known = {name: value for name, value in (fixed | options).items() if name in _UNDERSTOOD}
        request = Request(tree, price, **known)
        if violation := of_pruner(request, run(tree, **options), best=optimal):
            raise LawBroken(violation, tree)

    def probe(tree: TreeOrModel, data: Dataset) -> None:
        price(tree_of(tree).stats)  # a cost, too, may suit only one task
        run(tree, alpha=Fraction(1), data=data, max_leaves=2)

    cases = _accepted_trees(probe, task) if trees is None else trees
    _search(cases.flatmap(calls), check, max_examples, seed)


def _search(
    cases: st.SearchStrategy[T],
    check: Callable[[T], None],
    max_examples: int | None,
    seed: int | None,
) -> None:
    """Run a check under the current hypothesis profile, leaving no database behind."""
    if max_examples is None:
        max_examples = hypothesis.settings().max_examples

    @hypothesis.settings(
        max_examples=whole("max_examples", max_examples, least=1),
        database=None,
        deadline=None,
        derandomize=False,
        phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
        report_multiple_bugs=False,
        suppress_health_check=set(hypothesis.HealthCheck)
        - {hypothesis.HealthCheck.filter_too_much},
    )
    @hypothesis.given(cases)
    def search(case: T) -> None:
        with catch_warnings(action="ignore", category=DataWarning):  # drawn rows are all odd
            check(case)

    (search if seed is None else hypothesis.seed(seed)(search))()


def _table(data: Dataset) -> str:
    columns = [
        *data.features,
        data.target,
        *data.auxiliary,
        *([data.weights] if data.weights else []),
    ]
    names = [column.name for column in columns]
    rows = zip(*(column.cells() for column in columns), strict=True)
    return aligned(dict(zip(names, map(format_value, row), strict=True)) for row in rows)


def _accepted_data(
    builder: Callable[[Dataset], Built], task: Task | None
) -> st.SearchStrategy[Dataset]:
    """Datasets of every task, kind of feature and complication that the builder does not refuse."""
    found, trial = [], _Trial(builder)
    for each in tasks_of(task):
        sorts = {kind: f"{each} on {kind} features" for kind in _CELLS}
        kinds = [k for k, sort in sorts.items() if trial.accepts(sort, _plain_data(each, k))]
        if not kinds:
            trial.refusals[each], *_ = [trial.refusals.pop(sort) for sort in sorts.values()]
            continue
        plain = partial(_plain_data, each, kinds[0])
        options: dict[str, Any] = {
            "missing": trial.accepts(f"{each} with missing values", plain(missing=True)),
            "weights": trial.accepts(f"{each} with weights", plain(weights=True)),
            "objectives": [
                name
                for name, data in _under_objectives(plain())
                if trial.honours(f"the objective {name}", data)
            ],
        }
        found.append(drawing.datasets(task=each, kinds=kinds, **options))
    return _any_of(found, "builder", trial.declined(task))


def _accepted_trees(
    prune: Callable[[TreeOrModel, Dataset], object], task: Task | None
) -> st.SearchStrategy[TreeOrModel]:
    """Trees of every task and objective that the pruner does not refuse, and perhaps Models."""
    found, trial = list[st.SearchStrategy[TreeOrModel]](), _Trial(prune)
    for each in tasks_of(task):
        (left, right), data = _LEAVES[each], _plain_data(each, "number")
        stump = Binary(left + right, AtMost("x0", 1.0), Leaf(left), Leaf(right), 0)
        if not trial.accepts(each, stump, data):
            continue
        stated = evolve(stump, left=Leaf(left.with_verdict(Verdict(right.prediction))))
        options: dict[str, Any] = {
            "verdicts": trial.honours(f"{each} with verdicts", stated, data),
            "objectives": [
                name
                for name, rows in _under_objectives(data)
                if trial.honours(
                    f"the objective {name}", refit(stump, data=rows), rows.with_objective(None)
                )
            ],
        }
        found.append(drawing.trees(task=each, kinds=_CELLS, **options))
        if trial.survives(Model(stump, data.schema), data):
            found.append(drawing.models(task=each, kinds=_CELLS, **options))
    return _any_of(found, "pruner", trial.declined(task))


@define
class _Trial:
    """A function that is tried on plain cases, and the sorts of case that it has refused."""

    function: Callable[..., object]
    refusals: dict[str, Exception] = field(factory=dict)
    unhonoured: dict[str, Exception] = field(factory=dict)  # verdicts and objectives

    def accepts(self, sort: str, *arguments: object) -> bool:
        """A crash is no refusal: the search will meet it again, and shrink it."""
        if isinstance(error := self._raised(*arguments), _REFUSALS):
            self.refusals[sort] = error
        return sort not in self.refusals

    def honours(self, sort: str, *arguments: object) -> bool:
        if isinstance(error := self._raised(*arguments), (*_REFUSALS, TreeError)):
            self.unhonoured[sort] = error
        return sort not in self.unhonoured

    def survives(self, *arguments: object) -> bool:
        return self._raised(*arguments) is None

    def declined(self, task: Task | None) -> dict[str, Exception]:
        """The refusals to tell of. A caller who names a task expects a specialised function."""
        return self.refusals if task else self.refusals | self.unhonoured

    def _raised(self, *arguments: object) -> Exception | None:
        try:
            self.function(*arguments)
        except Exception as error:
            return error
        return None


def _under_objectives(data: Dataset) -> Iterator[tuple[str, Dataset]]:
    for name in of_task(data.task, OBJECTIVES):
        yield name, adapted(data, own := OBJECTIVES[name].example).with_objective(own)


def _plain_data(task: Task, kind: str, *, missing: bool = False, weights: bool = False) -> Dataset:
    """A dozen rows whose one feature settles the target."""
    cells = _CELLS[kind] * _COPIES
    return quiet_dataset(
        {"x0": [None, *cells[1:]] if missing else cells},
        _TARGETS[task] * _COPIES,
        task=task,
        categorical=[] if kind in ("number", "date", "datetime") else ["x0"],
        weight=[1.5, 2.0] * _COPIES if weights else None,
    )


def _any_of(
    found: list[st.SearchStrategy[Any]], role: str, refusals: dict[str, Exception]
) -> st.SearchStrategy[Any]:
    if not found:
        first = next(iter(refusals.values()))
        message = f"the {role} refused every plain case, so nothing was checked: {first}"
        raise AssertionError(message) from first
    if refusals:
        told = "; ".join(f"{sort} ({refusal!r})" for sort, refusal in refusals.items())
        warn(f"not checked, since the {role} declined them: {told}", NotChecked, stacklevel=4)
    return st.one_of(found)
