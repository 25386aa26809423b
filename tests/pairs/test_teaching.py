"""The column of a model as the teacher of `search`."""

import funtree as ft
from tests.pairs import plain
from tests.pairs.table import close, column
from tests.pairs.test_editing import check_counts


@column("predictor")
def test_as_a_teacher(kind):
    found = ft.search(kind.data, teacher=ft.predictor(kind.subject), max_leaves=3, taught=False)
    check_counts(kind, found[3], kind.training)
    held = [kind.training[place] for place in found.held_back]
    cases = [
        (
            float(kind.row_weight(row)),
            plain.predict(kind.subject, row),
            plain.predict(found[3], row),
        )
        for row in held
    ]
    lost = sum(w * (a != b if kind.labels else (a - b) ** 2) for w, a, b in cases)
    weight = sum(w for w, _, _ in cases)
    assert found.scores[0].error == close(lost / weight)
    if not kind.labels:
        mean = sum(w * a for w, a, _ in cases) / weight
        weight = sum(w * (a - mean) ** 2 for w, a, _ in cases)
    assert found.agreement[3] == close(1 - lost / weight)
    assert ft.from_json(ft.to_json(found[3])) == found[3]
    assert ft.evaluate(found[3], kind.data).rows == len(kind.training)
