"""The quick searches of Arrow's text, against Python's own."""

import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from funtree.data import strings as module
from funtree.data.strings import blank, has_pair, holds, may_contain, spells, stripped

WORDS = st.text("ab, \t\u00a0\u3000é", max_size=3)


@given(st.lists(st.lists(WORDS, max_size=4), max_size=3), WORDS)
def test_a_slice_of_chunks_is_searched_as_its_own_cells_are(chunks, word):
    cells = pa.chunked_array(chunks, pa.string())[1:]
    words = cells.to_pylist()
    bare = [each.strip() for each in words]
    assert stripped(cells).to_pylist() == bare
    assert blank(cells).tolist() == [not each for each in bare]
    assert may_contain(cells, ",") == ("," in "".join(words))
    assert not word or holds(cells, word) == (word in bare)


def test_a_pair_is_found_at_every_place_in_a_run_and_across_two(monkeypatch):
    monkeypatch.setattr(module, "_RUN", 4)
    for before in range(10):
        for after in range(3):
            assert has_pair(b"b" * before + b"ab" + b"a" * after, b"ab")
            assert not has_pair(b"b" * before + b"a.b" + b"a" * after, b"ab")


def test_a_pattern_must_match_all_the_bytes_from_the_start_on():
    assert spells(b"x12\n3", r"[0-9\n]*", 1)
    assert not spells(b"x12\n3", r"[0-9\n]*")
    assert not spells(b"12\nx", "[0-9]*")
