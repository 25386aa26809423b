"""Objectives as JSON. A new one is added to `_OBJECTIVES`."""

from collections.abc import Callable, Iterable
from reprlib import repr as brief
from typing import Any, NamedTuple

from attrs import fields

from funtree.core.values import (
    category,
)
from funtree.core.verdicts import Objective
from funtree.errors import TreeError
from funtree.export.json_codec import (
    read_exact,
    read_floats,
    read_labels,
    read_list,
    read_name,
    read_value,
    write_exact,
    write_value,
    write_values,
)
from funtree.objectives.custom import Additive
from funtree.objectives.decisions import Balanced, Matrix, Priors
from funtree.objectives.equations import Linear
from funtree.objectives.hazards import Survival
from funtree.objectives.numbers import Absolute, Gamma, Poisson, Quantile, Tweedie
from funtree.objectives.probabilities import Brier, LogLoss
from funtree.objectives.regret import Regret


class _Field(NamedTuple):
    """How one field of an objective is written, and read back."""

    write: Callable[[Any], Any]
    read: Callable[[Any], Any]


def _positive(number: Any) -> Any:
    if number <= 0:
        raise TreeError(f"expected a positive number, not {number}")
    return number


def _read_rows(item: Any, width: int) -> list[list[Any]]:
    """Lists that each hold some labels and then a number."""
    if type(item) is not list or any(type(row) is not list or len(row) != width for row in item):
        raise TreeError(f"expected lists of {width}, not {brief(item)}")
    return [
        [*(category(read_value(each)) for each in row[:-1]), read_exact(row[-1])] for row in item
    ]


_NUMBER = _Field(write_exact, lambda item: _positive(read_exact(item)))
_CELL = _Field(write_value, read_value)
_FLOATS = _Field(list, read_floats)
_LABELS = _Field(write_values, lambda item: read_labels(read_list(item)))
_NAMES = _Field(
    lambda names: None if names is None else write_values(names),
    lambda item: None if item is None else tuple(map(read_name, read_list(item))),
)
_BY_LABEL = _Field(
    lambda rows: [[write_value(label), write_exact(number)] for label, number in rows],
    lambda item: tuple((label, _positive(number)) for label, number in _read_rows(item, 2)),
)
_BY_PAIR = _Field(
    lambda rows: [[*write_values(pair), write_exact(price)] for pair, price in rows],
    lambda item: tuple(((truth, said), price) for truth, said, price in _read_rows(item, 3)),
)

# Each objective's class, and the keys under which its fields are written.
_OBJECTIVES: dict[str, tuple[Any, dict[str, _Field]]] = {
    "matrix": (Matrix, {"prices": _BY_PAIR}),
    "balanced": (Balanced, {"weights": _BY_LABEL}),
    "priors": (Priors, {"weights": _BY_LABEL, "shares": _BY_LABEL}),
    "brier": (Brier, {"extra": _BY_LABEL}),
    "log_loss": (LogLoss, {"extra": _BY_LABEL}),
    "poisson": (Poisson, {"rate": _NUMBER}),
    "gamma": (Gamma, {}),
    "tweedie": (Tweedie, {"power": _NUMBER, "rate": _NUMBER, "frequency": _NUMBER}),
    "survival": (
        Survival,
        {"event": _CELL, "value": _CELL, "censored": _CELL, "times": _FLOATS, "hazards": _FLOATS},
    ),
    "absolute": (Absolute, {}),
    "quantile": (Quantile, {"q": _NUMBER}),
    "additive": (Additive, {"title": _CELL, "columns": _NAMES}),
    "regret": (Regret, {"actions": _LABELS, "columns": _NAMES}),
    "linear": (Linear, {"features": _NAMES}),
}
_IN_VERSION_2 = (Matrix, Balanced, Priors, Brier, LogLoss, Poisson, Absolute, Quantile)


def objectives_version(objectives: Iterable[Objective]) -> int:
    """The oldest version of the format that can hold some objectives."""
    return max((2 if type(each) in _IN_VERSION_2 else 3 for each in objectives), default=1)


def write_objective(objective: Objective) -> dict[str, Any]:
    """An objective's name, and all that it has settled on."""
    for name, (cls, keys) in _OBJECTIVES.items():
        if type(objective) is cls:
            contents = (getattr(objective, each) for each in _saved_fields(cls))
            return {"name": name} | {
                k: keys[k].write(c) for k, c in zip(keys, contents, strict=True)
            }
    raise TreeError(f"a tree file holds only funtree's own objectives, not {objective!r}")


def _saved_fields(cls: Any) -> list[str]:
    """Those that `==` compares, which a user's functions are not."""
    return [each.name for each in fields(cls) if each.eq]


def read_objectives(items: Any) -> list[Objective]:
    """The objectives that a file lists."""
    return list(map(_read_objective, read_list(items)))


def _read_objective(record: Any) -> Objective:
    name = record.get("name") if type(record) is dict else None
    if type(name) is not str or name not in _OBJECTIVES:
        raise TreeError(f"an objective is an object whose name is one of {', '.join(_OBJECTIVES)}")
    cls, keys = _OBJECTIVES[name]
    if record.keys() != {"name", *keys}:
        raise TreeError(f"the objective {name} has the keys {', '.join(['name', *keys])}")
    contents = [field.read(record[key]) for key, field in keys.items()]
    named = dict(zip(_saved_fields(cls), contents, strict=True))
    try:
        objective: Objective = cls(**named)
    except ValueError as error:
        raise TreeError(str(error)) from None
    return objective
