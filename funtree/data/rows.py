"""New rows, read as a schema knows their columns.

Nothing is inferred here: the schema says what each column is, and one that cannot be that is an
error rather than a trip down the default branches.
"""

import re
from collections.abc import Mapping, Sequence, Set
from datetime import datetime, time
from functools import cached_property
from typing import Any, final

import numpy as np
from attrs import evolve, frozen
from numpy.typing import NDArray
from toolz import groupby

from funtree.core.model import needs as needs
from funtree.core.nodes import Tree
from funtree.core.rewards import Rewards
from funtree.core.schema import Feature, Schema, folded, task_of
from funtree.core.stats import Counts
from funtree.core.values import Value, category, kind, plain
from funtree.data.columns import (
    MISSING,
    Categories,
    Column,
    Written,
    as_categories,
    categories,
    compacted,
    factorised,
    from_codes,
    is_marker,
    scalar,
)
from funtree.data.dataset import Dataset, Unnamed, check_dataset, the_target
from funtree.data.dates import is_moment
from funtree.data.notation import Clues, clues_in, moment, parsed
from funtree.data.sources import (
    Cells,
    RawTable,
    cells_of,
    column_of,
    find_columns,
    listed,
    located,
    nameless_order,
    nameless_orders,
    names_of,
    table_of,
    unnamed,
)
from funtree.data.text import (
    TRUTHS,
    Notation,
    Style,
    Text,
    Words,
    is_number,
    parse_number,
    text_of,
    threads_for_text,
)
from funtree.errors import DataError, option, warn
from funtree.support.figures import counted, figure
from funtree.support.threads import mapped

_WHOLE = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.0)?")


def columns_for(rows: Any, wanted: Mapping[str, Feature]) -> tuple[int, dict[str, Column]]:
    """The number of rows, and a column for each wanted feature.

    A feature with thresholds is `Numbers` or `Ranks`, even if the tree also tests it for
    categories. One with categories alone is `Categories`. The arrays may be views of the rows.
    """
    table = table_of(rows)
    if not table.rows and not table.names:
        return 0, {name: _conformed(feature, np.empty(0)) for name, feature in wanted.items()}
    places = located(wanted, table.names, as_schema(wanted))

    def column(name: str) -> Column:
        return _column(wanted[name], table.source(places[name]), table.notations.get(places[name]))

    threads = threads_for_text(table.rows, sum(each.kind == "text" for each in wanted.values()))
    return table.rows, dict(zip(wanted, mapped(column, wanted, threads), strict=True))


def clues_for(table: RawTable, features: Mapping[str, Feature]) -> dict[str, Clues]:
    """The clues to their notation that a batch has, for those features' columns that are text."""
    clues = {}
    for place, feature in features.items():
        cells = _text_or_column(feature, cells_of(feature.name, table.source(place)))
        if isinstance(cells, Text):
            clues[place] = clues_in(_without_strays(feature, cells)[0], feature.kind)
    return clues


def named_cells(row: Any, schema: Schema | None = None) -> Mapping[str, Any]:
    """One row, given as a dict, list, tuple, 1-D array or pandas Series, as cells by name.

    Cells without names get those of their places in the schema's table.
    """
    if type(row) is dict and type(next(iter(row), "")) is str:
        return row
    if isinstance(row, Mapping) or (hasattr(row, "to_dict") and getattr(row, "ndim", 0) == 1):
        pairs = list(row.items())
        return _by_name(names_of([k for k, _ in pairs]), [v for _, v in pairs], schema)
    if isinstance(row, np.ndarray) and row.ndim == 1:
        row = list(row) if row.dtype.kind in "Mm" else row.tolist()
    if isinstance(row, np.void) and row.dtype.names:
        return {name: row[name] for name in row.dtype.names}
    if not isinstance(row, Sequence) or isinstance(row, str | bytes | Set):
        shape = f" of shape {row.shape}" if hasattr(row, "shape") else ""
        raise DataError(
            f"one row is a dict, a list, a 1-D array or a Series, not {type(row).__name__}{shape}"
        )
    return _by_name(getattr(row, "_fields", None) or unnamed(len(row)), row, schema)


def cell_of(name: str, cells: Mapping[str, Any], wanted: Mapping[str, Feature]) -> Any:
    """A feature's cell in one row, as the row holds it."""
    if name in cells:
        return cells[name]
    return cells[located([name], list(cells), as_schema(wanted))[name]]


