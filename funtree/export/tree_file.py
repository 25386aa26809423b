"""The tree file: a flat list of nodes, parents before children, as docs/format.md describes.

No node refers to another, so a file can hold neither a cycle nor a tree larger than itself.
Writing and reading apply the same checks, so whatever is written can be read.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from hashlib import sha256
from itertools import accumulate, islice
from operator import add
from pathlib import Path
from reprlib import repr as brief
from textwrap import shorten
from typing import Any, NoReturn

from attrs import evolve

from funtree.core.guarantees import note_ended
from funtree.core.model import Model, TreeOrModel, fillers_of, guaranteed, needs, tree_of
from funtree.core.nodes import Tree, nodes, stored_table, tree_from, tree_table
from funtree.core.questions import Multiway, Question, check_branching
from funtree.core.schema import Schema, implied_schema
from funtree.core.stats import Stats, is_like
from funtree.core.tree_table import TreeTable
from funtree.core.verdicts import Objective
from funtree.errors import TreeError, naming
from funtree.export import json_codec as codec
from funtree.export import json_guarantees
from funtree.export.json_codec import Amounts, Labels
from funtree.export.json_objectives import objectives_version, read_objectives, write_objective
from funtree.export.json_schema import read_schema, schema_version, write_schema
from funtree.export.json_verdicts import read_verdict, write_verdict
from funtree.stage import stage
from funtree.support.figures import figure
from funtree.support.garbage import collecting_seldom
from funtree.support.numbers import Exact
from funtree.support.writing import FileName, write_whole

VERSION = 3
MAX_NODES = 5_000_000
MAX_CHARACTERS = 500_000_000

_ADDED_IN = {"schema": 2, "objectives": 2, "fillers": 2, "digests": 3, "guarantees": 3}  # version
_INNER_KEYS = {"kind", "feature", "default", "stats"}
_NODE_KEYS = {
    "leaf": {"kind", "stats"},
    "at_most": _INNER_KEYS | {"threshold"},
    "one_of": _INNER_KEYS | {"left", "right"},
    "is_known": _INNER_KEYS,
    "split": _INNER_KEYS | {"values"},
}
_encode = json.JSONEncoder(allow_nan=False, check_circular=False).encode


class NotAdditive(TreeError):
    """A node's stats are not the sum of its children's."""


@stage
def save(tree: TreeOrModel, /, *, path: FileName) -> None:
    """Write a tree or a Model to the JSON file `path`, which `load` reads back.

    If that fails, an older file of that name is unharmed.
    """
    write_whole(path, to_json(tree).encode("ascii"))


def load(path: FileName, /) -> Model:
    """The Model in a file that `save` or `funtree fit --save` wrote. Loading runs no code.

    A file of a bare tree gives a Model too, with the schema that the tree's splits imply.
    """
    return model_in(Path(path).expanduser().read_bytes(), str(path))


def model_in(content: bytes, name: str) -> Model:
    """The Model in a file's bytes. Errors begin with the file's name."""
    with naming(name):
        try:
            return model_from_json(content.decode())
        except UnicodeDecodeError:
            raise TreeError("this is not a tree file, which is UTF-8 text") from None


@stage
@collecting_seldom()
def to_json(tree: TreeOrModel, /) -> str:
    """The tree or Model as a JSON document in ASCII. Equal ones give equal text.

    The exception is a Model's line of `digests`, which `==` overlooks.
    """
    table = _table_within_limit(tree_of(tree))
    stats = list(table.stats)
    verdicts = [each.verdict for each in stats if each.verdict is not None]
    objectives: list[Objective] = []
    for verdict in verdicts:
        if verdict.objective is not None and verdict.objective not in objectives:
            objectives.append(verdict.objective)
    head = _head(tree, codec.listed_labels(stats[0]), objectives, has_verdicts=bool(verdicts))
    lines, tail = [], "\n]\n}\n"
    size = len(head + tail) - len(",\n")
    for line in _node_lines(table, stats, objectives):
        lines.append(line)
        size += len(line) + len(",\n")
        _check_size(size, MAX_CHARACTERS, "characters")
    needs(tree)  # refuses a feature that is tested as two kinds
    return head + ",\n".join(reversed(lines)) + tail


@stage
def from_json(text: str, /) -> Tree:
    """The tree in a document that `to_json` wrote. Anything else is a `TreeError`."""
    return model_from_json(text).tree


@collecting_seldom()
def model_from_json(text: str) -> Model:
    """The tree in a document, with its schema or else the one that it implies."""
    document = _parsed(text)
    tree = _tree_in(document)
    if "schema" in document:
        with _damage_at("its schema"):
            model = Model(tree, read_schema(document["schema"]))
            if schema_version(model.schema) > document["version"]:
                raise TreeError(f"it has keys that version {document['version']} does not")
    else:
        model = Model(tree, implied_schema(tree))
    with _damage_at("its fillers"):
        model = evolve(model, fillers=_fillers_in(document.get("fillers", [])))
    with _damage_at("its digests"):
        model = evolve(model, digests=json_guarantees.read_digests(document.get("digests", [])))
    if "guarantees" not in document:
        return model
    with _damage_at("its guarantees"):
        guarantees, checksum = json_guarantees.read_guarantees(document["guarantees"])
        if checksum == _checksum(model):
            return reduce(guaranteed, guarantees, model)
    note_ended(guarantees, "the file's tree or fillers were edited after it was saved")
    return model


def file_digest(*trees: Tree) -> str:
    """The SHA-256 of the files of some bare trees. Saved guarantees and certificates hold it, so
    the text of a tree that versions 1 to 3 can hold must never change."""
    return sha256("".join(map(to_json, trees)).encode()).hexdigest()


def _checksum(model: Model) -> int:
    return int(file_digest(model.tree, *model.fillers.values())[:16], 16)


def _table_within_limit(tree: Tree) -> TreeTable:
    """A tree made by hand is counted first, since shared subtrees can unfold to any size."""
    table = stored_table(tree)
    count = sum(1 for _ in islice(nodes(tree), MAX_NODES + 1)) if table is None else len(table)
    _check_size(count, MAX_NODES, "nodes")
    return tree_table(tree)


def _head(
    tree: TreeOrModel, labels: Labels, objectives: Sequence[Objective], *, has_verdicts: bool
) -> str:
    """All before the nodes, in the oldest version that can hold the tree."""
    extras = {"schema": _schema_text(tree.schema)} if isinstance(tree, Model) else {}
    if objectives:
        extras["objectives"] = _encode(list(map(write_objective, objectives)))
    if isinstance(tree, Model) and tree.digests:
        extras["digests"] = _encode(json_guarantees.write_digests(tree.digests))
    if isinstance(tree, Model) and tree.guarantees:
        record = json_guarantees.write_guarantees(tree.guarantees.held, _checksum(tree))
        extras["guarantees"] = _encode(record)
    if fillers := fillers_of(tree):
        pairs = (
            f"[{_encode(codec.write_value(name))}, {to_json(filler).rstrip()}]"
            for name, filler in fillers.items()
        )
        extras["fillers"] = "[\n" + ",\n".join(pairs) + "\n]"
    version = max([2 if has_verdicts else 1, *(_ADDED_IN[key] for key in extras)])
    if isinstance(tree, Model):
        version = max(version, schema_version(tree.schema))
    members = {
        "format": '"funtree"',
        "version": max(version, objectives_version(objectives)),
        "labels": _encode(labels and codec.write_values(labels)),
        **extras,
    }
    return "{\n" + "".join(f'"{key}": {text},\n' for key, text in members.items()) + '"nodes": [\n'


def _schema_text(schema: Schema) -> str:
    """The schema with a line for each feature."""
    record = write_schema(schema)
    read_schema(record)  # refuses a hand-made one that could not be opened again
    features = ",".join(f"\n{_encode(feature)}" for feature in record.pop("features"))
    return f'{_encode(record).removesuffix("}")}, "features": [{features}\n]}}'


def _node_lines(
    table: TreeTable, stats: Sequence[Stats], objectives: Sequence[Objective]
) -> Iterator[str]:
    """A line for each node, last to first."""
    questions = list(zip(table.tests, table.defaults.tolist(), strict=True))
    pending = list[Amounts]()
    for position, arity in reversed(list(enumerate(table.arities.tolist()))):
        own = stats[position]
        record: dict[str, Any] = {"kind": "leaf"}
        try:
            _check_stats(own, sums := own.sums, arity, pending)
            if arity:
                test, default = questions.pop()
                record = codec.write_test(test) | {"default": default}
            record["stats"] = codec.write_stats(own, sums)
            if own.verdict is not None:
                record["verdict"] = write_verdict(own, objectives)
        except TreeError as error:
            raise type(error)(f"cannot save node {position} of the tree: {error}") from None
        yield _encode(record)


def _parsed(text: str) -> Any:
    if not isinstance(text, str):
        raise TreeError(f"from_json takes the text of a tree file, not {type(text).__name__}")
    text = text.removeprefix("\ufeff")
    _check_size(len(text), MAX_CHARACTERS, "characters")
    try:
        return json.loads(text, object_pairs_hook=_object, parse_constant=_not_json)
    except RecursionError:
        raise TreeError("this is not a tree file: its JSON is nested too deeply") from None
    except ValueError as error:
        raise TreeError(f"the tree file is not valid JSON: {error}") from None


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(members := dict(pairs)) < len(pairs):
        raise ValueError(f"an object repeats a key, among {brief([key for key, _ in pairs])}")
    return members


def _not_json(word: str) -> NoReturn:
    raise ValueError(f"it holds {word}")


def _fillers_in(records: Any) -> dict[str, Tree]:
    """Each is a pair: a feature's name, and the document of a bare tree."""
    if type(records) is not list or any(type(r) is not list or len(r) != 2 for r in records):
        raise TreeError("they are not a list of pairs, each a name and a tree")
    fillers = {codec.read_value(name): _tree_in(document) for name, document in records}
    of_models = _ADDED_IN.keys() - {"objectives"}
    if len(fillers) < len(records) or any(d.keys() & of_models for _, d in records):
        raise TreeError("a feature has one filler at most, which is a bare tree")
    return fillers


