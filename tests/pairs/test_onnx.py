"""Columns of `to_onnx`, whose models are run on onnxruntime."""

import pytest

import funtree as ft
from tests.export.onnx_runs import outputs
from tests.pairs import plain
from tests.pairs.table import close, column
from tests.pairs.test_covering import REFUSED, answers, calibrated


@pytest.fixture(autouse=True)
def _engine():
    pytest.importorskip("onnx")
    pytest.importorskip("onnxruntime")


@column("to_onnx", "funtree export --to onnx")
def test_onnx(kind, files, command):
    command("export tree.json --to onnx -o tree.onnx")
    model, rows = ft.to_onnx(kind.subject), kind.grid if plain.asked(kind.tree) else kind.grid[:1]
    assert (files / "tree.onnx").read_bytes() == model
    found = outputs(model, rows)
    assert next(iter(found.items())) == ("prediction", kind.predictions[: len(rows)])
    assert found["leaf"] == plain.leaf_ids(kind.subject, rows)
    assert ("probabilities" in found) == kind.has_shares
    if kind.has_shares:
        shares = [plain.shares(plain.leaf_stats(kind.subject, row)) for row in rows]
        assert found["probabilities"] == close(shares)
        assert found["probabilities"] == ft.proba(kind.subject, rows).tolist()


@column("to_onnx", **REFUSED)
def test_onnx_intervals_and_sets(kind):
    found = outputs(ft.to_onnx(calibrated(kind)), kind.grid)
    if kind.labels:
        given = [[y for y, held in zip(kind.labels, s, strict=True) if held] for s in found["set"]]
    else:
        given = list(zip(found["low"], found["high"], strict=True))
    assert given == answers(kind, kind.grid)
    assert found["leaf"] == plain.leaf_ids(kind.subject, kind.grid)
