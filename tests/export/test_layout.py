from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from toolz import groupby

from funtree.export.layout import Font, centres

widths = st.integers(1, 100)
shapes = st.recursive(
    st.tuples(widths, st.just([])),
    lambda below: st.tuples(widths, st.lists(below, min_size=1, max_size=4)),
    max_leaves=20,
)


def flat(shape, parent=None, depth=0, into=None):
    """(parent, width, depth) for each box, in preorder."""
    into = [] if into is None else into
    index = len(into)
    into.append((parent, shape[0], depth))
    for child in shape[1]:
        flat(child, index, depth + 1, into)
    return into


def rows(shape):
    """Each level's (left, right) edges, from left to right."""
    parents, sizes, depths = zip(*flat(shape), strict=True)
    xs = centres(parents, sizes, gap=7)
    levels = groupby(depths.__getitem__, range(len(xs))).values()
    return [[(xs[i] - sizes[i] / 2, xs[i] + sizes[i] / 2) for i in level] for level in levels]


def mirrored(shape):
    return shape[0], [mirrored(child) for child in reversed(shape[1])]


@given(shapes)
def test_neighbours_keep_their_order_and_their_distance(shape):
    assert all(b[0] - a[1] >= 7 - 1e-9 for row in rows(shape) for a, b in pairwise(row))
    assert min(row[0][0] for row in rows(shape)) == pytest.approx(0)


@given(shapes)
def test_a_parent_is_centred_over_its_children(shape):
    parents, sizes, _ = zip(*flat(shape), strict=True)
    xs = centres(parents, sizes, gap=7)
    for parent, children in groupby(parents.__getitem__, range(1, len(xs))).items():
        assert xs[parent] == pytest.approx((xs[children[0]] + xs[children[-1]]) / 2)


@given(shapes)
def test_a_mirrored_tree_gets_the_mirrored_picture(shape):
    span = max(row[-1][1] for row in rows(shape))
    for row, image in zip(rows(shape), rows(mirrored(shape)), strict=True):
        assert [span - right for _, right in reversed(row)] == pytest.approx([a for a, _ in image])


def test_a_subtree_slides_under_a_shallow_neighbour():
    end = (10, [])
    assert rows((10, [end, (10, [end, end, end])]))[1] == [(0, 10), (17, 27)]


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