def cell_for(feature: Feature, value: Any) -> Value:
    """One cell as a value of the feature; `None` if it is missing.

    >>> zip_code = Feature("zip", "text", levels=("007", "A1"))
    >>> cell_for(zip_code, 7), cell_for(zip_code, "a1"), cell_for(zip_code, " ")
    ('007', 'A1', None)
    """
    return _CellReader(feature)(value)


@final
@frozen
class _CellReader:
    """`cell_for` for many cells of one feature."""

    feature: Feature

    def __call__(self, value: Any) -> Value:
        feature, form = self.feature, type(value)
        if value is None or (form is str and value in feature.categories):
            return value
        if (form is float or form is int) and feature.kind == "number":
            return value if value == value else None
        value = scalar(feature.name, value)
        if isinstance(value, str):
            return self._from_text(value)
        found = kind(value)
        if value is None or feature.kind in (None, found):
            return value
        match feature.kind, found:
            case "text", _ if found in self.spellings:
                return self._as_text(found, category(value))
            case "number", "boolean" if takes_booleans(feature):
                return int(value)
            case "datetime", "date":
                return datetime.combine(value, time())
            case "date", "datetime":
                return plain(np.datetime64(value).astype("M8[D]"))
        message = f"column {feature.name!r} holds the {found} {value}{_but(feature)}"
        raise DataError(message, column=feature.name)

    @cached_property
    def spellings(self) -> Mapping[str | None, Mapping[Value, list[str]]]:
        """The text levels that another program may have turned into a value, by kind and value."""
        values = {word: _literal(word.strip()) for word in self.feature.levels}
        literal = (word for word, value in values.items() if value is not None)
        kinds = groupby(lambda word: kind(values[word]), literal)
        return {found: groupby(values.get, words) for found, words in kinds.items()}

    def _from_text(self, word: str) -> Value:
        feature = self.feature
        if feature.kind in ("text", None):
            return feature.level_meant(word) if word.strip() or word in feature.categories else None
        if is_marker(word):
            return None
        if _is_stray(feature, word.strip()):
            return word.strip()
        is_plain = feature.kind == "number" and feature.decimal_mark != "," and "," not in word
        if is_plain and (number := parse_number(word)) is not None:
            return number  # one plain number is not worth Arrow's overhead
        alone = Categories(feature.name, np.zeros(1, np.int32), (word,))
        (value,) = parsed(
            _as_trained(feature, Text(feature.name, alone)), feature.kind, _but(feature)
        ).cells()
        return self(value)

    def _as_text(self, found: str | None, value: Value) -> str:
        first, *others = self.spellings[found].get(value, [str(value)])
        if others:
            raise DataError(
                f"column {self.feature.name!r} holds the {found} {value}, which could be the "
                f"category {first!r} or {others[0]!r}: give the column as text, as read_rows "
                "and read_for do for a file",
                column=self.feature.name,
            )
        return first


def takes_booleans(feature: Feature) -> bool:
    """Whether it holds numbers from 0 to 1, for which false and true may stand."""
    ends = feature.range if feature.kind == "number" else None
    return ends is not None and all(0 <= end <= 1 for end in ends)


def is_coded(feature: Feature) -> bool:
    """Whether numbers or dates are only the names of its categories, as zip codes are."""
    return bool(feature.levels) and not feature.ordered and feature.kind not in ("text", "boolean")


def as_schema(wanted: Mapping[str, Feature]) -> Schema:
    """Features by name as a Schema, which they may be already."""
    return wanted if isinstance(wanted, Schema) else Schema(wanted.values())


def is_header(top: Sequence[str], wanted: Schema) -> bool | None:
    """Whether a file's first row is a header. A few rows cannot show it, but a schema may."""
    words = set(map(folded, top))
    if wanted and words.issuperset(map(folded, wanted)):
        return True
    if wanted.columns and len(words.intersection(map(folded, wanted.columns))) > len(words) / 2:
        return True
    named = wanted.named and bool(wanted.columns)
    if wanted.columns and len(top) not in nameless_orders(wanted):
        return named or not any(map(is_number, top))  # either way, the columns will be refused
    names = unnamed(len(top))
    cells = dict(zip(names, top, strict=True))
    places = find_columns(wanted, names, wanted)
    if len(places) < len(wanted):
        return True
    if not wanted:
        return None
    if all(_fits(wanted[name], cells[place]) for name, place in places.items()):
        return False
    return named or None


