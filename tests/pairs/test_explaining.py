"""Columns that say how much each feature counted in a row's prediction."""

import json
import re
from functools import cache

import pytest
from matplotlib.figure import Figure

import funtree as ft
from tests.pairs import plain, printed
from tests.pairs.coalitions import brute_force
from tests.pairs.table import NO_COUNTS, close, column

REFUSED = NO_COUNTS | {"equations": "needs constant leaves"}
SIGNS = {"more than": ">", "after": ">", "at most": "<=", "no later than": "<="}
SIGNS |= {"less than": "<", "before": "<"}


def rows_of(kind):
    """A spread of at most 30 rows of the grid."""
    return kind.grid[:: len(kind.grid) // 30 + 1]


@cache
def expected(kind, decision=False):
    return [brute_force(kind.subject, row, kind.last_label, decision) for row in rows_of(kind)]


@cache
def contributions(kind):
    return ft.shapley(kind.subject, rows_of(kind), label=kind.last_label)


def harms(kind):
    """By row, the values that count against the label. Written labels are explained as such.

    So is a refusal in which nothing lowered the probability.
    """

    def against(decision):
        return [{k: x for k, x in row.items() if x < -1e-12} for _, row in expected(kind, decision)]

    found = against(kind.name in ("refit, of a policy", "search, with a teacher"))
    if not kind.labels:
        return found
    refused = [base + sum(row.values()) < 0.5 for base, row in expected(kind, True)]
    cases = zip(found, against(True), refused, strict=True)
    return [own or (other if is_refused else {}) for own, other, is_refused in cases]


def is_true(words, subject, row):
    if found := re.fullmatch(r"(\w+) was missing, and was filled in as (.+)", words):
        given = plain.filled(subject, row)[found[1]]
        shown = printed.value_like(given, found[2])
        shown = pytest.approx(shown, rel=1e-5) if isinstance(shown, float) else shown
        return row[found[1]] is None and given == shown
    name, rest = words.split(" is ")
    if limits := re.findall(rf"({'|'.join(SIGNS)}) (.+?)(?: and |$)", rest):
        return all(printed.holds(f"{name} {SIGNS[sign]} {end}", row) for sign, end in limits)
    return printed.holds(f"{name} = {rest}", row)


@column("shapley", **REFUSED)
def test_shapley(kind):
    found = contributions(kind)
    values = [dict(zip(found.features, row, strict=True)) for row in found.values.tolist()]
    assert [(found.base, each) for each in values] == close(expected(kind))
    outcomes = [plain.outputs(plain.leaf_stats(kind.subject, row))[-1] for row in rows_of(kind)]
    assert (found.base + found.values.sum(axis=1)).tolist() == close(outcomes)


@column("reasons", **REFUSED)
def test_reasons(kind):
    found = ft.reasons(kind.subject, rows_of(kind), label=kind.last_label)
    for reasons, row, harm in zip(found, rows_of(kind), harms(kind), strict=True):
        assert {each.feature: each.value for each in reasons} == close(harm)
        assert [each.value for each in reasons] == close(sorted(harm.values()))
        assert plain.meets([each.condition for each in reasons], row)
        assert all(is_true(str(each), kind.subject, row) for each in reasons), row


@column("funtree predict", **REFUSED)
def test_predict_with_values_and_reasons(kind, command):
    kind.frame(rows_of(kind)).write_parquet("some.parquet")
    label = f"--label {kind.last_label}" * bool(kind.labels)
    found = json.loads(
        command(f"predict tree.json some.parquet --shapley --reasons 1 {label} --json")
    )
    cases = zip(found, rows_of(kind), expected(kind), harms(kind), strict=True)
    for line, row, (base, values), harm in cases:
        assert line["base_value"] == close(base)
        assert {name: line[f"shapley_{name}"] for name in values} == close(values)
        if harm:
            assert harm[line["reason_1"].split()[0]] == close(min(harm.values()))
            assert is_true(line["reason_1"], kind.subject, row)
        else:
            assert line["reason_1"] is None


@column("plot.waterfall", **REFUSED)
def test_waterfall(kind):
    ax = Figure().add_subplot()
    ft.plot.waterfall(contributions(kind), row=1, ax=ax)
    base, values = expected(kind)[1]
    names = [label.get_text().split()[0] for label in ax.get_yticklabels()[1:-1]]
    widths = dict(zip(names, (bar.get_width() for bar in ax.patches), strict=True))
    assert widths == close({name: value for name, value in values.items() if abs(value) > 1e-12})
    assert ax.lines[-1].get_xdata().tolist() == close([base, base + sum(values.values())])


@column("plot.beeswarm", **REFUSED)
def test_beeswarm(kind):
    axes = ft.plot.beeswarm(contributions(kind)).axes[0]
    assert len(axes.collections) == len(plain.asked(kind.tree))
    for label, dots in zip(axes.get_yticklabels(), axes.collections, strict=True):
        values = sorted(row[label.get_text()] for _, row in expected(kind))
        assert sorted(dots.get_offsets()[:, 0].tolist()) == close(values)
