from itertools import combinations, pairwise

import numpy as np
import pytest

import funtree as ft
from funtree.export.palette import HUES, OTHER, class_colours, ramp

# Linear RGB as seen with each kind of cone missing: Machado, Oliveira and Fernandes (2009).
VISIONS = {
    "normal": np.eye(3),
    "protan": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deutan": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritan": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}
TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])


def lab(colour, vision):
    rgb = np.array(list(bytes.fromhex(colour[1:]))) / 255
    linear = np.where(rgb < 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    x, y, z = np.cbrt(TO_XYZ @ np.clip(VISIONS[vision] @ linear, 0, 1) / TO_XYZ.sum(axis=1))
    return np.array([116 * y - 16, 500 * (x - y), 200 * (y - z)])


@pytest.mark.parametrize("vision", VISIONS)
def test_colours_stay_apart_for_colour_blind_readers(vision):
    seen = [lab(colour, vision) for colour in (*HUES, OTHER)]
    assert min(np.linalg.norm(a - b) for a, b in combinations(seen, 2)) > 15
    lightness = [lab(ramp(i / 10), vision)[0] for i in range(11)]
    assert all(a > b for a, b in pairwise(lightness))


def test_the_lightest_of_many_classes_share_a_grey():
    root = ft.Counts(range(13), range(1, 14))
    colours = class_colours(root)
    assert colours.colours == (OTHER, OTHER, OTHER, *HUES)
    assert colours.key()[-1] == (OTHER, "3 other classes")
    assert colours.bar(root)[-1] == (OTHER, pytest.approx(6 / 91))
    assert sum(share for _, share in colours.bar(root)) == pytest.approx(1)
