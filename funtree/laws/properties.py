"""Claims about a model, read from TOML and put to the provers, or measured.

The file is a list of `[[claim]]` tables. One key of each says what is claimed, and `_KINDS` lists
the other keys that may go with it. Anything else is an error: a key that was passed over would
leave a claim that holds of something other than what was meant.
"""

from collections.abc import Iterator
from math import isfinite
from typing import Any, NamedTuple, final

from attrs import frozen

from funtree.core.conditions import BOUNDS
from funtree.core.model import TreeOrModel, tree_of
from funtree.core.values import Value
from funtree.core.wording import format_row, format_value
from funtree.data.dataset import Dataset
from funtree.errors import DataError, message_of, option, warn
from funtree.infer.rules import explain
from funtree.infer.selectors import Scope, scope_text
from funtree.laws.limits import OF_TREE, Measures, ruling
from funtree.laws.toml import TomlTable, check_keys, document_in, region_in
from funtree.laws.trees import Violation
from funtree.support.budget import DEFAULT_BUDGET, BudgetExceeded
from funtree.verify.claims import amount_of, dependence, label_of, monotonicity_violation, violation
from funtree.verify.space import Row


@final
@frozen
class Finding:
    """What a claim says, in words, and its `fault` if it is broken.

    A claim about rows has a `scope`, and a limit has the figure that was `measured`.
    """

    name: str
    statement: str
    fault: Violation | None
    scope: Scope | None = None
    measured: float | None = None


class _Proof(NamedTuple):
    statement: str
    rows: tuple[Row, ...] | None  # those that break it
    label: Value = None  # whose probability is shown for such a row, in place of its prediction


def findings(
    model: TreeOrModel,
    text: str,
    *,
    data: Dataset | None = None,
    scope: Scope = "all",
    budget: int = DEFAULT_BUDGET,
) -> Iterator[Finding]:
    """Each claim of a properties file, upheld or refuted. The file's own `scope` comes first.

    `data` are the held-out rows on which a measure such as AUC is taken.
    """
    document, measures = document_in(text), Measures(model, data)
    check_keys(document, ["claim", "scope"])
    claims, default = document.get("claim"), {"scope": document.get("scope", scope)}
    if not (claims and isinstance(claims, list) and all(isinstance(c, dict) for c in claims)):
        raise DataError("there is nothing to check: begin each claim with a line [[claim]]")
    for number, claim in enumerate(claims, 1):
        name = claim.get("name", f"claim {number}")
        try:
            if "measure" in claim:
                yield _limit(measures, name, claim)
            else:
                yield _finding(model, name, default | claim, budget)
        except (ValueError, BudgetExceeded) as error:
            named = f" ({name})" if "name" in claim else ""
            refusal = BudgetExceeded if isinstance(error, BudgetExceeded) else DataError
            raise refusal(f"claim {number}{named}: " + message_of(error)) from None
    if data is not None and all(c.get("measure", "leaves").casefold() in OF_TREE for c in claims):
        warn("no claim limits a measure on rows, so " + option("data") + " plays no part")


def _limit(measures: Measures, name: str, claim: TomlTable) -> Finding:
    check_keys(claim, ["name", "measure", "label", *BOUNDS])
    limits = {key: claim[key] for key in BOUNDS if key in claim}
    statement, fault, measured = ruling(measures, claim["measure"], claim.get("label"), limits)
    violation = Violation(name, fault, None) if fault else None
    return Finding(name, statement, violation, measured=measured)


def _finding(model: TreeOrModel, name: str, claim: TomlTable, budget: int) -> Finding:
    check_keys(claim, ["name", "where", "scope", *_KINDS, "measure", *_TREND])
    kinds = [key for key in _KINDS if key in claim]
    if len(kinds) != 1:
        raise DataError(f"a claim has exactly one of the keys {', '.join(_KINDS)}, measure")
    prove, options = _KINDS[kinds[0]]
    check_keys(claim, ["name", "where", "scope", *kinds, *options])
    where = region_in(claim.get("where", {}))
    scope = claim["scope"]
    statement, rows, label = prove(model, claim, where=where, scope=scope, budget=budget)
    statement += "" if where.parts == ((),) else f" where {where}"
    statement += f" ({scope_text(scope, claim.get('missing'))})"
    if rows is None:
        return Finding(name, statement, None, scope)
    answers = [(row, _shown(model, row, label)) for row in rows]
    message = ", but ".join(
        f"{format_row(row)} gets {format_value(answer)}" for row, answer in answers
    )
    return Finding(name, statement, Violation(name, message, rows if rows[1:] else rows[0]), scope)


def _shown(model: TreeOrModel, row: Row, label: Value) -> Value:
    rule: Any = explain(model, row)
    return rule.value if label is None else amount_of(model, label)(rule.stats)


def _predicts(model: TreeOrModel, claim: TomlTable, **options: Any) -> _Proof:
    wanted = claim["predicts"]
    labels = wanted if isinstance(wanted, list) else [wanted]
    if tree_of(model).stats.task == "regression":
        raise DataError("predicts is for labels: give a regression tree between = [low, high]")
    row = violation(model, predicts=labels, **options)
    statement = f"the prediction is {' or '.join(map(format_value, labels))}"
    return _Proof(statement, None if row is None else (row,))


def _between(model: TreeOrModel, claim: TomlTable, **options: Any) -> _Proof:
    label = label_of(model, claim.get("label"))
    row = violation(model, predicts=claim["between"], label=label, **options)
    if label is not None and any(isfinite(end) and not 0 <= end <= 1 for end in claim["between"]):
        raise DataError(f"a probability lies from 0 to 1, unlike {claim['between']}")
    low, high = map(format_value, claim["between"])
    statement = f"{_quantity(label)} is between {low} and {high}"
    return _Proof(statement, None if row is None else (row,), label)


def _independent(model: TreeOrModel, claim: TomlTable, **options: Any) -> _Proof:
    feature = claim["independent_of"]
    pair = dependence(model, feature=feature, **options)
    return _Proof(f"the prediction does not depend on {format_value(feature)}", pair)


def _trend(model: TreeOrModel, claim: TomlTable, **options: Any) -> _Proof:
    increasing, label = "increasing" in claim, label_of(model, claim.get("label"))
    feature = claim["increasing" if increasing else "decreasing"]
    decision = claim.get("decision", False)
    pair = monotonicity_violation(
        model,
        feature=feature,
        increasing=increasing,
        label=label,
        decision=decision,
        order=claim.get("order"),
        missing=claim.get("missing"),
        **options,
    )
    if decision:
        trend = f"the prediction never turns {'from' if increasing else 'to'} {format_value(label)}"
    else:
        trend = f"{_quantity(label)} never {'falls' if increasing else 'rises'}"
    statement = f"{trend} as {format_value(feature)} rises"
    return _Proof(statement, pair, None if decision else label)


_TREND = ("label", "decision", "order", "missing")
_KINDS = {
    "predicts": (_predicts, ()),
    "between": (_between, ("label",)),
    "independent_of": (_independent, ()),
    "increasing": (_trend, _TREND),
    "decreasing": (_trend, _TREND),
}


def _quantity(label: Value) -> str:
    return "the prediction" if label is None else f"the probability of {format_value(label)}"