def _tree_in(document: Any) -> Tree:
    _check_head(document)
    records = document["nodes"]
    if type(records) is not list or not records:
        raise TreeError("the tree file's nodes are not a list of at least one node")
    _check_size(len(records), MAX_NODES, "nodes")
    with _damage_at("its labels"):
        labels = codec.read_labels(document["labels"])
    with _damage_at("its objectives"):
        objectives = read_objectives(document.get("objectives", []))
        if objectives_version(objectives) > document["version"]:
            raise TreeError(f"version {document['version']} has no such objective")
    return tree_from(_table_in(records, labels, objectives, document["version"]))


def _check_head(document: Any) -> None:
    """Refuse a document of another format or version, or without its version's keys."""
    if type(document) is not dict or document.get("format") != "funtree":
        raise TreeError('this JSON is not a tree file: it lacks "format": "funtree"')
    version = document.get("version")
    if type(version) is not int or version < 1:
        raise TreeError(f"the tree file's version must be 1 or more, not {brief(version)}")
    if version > VERSION:
        raise TreeError(
            f"the tree file is in format version {brief(version)}, and this funtree reads up to "
            f"version {VERSION}: upgrade funtree to open it"
        )
    optional = [key for key, since in _ADDED_IN.items() if since <= version]
    if document.keys() - optional != {"format", "version", "labels", "nodes"}:
        perhaps = "".join(f", perhaps {key}" for key in optional)
        raise TreeError(
            f"a tree file has the keys format, version, labels and nodes{perhaps}, and no other"
        )


