"""Files as Datasets, and as rows for a tree that has been grown."""

from collections.abc import Collection, Mapping, Sequence
from importlib.resources import files
from typing import Any

from funtree.core.model import TreeOrModel, needs, tree_of
from funtree.core.schema import Feature, Schema, Task
from funtree.core.stats import Stats
from funtree.core.verdicts import Objective
from funtree.data.assemble import aimed, announced, assemble
from funtree.data.auxiliary import columns_read_by
from funtree.data.dataset import Dataset, task_for
from funtree.data.opening import FileOptions, Missing, Source, file_name
from funtree.data.orders import Orders, orders_for
from funtree.data.rows import as_schema, columns_for
from funtree.data.sources import (
    Names,
    RawTable,
    cells_of,
    column_of,
    find_columns,
    located,
    no_such_columns,
    resolve,
    resolve_all,
)
from funtree.data.text import Text, cell_text
from funtree.data.weighting import exposure_column, weight_column
from funtree.errors import DataError, naming, option, warn
from funtree.objectives.regret import regret
from funtree.stage import stage

# Giving the separator saves loading the library that would find it.
_EXAMPLES = {
    "loan15": ("loan15.csv", ","),
    "loan16": ("loan16.csv", ","),
    "lenses": ("lenses.txt", " "),
    "points": ("points.csv", ","),
    "steps": ("steps.csv", ","),
}


@stage
def read(
    path: Source,
    /,
    *,
    target: Any = None,
    task: Task | None = None,
    categorical: Names = (),
    ordered: Orders = None,
    ignore: Names = (),
    keep: Names = (),
    weight: Any = None,
    exposure: Any = None,
    rewards: Mapping[Any, Any] | None = None,
    drop_unlabelled: bool = False,
    objective: Objective | None = None,
    numeric: Names = (),
    missing: Missing = (),
    encoding: str = "utf-8",
    separator: str | None = None,
    header: bool | None = None,
    sheet: str | int | None = None,
    decimal: str | None = None,
    day_first: bool | None = None,
    century: int | None = None,
) -> Dataset:
    """A CSV, TSV, space-separated, ARFF, Parquet or workbook file as a Dataset.

    `path` is a local file's name, an open binary file, or "-" for standard input. The file may be
    compressed with gzip, bzip2 or xz, or be alone in a zip. `path` may also be a folder, pattern
    or list of Parquet files, in which folders such as `year=2024` become the first columns.

    The options before `numeric` are those of `dataset`. `numeric` names columns that are numbers in
    spite of leading zeros, and `missing` lists cells that are missing in every column. `encoding`
    is that of the text, such as "gbk". The rest are detected, and an error names any that the file
    leaves open:

    - `separator`: one character, where a space stands for any run of spaces or tabs;
    - `header`: whether the first row holds the names;
    - `sheet`: a workbook's sheet, by name or by position from 0;
    - `decimal`: the decimal mark, "." or ",";
    - `day_first`: whether 01/02/2024 is in February;
    - `century`: the first of the hundred years in which two-digit years lie, such as 1930.
    """
    from funtree.data.formats import file_table, with_numbers  # which loads Arrow

    options = FileOptions(missing, encoding, separator, header, sheet, decimal, day_first, century)
    with naming(file_name(path)):
        table = file_table(path, options, [target] if isinstance(target, str) else [])
        ignore = resolve_all("ignore", ignore, table.names)
        categorical = resolve_all("categorical", categorical, table.names)
        numeric = resolve_all("numeric", numeric, table.names)
        settled = {*ignore, *categorical, *orders_for(ordered, table.names, table.names)}
        table = with_numbers(table, numeric, settled)
        task = task or task_for(objective)
        data = assemble(
            table,
            target,
            task,
            categorical,
            ignore,
            weight,
            drop_unlabelled,
            keep,
            exposure,
            objective,
            rewards,
            ordered,
        )
        data = aimed(data, objective)
    return announced(data)


def read_rows(
    path: Source, tree: TreeOrModel | Mapping[str, Feature], /, **options: Any
) -> RawTable:
    """A file as rows to predict with a tree or a Model. A row of empty cells is kept.

    `needs(tree)` may stand for the tree. The options are those that `read` has beyond `dataset`.
    """
    from funtree.data.formats import rows_in

    wanted = as_schema(tree) if isinstance(tree, Mapping) else needs(tree)
    with naming(file_name(path)):
        return rows_in(path, wanted, FileOptions(**options))