def labels_for(data: Dataset, root: Counts | Rewards) -> NDArray[np.intp]:
    """Each row's index in a tree's labels, or -1 for a label that the tree never saw."""
    check_dataset(data)
    target = as_categories(data.target)
    check_labels(target, np.bincount(target.codes, minlength=len(target.levels)), root)
    return label_places(target, root.labels)[target.codes]


def label_places(target: Categories, labels: Sequence[Value]) -> NDArray[np.intp]:
    """`labels_for` by level."""
    read = _CellReader(Feature(target.name, kind(labels[0]), levels=labels))
    index = {label: position for position, label in enumerate(labels)}

    def position(level: Value) -> int:
        try:
            return index.get(read(level), MISSING)
        except DataError:
            return MISSING

    return np.array(list(map(position, target.levels)), dtype=np.intp)


def check_labels(target: Categories, rows: NDArray[Any], root: Counts | Rewards) -> None:
    """Note the labels that a tree never saw, given how many rows have each level.

    If they are most of the rows, and a label of the tree's is absent, then they are spelt another
    way or this is some other target. A policy names only what it predicts, so others are expected.
    """
    positions = label_places(target, root.labels)
    all_found = len(set(positions.tolist()) - {MISSING}) == len(root.labels)
    unknown, total = np.flatnonzero((positions == MISSING) & (rows > 0)), int(rows.sum())
    if not (count := int(rows[unknown].sum())) or (all_found and not root.n):
        return
    strange = listed([str(target.levels[code]) for code in unknown])
    message = (
        f"{the_target(target.name)} holds {strange} in {figure(count)} of "
        f"{counted(total, 'row')}, which cannot match the tree's labels, "
        f"{listed(list(map(str, root.labels)))}"
    )
    if 2 * count > total and not all_found:
        way_out = ": spell them alike, or name another " + option("target")
        raise DataError(message + way_out, column=target.name)
    warn(f"{message}: those rows count as misses")


def check_task(tree: Tree, data: Dataset) -> None:
    """Refuse a target of classes for a regression tree, and the reverse."""
    if data.task != (task := task_of(tree)):
        raise DataError(
            f"the tree is for {task}, but {the_target(data.target.name)} was read for "
            f"{data.task}: read it with " + option("task", task, python=f'task="{task}"')
        )


def _by_name(names: Sequence[str], cells: Sequence[Any], schema: Schema | None) -> dict[str, Any]:
    if isinstance(names, Unnamed) and schema is not None and schema.columns:
        names = nameless_order(len(names), schema)
    return dict(zip(names, cells, strict=True))


def _column(feature: Feature, source: Any, notation: Notation | None) -> Column:
    if notation is None and isinstance(source, Categories):
        notation = _notation_of_levels(feature, source)
    try:
        return _conformed(feature, cells_of(feature.name, source), notation)
    except DataError:
        # Python's own cells may mix codes with words, as [10115, "UNKNOWN"] does.
        if not is_coded(feature) or isinstance(source, Text | Column):
            raise
        return _holding(feature, *factorised([cell_for(feature, cell) for cell in source]))


def _notation_of_levels(feature: Feature, column: Categories) -> Notation | None:
    """The notation of a whole table's text, whose levels a block or a fold of it still has."""
    if column.kind != "text" or feature.kind in ("text", "boolean", None):
        return None
    levels = _as_trained(feature, text_of(feature.name, column.levels, Style()))
    return clues_in(_without_strays(feature, levels)[0], feature.kind).notation()


def _conformed(feature: Feature, cells: Cells, notation: Notation | None = None) -> Column:
    """One column as the schema knows it. Without a `notation`, these are all of its cells."""
    name, column = feature.name, _text_or_column(feature, cells)
    if isinstance(column, Text):
        textual = feature.kind in ("text", None)
        column = (_as_text_feature if textual else _with_strays)(feature, column, notation)
    if isinstance(column, Categories):
        column = compacted(column)
    elif feature.kind is None or (feature.ordered and column.kind == feature.kind):
        return column if column.name == name else evolve(column, name=name)
    found = as_categories(column)
    return _holding(feature, found.codes, found.levels)


