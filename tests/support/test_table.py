from attrs import frozen

from funtree.support.table import Ranked, Table


@frozen
class Plain:
    step: int
    error: float

    def cells(self):
        return {"step": self.step}


@frozen
class Competing(Plain, Ranked):
    @property
    def rank(self):
        return (self.error,)


def test_the_first_row_of_the_least_rank_is_marked():
    table = Table(map(Competing, range(3), [2, 1, 1]))
    assert table.text().splitlines() == ["step  chosen", "   0", "   1  *", "   2"]


def test_rows_that_only_look_like_scores_are_not_marked():
    assert "chosen" not in Table([Plain(0, 2), Plain(1, 1)]).text()
    assert "chosen" not in Table([Competing(0, 2), Plain(1, 1)]).text()
