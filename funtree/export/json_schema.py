"""A Model's schema as JSON."""

from collections.abc import Callable, Mapping, Sequence
from reprlib import repr as brief
from typing import Any, TypeAlias, get_args

from funtree.core.cells import EXAMPLES
from funtree.core.schema import CENTURIES, Feature, Schema, Task
from funtree.core.values import (
    category,
    kind,
    sort_key,
)
from funtree.errors import TreeError
from funtree.export.json_codec import (
    read_list,
    read_name,
    read_threshold,
    read_value,
    write_value,
    write_values,
)

# The fields of a schema and of a feature, in the order in which they are written.
_Facts: TypeAlias = Mapping[str, Callable[[Any], Any]]
_SCHEMA_KEYS = ("target", "task", "named", "columns", "ignored", "features")
_FEATURE_KEYS = ("name", "kind", "ordered", "levels", "range", "gaps")


# Version 3 adds these facts, each with its check. One that is not known is not written.
_SCHEMA_FACTS: _Facts = {
    "weight": read_name,
    "exposure": read_name,
    "unnamed_weights": lambda item: _one_of("unnamed_weights", item, (True,)),
    "decimal_mark": lambda item: _one_of("decimal_mark", item, (".", ",")),
}
_FEATURE_FACTS: _Facts = {
    "decimals": lambda item: _one_of("decimals", item, tuple(range(16))),
    "decimal_mark": _SCHEMA_FACTS["decimal_mark"],
    "day_first": lambda item: _one_of("day_first", item, (True, False)),
    "century": lambda item: _century(item),
}


def schema_version(schema: Schema) -> int:
    """The oldest version of the format that can hold a schema."""
    known = (_known_facts(feature, _FEATURE_FACTS) for feature in schema.features)
    return 3 if _known_facts(schema, _SCHEMA_FACTS) or any(known) else 2


def write_schema(schema: Schema) -> dict[str, Any]:
    """A schema as a JSON object, with the features last."""
    features = [_write_fields(each, _FEATURE_KEYS, _FEATURE_FACTS) for each in schema.features]
    return _write_fields(schema, _SCHEMA_KEYS[:-1], _SCHEMA_FACTS) | {"features": features}


def _write_fields(source: Schema | Feature, keys: Sequence[str], facts: _Facts) -> dict[str, Any]:
    """Each field holds one value, or several."""
    parts = {key: getattr(source, key) for key in (*keys, *_known_facts(source, facts))}
    return {
        key: write_values(part) if isinstance(part, tuple | list) else write_value(part)
        for key, part in parts.items()
    }


def _known_facts(source: Schema | Feature, facts: _Facts) -> list[str]:
    return [key for key in facts if getattr(source, key) is not None]


def read_schema(record: Any) -> Schema:
    """The inverse of `write_schema`."""
    facts = _facts_in("a schema", record, _SCHEMA_KEYS, _SCHEMA_FACTS)
    return Schema(
        map(_read_feature, read_list(record["features"])),
        None if record["target"] is None else read_name(record["target"]),
        _one_of("task", record["task"], (None, *get_args(Task))),
        map(read_name, read_list(record["columns"])),
        map(read_name, read_list(record["ignored"])),
        _one_of("named", record["named"], (True, False)),
        **facts,
    )


def _read_feature(record: Any) -> Feature:
    facts = _facts_in("a feature", record, _FEATURE_KEYS, _FEATURE_FACTS)
    name, found = read_name(record["name"]), _one_of("kind", record["kind"], tuple(EXAMPLES))
    levels = [category(read_value(item)) for item in read_list(record["levels"])]
    ends = [] if record["range"] is None else list(map(read_threshold, read_list(record["range"])))
    if any(value is None or kind(value) != found for value in (*levels, *ends)):
        raise TreeError(f"the levels and range of {name!r} must be of its kind")
    if len(set(levels)) < len(levels):
        raise TreeError(f"{name!r} repeats a level")
    if record["range"] is not None and (len(ends) != 2 or sort_key(ends[0]) > sort_key(ends[1])):
        raise TreeError(f"the range of {name!r} must be its least value and its greatest")
    ordered = _one_of("ordered", record["ordered"], (True, False))
    gaps = _one_of("gaps", record["gaps"], (True, False, None))
    span = (ends[0], ends[1]) if ends else None
    return Feature(name, found, ordered, levels, span, gaps, **facts)


def _facts_in(what: str, record: Any, keys: Sequence[str], facts: _Facts) -> dict[str, Any]:
    """The optional facts in a record that has these keys too, and no other."""
    if type(record) is not dict or record.keys() - facts.keys() != set(keys):
        raise TreeError(f"{what} is an object with the keys {', '.join(sorted(keys))}")
    return {key: read(record[key]) for key, read in facts.items() if key in record}


def _century(item: Any) -> int:
    if type(item) is not int or item not in CENTURIES:
        raise TreeError("century must be a year of four digits")
    return item


def _one_of(key: str, item: Any, choices: tuple[Any, ...]) -> Any:
    if not any(type(item) is type(choice) and item == choice for choice in choices):
        raise TreeError(f"{key} cannot be {brief(item)}")
    return item
