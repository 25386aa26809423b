"""ONNX models, checked and run on onnxruntime. Cells are fed as the manual says."""

from datetime import UTC, date, datetime, time, timedelta
from math import nan

import numpy as np
import pytest


def session_of(model):
    onnx, onnxruntime = map(pytest.importorskip, ["onnx", "onnxruntime"])
    onnx.checker.check_model(model, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options)


def ticks(cell):
    if cell is None:
        return -(2**63)
    if type(cell) is date:
        return (cell - date(1970, 1, 1)).days
    if isinstance(cell, time):
        cell = datetime.combine(date(1970, 1, 1), cell)
    if isinstance(cell, datetime):
        cell -= datetime(1970, 1, 1, tzinfo=cell.tzinfo and UTC)
    return cell // timedelta(microseconds=1)


def fed(cells, form):
    if form == "tensor(string)":
        return np.array([cell or "" for cell in cells], object)
    if form == "tensor(int64)":
        return np.array(list(map(ticks, cells)), np.int64)
    return np.array([nan if cell is None else cell for cell in cells], float)


def outputs(model, rows):
    """Each output by name, as a list, for rows that are dicts."""
    session = session_of(model)
    feed = {i.name: fed([row[i.name] for row in rows], i.type) for i in session.get_inputs()}
    found = zip(session.get_outputs(), session.run(None, feed), strict=True)
    return {output.name: values.tolist() for output, values in found}