def _table_in(
    records: list[Any], labels: Labels, objectives: Sequence[Objective], version: int
) -> TreeTable:
    """Read the nodes last to first, so that each finds its children's sums already known."""
    arities, column, tests, defaults = list[int](), list[Stats](), [], []
    pending = list[Amounts]()
    leaves: dict[object, tuple[Stats, Amounts]] = {}  # so that equal ones are read once
    for position, record in reversed(list(enumerate(records))):
        try:
            arity, is_leaf = 0, _kind_of(record, version) == "leaf"
            verdict = read_verdict(record["verdict"], objectives) if "verdict" in record else None
            objective = verdict.objective if verdict else None
            if is_leaf:
                if (text := (repr(record["stats"]), id(objective))) not in leaves:
                    leaves[text] = codec.read_stats(record["stats"], labels, objective)
                stats, sums = leaves[text]
            else:
                stats, sums = codec.read_stats(record["stats"], labels, objective)
                test, arity, default = _branching_in(record, len(pending))
                tests.append(test)
                defaults.append(default)
            if verdict is not None:
                stats = stats.with_verdict(verdict)
            _check_stats(stats, sums, arity, pending)
        except TreeError as error:
            raise _damaged(f"node {position}", error) from None
        arities.append(arity)
        column.append(stats)
    if len(pending) > 1:
        end = list(accumulate(arity - 1 for arity in reversed(arities))).index(-1) + 1
        raise _damaged(f"node {end}", TreeError("the tree is complete before it"))
    if objectives and not all(is_like(each, column[-1]) for each in column):
        raise _damaged("its nodes", TreeError("they hold different kinds of stats"))
    return TreeTable(arities[::-1], column[::-1], tests[::-1], defaults[::-1])


