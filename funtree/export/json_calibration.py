"""A Model's intervals or sets, as the tree file holds them."""

from fractions import Fraction
from reprlib import repr as brief
from sys import float_info
from typing import Any

from funtree.core.calibration import Calibration, Exit, LabelSets, Margins, Tie
from funtree.core.questions import Multiway
from funtree.errors import TreeError
from funtree.export.json_codec import read_exact, read_test, write_exact, write_test

_ASKED = {"at_most": ["threshold"], "one_of": ["left", "right"], "is_known": []}


def write_margins(calibration: Margins) -> dict[str, Any]:
    return _head(calibration) | {"margins": calibration.margins}


def read_margins(record: Any) -> Margins:
    """The inverse of `write_margins`."""
    level, rows, margins = _members(record, "level", "rows", "margins")
    if not all(type(n) in (int, float) and abs(n) <= float_info.max for n in _typed(margins, list)):
        raise TreeError("a margin is a finite number")
    return Margins(Fraction(read_exact(level)), _typed(rows, int), margins)


def write_sets(calibration: LabelSets) -> dict[str, Any]:
    tie = None
    if calibration.tie is not None:
        leaf, place, exits = calibration.tie
        records = [write_test(test) | {"side": side, "in": is_in} for test, side, is_in in exits]
        tie = {"leaf": leaf, "label": place, "exits": records}
    return _head(calibration) | {"labels": calibration.sets, "tie": tie}


def read_sets(record: Any) -> LabelSets:
    """The inverse of `write_sets`."""
    level, rows, sets, tie = _members(record, "level", "rows", "labels", "tie")
    places = ([_typed(place, int) for place in _typed(each, list)] for each in _typed(sets, list))
    if tie is not None:
        leaf, place, exits = _members(tie, "leaf", "label", "exits")
        tie = Tie(_typed(leaf, int), _typed(place, int), tuple(map(_exit, _typed(exits, list))))
    return LabelSets(Fraction(read_exact(level)), _typed(rows, int), places, tie)


def _head(calibration: Calibration) -> dict[str, Any]:
    return {"level": write_exact(calibration.level), "rows": calibration.rows}


def _exit(record: Any) -> Exit:
    if (asked := _ASKED.get(str(_typed(record, dict).get("kind")))) is None:
        raise TreeError(f"the kind of an exit is one of {', '.join(_ASKED)}")
    side, is_in, *_ = _members(record, "side", "in", "kind", "feature", *asked)
    if _typed(side, int) not in (0, 1):
        raise TreeError("the side of an exit is 0 or 1")
    question = read_test(record)
    assert not isinstance(question, Multiway)
    return Exit(question, side, _typed(is_in, bool))


def _members(record: Any, *keys: str) -> list[Any]:
    if _typed(record, dict).keys() != set(keys):
        raise TreeError(f"expected the keys {', '.join(keys)}, not {brief(list(record))}")
    return [record[key] for key in keys]


def _typed(item: Any, kind: type) -> Any:
    if type(item) is not kind:
        words = {dict: "an object", list: "a list", int: "a whole number", bool: "true or false"}
        raise TreeError(f"expected {words[kind]}, not {brief(item)}")
    return item
