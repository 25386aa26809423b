"""The column of `round_thresholds`."""

from decimal import Decimal

import funtree as ft
from tests.pairs import plain
from tests.pairs.table import column


def digits(number):
    return len("".join(map(str, Decimal(repr(number)).as_tuple().digits)).strip("0"))


def check_rounded(old, new, rows, *, is_shared):
    """Only thresholds differ. A shorter number, in tenths or more, would have moved some row."""
    assert plain.leaf_ids(new, rows) == plain.leaf_ids(old, rows)
    routes = [(plain.route(old, row)[0], row) for row in rows]
    for (address, before), (_, after) in zip(plain.nodes(old), plain.nodes(new), strict=True):
        assert after.stats == before.stats
        if not isinstance(getattr(before, "test", None), ft.AtMost):
            assert getattr(after, "test", None) == getattr(before, "test", None)
            continue
        limit = after.test.threshold
        assert after.default == before.default
        cells = {row[after.feature] for way, row in routes if way[: len(address)] == address}
        left = {cell for cell in cells - {None} if cell <= limit}
        if isinstance(limit, float) and left and (right := cells - left - {None}) and not is_shared:
            fitting = (k / 10 for k in range(-50, 50) if max(left) <= k / 10 < min(right))
            assert all(digits(limit) <= digits(other) for other in fitting)


@column("round_thresholds")
def test_round_thresholds(kind):
    found = ft.round_thresholds(kind.subject, data=kind.data)
    assert type(found) is type(kind.subject)
    check_rounded(
        kind.tree, plain.tree_of(found), kind.training, is_shared="shared_rows" in kind.traits
    )
    for name, filler in plain.fillers_of(kind.subject).items():
        check_rounded(filler, found.fillers[name], kind.training, is_shared=False)
    assert ft.round_thresholds(found, data=kind.training) == found
    if {"honest", "calibrated"} & kind.traits:
        parts = [(each.tree, each.fillers) for each in (found, kind.subject)]
        assert bool(found.honest or found.calibration) == (parts[0] == parts[1])