def _holding(feature: Feature, codes: NDArray[Any], cells: Sequence[Any]) -> Column:
    """The column whose rows are codes into these cells, once each is read."""
    values = list(map(_CellReader(feature), cells))
    if feature.kind == "text":
        return categories(feature.name, codes, values)
    if feature.ordered:
        return from_codes(feature.name, codes, values)
    words = [value if isinstance(value, str) and is_coded(feature) else None for value in values]
    values = [None if word else category(value) for word, value in zip(words, values, strict=True)]
    column = categories(feature.name, codes, values)
    return _followed_by(column, categories(feature.name, codes, words)) if any(words) else column


def _followed_by(column: Categories, words: Categories) -> Categories:
    """A coded column whose missing cells hold these words, as further levels after its own."""
    codes = np.where(words.missing(), column.codes, words.codes + len(column.levels))
    return Categories(column.name, codes, (*column.levels, *words.levels))


def _text_or_column(feature: Feature, cells: Cells) -> Text | Column:
    """Cells as `Text` if they come from a text file, or are text where the feature is not."""
    if isinstance(cells, Text):
        return _as_trained(feature, cells)
    column = column_of(feature.name, cells)
    if isinstance(column, Categories) and feature.kind not in ("text", None):
        column = compacted(column)
        if column.kind == "text":
            return _as_trained(feature, Text(feature.name, column))
    return column


def _as_trained(feature: Feature, text: Text) -> Text:
    """The text, whose open questions are to be settled as the feature's own file settled them."""
    trained = Written(feature.decimal_mark, feature.day_first, feature.century)
    if trained == text.style.trained:
        return text
    return evolve(text, style=evolve(text.style, trained=trained))


def _with_strays(feature: Feature, text: Text, notation: Notation | None) -> Column:
    """Text as the feature's kind. The other words of a coded feature are new categories."""
    rest, strays = _without_strays(feature, text)
    column = parsed(rest, feature.kind, _but(feature), notation)
    if not strays:
        return column
    words = (word if word in strays else None for word in map(str.strip, text.words))
    return _followed_by(as_categories(column), categories(text.name, text.codes, words))


def _without_strays(feature: Feature, text: Text) -> tuple[Text, set[str]]:
    """The text in which its stray words are missing, and those words."""
    words = text.unmarked.values() if is_coded(feature) else ()
    if not (strays := {word for word in words if _is_stray(feature, word)}):
        return text, strays
    return evolve(text, style=evolve(text.style, missing=text.style.missing | strays)), strays


def _is_stray(feature: Feature, word: str) -> bool:
    """Whether a word is a new category of a coded feature, though it is not of its kind."""
    fits = is_number if feature.kind == "number" else is_moment
    return is_coded(feature) and not fits(word)


def _as_text_feature(feature: Feature, text: Text, notation: Notation | None) -> Column:
    """A file's column for a feature of text, or of any kind."""
    words = text.word_class() if notation is None else notation.words
    if feature.kind is None:  # only missing cells matter, and NA is one unless it is among text
        return text.as_written() if words is Words.TEXT else text.holding(text.unmarked)
    numeric = text.unmarked and words <= Words.NUMBERS
    if numeric and not any(is_number(level.strip()) for level in feature.levels):
        text.refuse(list(text.unmarked), "and other numbers only, but the tree tests it for text")
    column = text.as_written()
    return _with_zeros(feature, column) if words <= Words.AMOUNTS else column


def _with_zeros(feature: Feature, column: Categories) -> Categories:
    """A file's plain numbers as the categories that they stand for.

    A program that took the whole column for numbers may have saved `007` as `7` or `7.0`, which is
    then that category, unless it could be two.
    """
    read, meant = _CellReader(feature), {}
    for word in filter(_WHOLE.fullmatch, column.levels):
        known = feature.level_meant(word) in feature.categories
        if not known and parse_number(word) in read.spellings.get("number", ()):
            meant[word] = read(parse_number(word))
    return categories(column.name, column.codes, (meant.get(w, w) for w in column.levels))


def _but(feature: Feature) -> str:
    return f", but the tree tests it for {feature.kind}{'s' * (feature.kind != 'text')}"


def _literal(word: str) -> Value:
    if word.lower() in TRUTHS:
        return TRUTHS[word.lower()]
    value = parse_number(word)
    return moment(word) if value is None and word[:4].isdigit() else value


def _fits(feature: Feature, word: str) -> bool:
    """Whether a word could be one of the feature's cells, rather than its name."""
    if is_number(word) or is_moment(word):
        return True
    try:
        cell = cell_for(feature, word)
    except DataError:
        return False
    return not isinstance(cell, str) or cell in feature.categories
