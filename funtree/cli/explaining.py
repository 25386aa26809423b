"""The columns that `predict --shapley` and `predict --reasons` add."""

from collections.abc import Callable
from typing import TypeAlias

import funtree as ft
from funtree.cli.arguments import Arguments
from funtree.cli.output import note
from funtree.cli.writing import Columns
from funtree.core.schema import implied_schema
from funtree.infer.predict import Routed
from funtree.infer.reasons import reasoner
from funtree.infer.shapley import explainer

Explanation: TypeAlias = Callable[[Routed], Columns]

_MOST_REASONS = 100


def explanations(model: ft.Model, args: Arguments) -> list[Explanation]:
    """Those that were asked for. A tree or a label that will not do is refused now."""
    if args.blend:
        args.refuse(["shapley", "reasons"], "explains a row's one leaf, so it has no --blend")
    if not args.shapley:
        args.refuse(["decision"], "needs --shapley")
    if not (args.shapley or args.reasons):
        args.refuse(["label"], "needs --shapley or --reasons")
    asked = {_values: args.shapley, _reasons: args.reasons}
    return [each(model, args) for each, is_asked in asked.items() if is_asked]


def value_names(model: ft.Model) -> list[str]:
    """The columns of `--shapley`. The base has no prefix, so no feature's can clash with it."""
    return ["base_value", *(f"shapley_{name}" for name in implied_schema(model.tree))]


def _values(model: ft.Model, args: Arguments) -> Explanation:
    is_a_direction = args.reasons and model.tree.stats.task == "regression"
    ready = explainer(model, None if is_a_direction else args.label, args.decision, "--shapley")
    if ready.label is not None and args.label is None:
        note(f"the Shapley values are of the {ready.quantity}: --label names another")

    def columns(rows: Routed) -> Columns:
        values = ready.values(rows)
        cells = [ready.base] * len(values), *values.T.tolist()
        return dict(zip(value_names(model), cells, strict=True))

    return columns


def _reasons(model: ft.Model, args: Arguments) -> Explanation:
    if args.reasons > _MOST_REASONS:
        raise ValueError(f"--reasons adds a column for each, and at most {_MOST_REASONS}")
    reasons_of = reasoner(model, args.label)

    def columns(rows: Routed) -> Columns:
        found = reasons_of(rows, args.reasons)
        return {
            f"reason_{rank + 1}": [str(row[rank]) if rank < len(row) else None for row in found]
            for rank in range(args.reasons)
        }

    return columns