def read_for(
    path: Source,
    tree: TreeOrModel,
    /,
    *,
    target: str | None = None,
    ignore: Names = (),
    weight: str | None = None,
    exposure: str | None = None,
    rewards: Mapping[Any, str] | None = None,
    drop_unlabelled: bool = False,
    **options: Any,
) -> Dataset:
    """A labelled file as held-out data: the tree's features alone, as its schema knows them.

    The target, weight and exposure are by default a Model's own; `ignore` its weight column to
    count rows equally. A bare tree's target is the last column that has no other role. Any
    columns that the tree's objective reads come along, such as its rewards, unless `rewards` names
    others. The other options are those of `read_rows`.
    """
    options |= {"target": target, "ignore": ignore, "weight": weight, "exposure": exposure}
    wanted, root = needs(tree), tree_of(tree).stats
    return read_labelled(
        path, wanted, root, rewards=rewards, drop_unlabelled=drop_unlabelled, **options
    )


def read_labelled(
    path: Source,
    wanted: Schema,
    root: Stats,
    /,
    *,
    target: str | None = None,
    ignore: Names = (),
    weight: str | None = None,
    exposure: str | None = None,
    rewards: Mapping[Any, str] | None = None,
    drop_unlabelled: bool = False,
    **options: Any,
) -> Dataset:
    """`read_for`, for any number of trees that have this root and ask about `wanted` columns."""
    from funtree.data.formats import file_table

    with naming(file_name(path)):
        table = file_table(path, FileOptions(**options), wanted)
        places = located(wanted, table.names, wanted)
        for note in table.notes:
            warn(note)
        ignored = resolve_all("ignore", ignore, table.names)
        if weight is not None:
            weight = resolve("weight", weight, table.names)
        elif (weight := weight_column(wanted, table.names)) in ignored:
            weight = None
        if exposure is not None:
            exposure = resolve("exposure", exposure, table.names)
        else:
            exposure = exposure_column(wanted, table.names)
        objective = root.objective if rewards is None else regret(rewards)
        others = [weight, exposure, *columns_read_by(objective, table.names).values()]
        columns: dict[str, Any] = columns_for(table, wanted)[1]
        columns |= {name: table.source(name) for name in others if name is not None}
        if objective is None or not objective.actions:
            if target is None or target == wanted.target:
                target = _usual_target(table.names, {*others, *ignored}, wanted)
            target = resolve("target", target, table.names)
            columns[target] = _outcome(table, target, places.values(), root)
        nominal = [name for name, each in wanted.items() if each.levels and not each.ordered]
        roles = nominal, (), weight, drop_unlabelled, wanted, exposure
        return assemble(columns, target, root.task, *roles, objective)


def raw_cells(rows: RawTable) -> list[list[str]]:
    """The columns of `read_rows`, in the order of `rows.names`, as the text that the file held."""
    return [_raw(name, rows.at(i)) for i, name in enumerate(rows.names)]


def example(name: str) -> Dataset:
    """A bundled table: loan15, loan16, lenses, points or steps.

    >>> len(example("lenses"))
    24
    """
    if name not in _EXAMPLES:
        raise ValueError(f"there is no example {name!r}: choose from {', '.join(_EXAMPLES)}")
    table, separator = _EXAMPLES[name]
    with (files("funtree.data") / "tables" / table).open("rb") as file:
        return read(file, separator=separator)


def _outcome(table: RawTable, target: str, features: Collection[str], root: Stats) -> Any:
    """The cells of a file's target. Where a tree's labels are text, they stay as written."""
    if target in features:
        message = f"column {target!r} is a feature of the tree: name the " + option("target")
        raise DataError(message, column=target)
    outcome = table.source(target)
    has_words = root.task == "classification" and isinstance(root.labels[0], str)
    return outcome.as_written() if has_words and isinstance(outcome, Text) else outcome


def _usual_target(
    names: Sequence[str], taken: Collection[str | None], schema: Schema
) -> str | None:
    """The column that holds the schema's target, or the last free one if it has none."""
    if schema.target is None:
        return next((name for name in reversed(names) if name not in taken), None)
    if not (found := find_columns([schema.target], names, schema)):
        raise DataError(
            f"the tree predicts {schema.target!r}, but there is "
            f"{no_such_columns([schema.target], names)}: name the labels with " + option("target"),
            column=schema.target,
        )
    return found[schema.target]


def _raw(name: str, values: Any) -> list[str]:
    cells = cells_of(name, values)
    if isinstance(cells, Text):
        return list(map(cells.words.__getitem__, cells.codes.tolist()))
    return list(map(cell_text, column_of(name, cells).cells()))
