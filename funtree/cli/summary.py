"""What was understood of a table, in a few lines."""

from collections.abc import Iterator
from typing import Any

from toolz import groupby

from funtree.data.columns import Categories, Column
from funtree.data.dataset import Dataset
from funtree.large import Scan
from funtree.support.figures import counted
from funtree.support.tabular import printable

_LISTED = 12  # columns of each kind, on a screen


def described(column: Column) -> dict[str, Any]:
    """A column's name, kind, number of levels and number of missing cells."""
    levels = len(column.levels) if isinstance(column, Categories) else 0
    return _facts(column.name, column.kind, levels, int(column.missing().sum()), len(column))


def features_of(data: Dataset | Scan) -> list[dict[str, Any]]:
    """Each feature as it is `described`. A Scan has counted all this already."""
    if isinstance(data, Dataset):
        return list(map(described, data.features))
    pairs = zip(data.schema.features, data.missing, strict=True)
    return [_facts(f.name, f.kind, len(f.levels), missing, len(data)) for f, missing in pairs]


def _facts(name: str, kind: str | None, levels: int, missing: int, rows: int) -> dict[str, Any]:
    kind = "empty" if missing == rows else "category" if levels else kind
    return {"name": name, "kind": kind, "levels": levels or None, "missing": missing}


def summary(data: Dataset | Scan, *, short: bool) -> Iterator[str]:
    """The size, target and task, and then a line for each kind of feature."""
    if isinstance(data, Dataset):
        weight = None if data.weights is None else data.weights.name
    else:
        weight = data.weight
    weighted = "" if weight is None else f", weighted by {printable(weight)}"
    yield data.summary + weighted
    for kind, columns in groupby("kind", features_of(data)).items():
        shown = columns[:_LISTED] if short else columns
        more = f" and {len(columns) - len(shown):,} more" if len(shown) < len(columns) else ""
        yield f"  {kind}: {', '.join(map(_brief, shown))}{more}"


def _brief(column: dict[str, Any]) -> str:
    facts = [counted(column["levels"], "level")] if column["levels"] else []
    facts += [f"{column['missing']:,} missing"] if column["missing"] else []
    return printable(column["name"]) + (f" ({', '.join(facts)})" if facts else "")