def _kind_of(record: Any, version: int) -> str:
    """The kind of a node, provided that it has that kind's keys. Version 1 has no verdicts."""
    name = record.get("kind") if type(record) is dict else None
    if type(name) is not str or name not in _NODE_KEYS:
        raise TreeError(f"a node is an object whose kind is one of {', '.join(_NODE_KEYS)}")
    keys = _NODE_KEYS[name]
    if record.keys() != keys and (version == 1 or record.keys() != keys | {"verdict"}):
        raise TreeError(f"a node of kind {name} has the keys {', '.join(sorted(keys))}")
    return name


def _branching_in(record: dict[str, Any], subtrees: int) -> tuple[Question | Multiway, int, int]:
    """An inner node's test, arity and default. So many subtrees follow it that have no parent."""
    if type(default := record["default"]) is not int:
        raise TreeError(f"a default is a child's index, not {brief(default)}")
    test = codec.read_test(record)
    arity = len(test.values) if isinstance(test, Multiway) else 2
    if subtrees < arity:
        raise TreeError(f"the list of nodes ends before all of its {arity} children")
    check_branching(test, arity, default)
    return test, arity, default


def _check_stats(stats: Stats, sums: Amounts, arity: int, pending: list[Amounts]) -> None:
    """Refuse stats that predict nothing, or that are not the sum of the children's.

    Nodes come last to first. The children's sums end `pending`, and give way to the node's own.
    """
    # The mean of an inner node that has rows lies between those of its children.
    if stats.task == "regression" and not (arity and sums[0]):
        try:
            _ = stats.prediction
        except OverflowError:
            raise TreeError("its mean is too large for a float") from None
    if arity:
        _check_sum(sums, [pending.pop() for _ in range(arity)])
    pending.append(sums)


def _check_sum(whole: Amounts, children: Sequence[Amounts]) -> None:
    if any(len(each) != len(whole) for each in children):  # a leaf written by hand has no terms
        children = [each if any(each) else (0,) * len(whole) for each in children]
        if any(len(each) != len(whole) for each in children):
            raise NotAdditive("its stats are not of the same terms as its children's")
    first, *others, last = children
    for other in others:
        first = tuple(map(add, first, other))
        for amount in first:  # many unrelated denominators would make each sum slower than the last
            codec.check_digits(amount)
    if not all(map(_is_sum, whole, first, last)):
        raise NotAdditive("its stats are not the sum of its children's")


def _is_sum(whole: Exact, one: Exact, other: Exact) -> bool:
    """Cross-multiplying spares the reduction that adding fractions would make."""
    (p, q), (a, b) = whole.as_integer_ratio(), one.as_integer_ratio()
    c, d = other.as_integer_ratio()
    return p * b * d == (a * d + c * b) * q


def _check_size(size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise TreeError(f"a tree file holds at most {figure(limit)} {unit}, and this tree has more")


@contextmanager
def _damage_at(place: str) -> Iterator[None]:
    try:
        yield
    except TreeError as error:
        raise _damaged(place, error) from None


def _damaged(place: str, error: TreeError) -> TreeError:
    return type(error)(f"the tree file is damaged at {place}: {shorten(str(error)[:999], 200)}")
