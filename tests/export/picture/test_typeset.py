from hypothesis import given
from hypothesis import strategies as st

from funtree.export.picture.typeset import Font

FONT = Font(12, bold=True)
texts = st.text("aW年_/, ", max_size=80)


@given(texts, st.integers(40, 200))
def test_wrapping_fits_the_room_and_loses_only_spaces(text, room):
    lines = FONT.wrap(text, room)
    assert all(FONT.width(line.rstrip()) <= room for line in lines)
    assert "".join(lines).replace(" ", "") == text.replace(" ", "")


@given(texts, st.integers(40, 200), st.integers(1, 3))
def test_text_ends_in_an_ellipsis_just_when_it_is_cut(text, room, most):
    lines = FONT.wrap(text, room, lines=most)
    assert len(lines) <= most
    assert all(FONT.width(line.rstrip()) <= room for line in lines)
    assert lines[-1].endswith("…") == (len(FONT.wrap(text, room)) > most)
