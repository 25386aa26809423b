"""A node's verdict as JSON, with any equation or survival curve."""

from collections.abc import Sequence
from reprlib import repr as brief
from typing import Any

from attrs import asdict, fields

from funtree.core.curves import SurvivalCurve
from funtree.core.equations import Effects, Equation, Slope, Term
from funtree.core.stats import Stats
from funtree.core.verdicts import Objective, Verdict
from funtree.errors import TreeError
from funtree.export.json_codec import read_exact, read_floats, read_value, write_exact, write_value


def write_verdict(stats: Stats, objectives: Sequence[Objective]) -> dict[str, Any]:
    """The parts that a node's verdict has. It names its objective by its index in the file."""
    verdict = stats.verdict
    assert verdict is not None
    record = {"prediction": write_value(stats.prediction)}
    if verdict.shares is not None:
        record["shares"] = list(map(write_exact, verdict.shares))
    if verdict.objective is not None:
        record["objective"] = objectives.index(verdict.objective)
    if verdict.loss is not None:
        record["loss"] = write_exact(verdict.loss)
    if verdict.equation is not None:
        record["equation"] = _write_part(verdict.equation)
    if verdict.curve is not None:
        record["curve"] = asdict(verdict.curve)
    return record


def read_verdict(record: Any, objectives: Sequence[Objective]) -> Verdict:
    """The inverse of `write_verdict`."""
    keys = {"prediction", "shares", "objective", "loss", "equation", "curve"}
    if type(record) is not dict or not {"prediction"} <= record.keys() <= keys:
        raise TreeError(
            "a verdict has a prediction, and perhaps shares, an objective, a loss, and an equation "
            "or a curve"
        )
    shares, index = record.get("shares", []), record.get("objective")
    if type(shares) is not list:
        raise TreeError(f"a verdict's shares are a list, not {brief(shares)}")
    if "objective" in record and not (type(index) is int and 0 <= index < len(objectives)):
        raise TreeError(f"the file lists no objective {brief(index)}")
    return Verdict(
        read_value(record["prediction"]),
        list(map(read_exact, shares)) if "shares" in record else None,
        None if index is None else objectives[index],
        read_exact(record["loss"]) if "loss" in record else None,
        _read_equation(record["equation"]) if "equation" in record else None,
        _read_curve(record["curve"]) if "curve" in record else None,
    )


def _read_curve(record: Any) -> SurvivalCurve:
    _check_keys("a curve", SurvivalCurve, record)
    times, shares, (end,) = map(read_floats, (record["times"], record["shares"], [record["end"]]))
    return SurvivalCurve(times, shares, end)


def _write_part(part: Equation | Term) -> dict[str, Any]:
    """An equation or a term, by its fields. JSON's own numbers hold every float exactly."""
    record = {name: getattr(part, name) for name in part.__match_args__}
    if isinstance(part, Equation):
        return record | {"terms": list(map(_write_part, part.terms))}
    if isinstance(part, Effects):
        record["amounts"] = [[write_value(level), amount] for level, amount in part.amounts]
    return record | {"feature": write_value(part.feature)}


def _read_equation(record: Any) -> Equation:
    _check_keys("an equation", Equation, record)
    if type(record["terms"]) is not list:
        raise TreeError(f"an equation's terms are a list, not {brief(record['terms'])}")
    return Equation(**record | {"terms": map(_read_term, record["terms"])})


def _read_term(record: Any) -> Term:
    if type(record) is not dict or "amounts" not in record:
        _check_keys("a slope", Slope, record)
        return Slope(**record | {"feature": read_value(record["feature"])})
    _check_keys("the term of a category", Effects, record)
    pairs = record["amounts"]
    if type(pairs) is not list or any(type(pair) is not list or len(pair) != 2 for pair in pairs):
        raise TreeError(f"amounts are pairs of a level and a number, not {brief(pairs)}")
    amounts = {read_value(level): amount for level, amount in pairs}
    if len(amounts) < len(pairs):
        raise TreeError("a term repeats a level")
    read: dict[str, Any] = {"feature": read_value(record["feature"]), "amounts": amounts}
    return Effects(**record | read)


def _check_keys(what: str, cls: Any, record: Any) -> None:
    keys = [each.name for each in fields(cls)]
    if type(record) is not dict or record.keys() != set(keys):
        raise TreeError(f"{what} is an object with the keys {', '.join(keys)}")
