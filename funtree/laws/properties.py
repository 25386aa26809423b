"""Claims about a model, read from TOML and put to the provers.

The file is a list of `[[claim]]` tables. One key of each says what is claimed, and `_KINDS` lists
the other keys that may go with it. Anything else is an error: a key that was passed over would
leave a claim that holds of something other than what was meant.
"""

import tomllib
from collections.abc import Collection, Iterator, Mapping
from math import isfinite
from sys import float_info
from typing import Any, NamedTuple, final

from attrs import frozen
from toolz import concat

from funtree.core.conditions import BOUNDS, Condition, Region
from funtree.core.model import TreeOrModel, tree_of
from funtree.core.values import Value
from funtree.core.wording import format_row, format_value
from funtree.errors import DataError
from funtree.infer.rules import explain
from funtree.infer.selectors import Scope, scope_text
from funtree.laws.trees import Violation
from funtree.support.budget import DEFAULT_BUDGET, BudgetExceeded
from funtree.verify.claims import amount_of, dependence, label_of, monotonicity_violation, violation
from funtree.verify.space import Row

TomlTable = Mapping[str, Any]

_DEEPEST = 10
_TOO_DEEP = "its tables and lists are nested more deeply than any claim's"
_TOO_LARGE = "it holds a number beyond the range of floats: write inf for no limit"

_TYPES: dict[str, tuple[Any, str]] = {
    **dict.fromkeys(["name", "scope", "independent_of", "increasing", "decreasing"], (str, "text")),
    **dict.fromkeys(["decision", "missing"], (bool, "true or false")),
    **dict.fromkeys(["among", "excluding", "order", "between"], (list, "a list")),
    "where": (dict | list, "a table, or a list of them"),
}


@final
@frozen
class Finding:
    """What a claim says, in words, and its `fault` if it is broken. A law has no `scope`."""

    name: str
    statement: str
    fault: Violation | None
    scope: Scope | None = None


class _Proof(NamedTuple):
    statement: str
    rows: tuple[Row, ...] | None  # those that break it
    label: Value = None  # whose probability is shown for such a row, in place of its prediction


def findings(
    model: TreeOrModel, text: str, *, scope: Scope = "all", budget: int = DEFAULT_BUDGET
) -> Iterator[Finding]:
    """Each claim of a properties file, proved or refuted. The file's own `scope` comes first."""
    for number, claim in enumerate(_claims(text, scope), 1):
        name = claim.get("name", f"claim {number}")
        try:
            yield _finding(model, name, claim, budget)
        except (ValueError, BudgetExceeded) as error:
            named = f" ({name})" if "name" in claim else ""
            refusal = BudgetExceeded if isinstance(error, BudgetExceeded) else DataError
            raise refusal(f"claim {number}{named}: {error}") from None


def _claims(text: str, scope: Scope) -> list[TomlTable]:
    try:
        document = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise DataError(f"this is not TOML: {error}") from None
    except RecursionError:
        raise DataError(_TOO_DEEP) from None
    except ValueError:  # Python refuses to read a whole number of thousands of digits
        raise DataError(_TOO_LARGE) from None
    _check_sizes(document)
    _check_keys(document, ["claim", "scope"])
    claims = document.get("claim")
    if not (claims and isinstance(claims, list) and all(isinstance(c, dict) for c in claims)):
        raise DataError("there is nothing to check: begin each claim with a line [[claim]]")
    return [{"scope": document.get("scope", scope), **claim} for claim in claims]


def _check_sizes(document: TomlTable) -> None:
    """Refuse what no claim has, and no message could show: deep nesting, and huge numbers."""
    level: list[Any] = [document]
    for _ in range(_DEEPEST):
        if any(isinstance(value, int) and abs(value) > float_info.max for value in level):
            raise DataError(_TOO_LARGE)
        nested = (value for value in level if isinstance(value, dict | list))
        level = list(concat(each.values() if isinstance(each, dict) else each for each in nested))
    if level:
        raise DataError(_TOO_DEEP)


def _finding(model: TreeOrModel, name: str, claim: TomlTable, budget: int) -> Finding:
    _check_keys(claim, ["name", "where", "scope", *_KINDS, *_TREND])
    kinds = [key for key in _KINDS if key in claim]
    if len(kinds) != 1:
        raise DataError(f"a claim has exactly one of the keys {', '.join(_KINDS)}")
    prove, options = _KINDS[kinds[0]]
    _check_keys(claim, ["name", "where", "scope", *kinds, *options])
    where = _region(claim.get("where", {}))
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


def _region(written: Any) -> Region:
    """A table of conditions that all hold, or a list of such tables, of which any does."""
    parts = written if isinstance(written, list) else [written]
    if not all(isinstance(part, dict) for part in parts):
        raise DataError(f"where must be {_TYPES['where'][1]}, not {written!r}")
    return Region((_condition(name, each) for name, each in part.items()) for part in parts)


def _condition(feature: str, written: Any) -> Condition:
    keys = written
    if not isinstance(written, dict):
        keys = {"among": written if isinstance(written, list) else [written]}
    _check_keys(keys, [*BOUNDS, "among", "excluding", "missing"])
    named = [*keys.get("among", ()), *keys.get("excluding", ())]
    if any(isinstance(value, list | dict) for value in named):
        raise DataError(f"the categories of {feature!r} must be plain values")
    if keys == {"missing": True}:  # alone, it asks for the missing cell and adds it to nothing
        return Condition(feature, among=(), missing=True)
    return Condition(feature, **keys)


def _check_keys(table: TomlTable, known: Collection[str]) -> None:
    for key, value in table.items():
        if key not in known:
            raise DataError(f"{key!r} is no key here: the keys are {', '.join(known)}")
        if key in _TYPES and not isinstance(value, _TYPES[key][0]):
            raise DataError(f"{key} must be {_TYPES[key][1]}, not {value!r}")
