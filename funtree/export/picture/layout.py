"""A tidy layout: subtrees slide together until their outlines touch.

Each parent is centred over its children, and mirrored trees get mirrored pictures, because
siblings stand midway between where packing from the left and from the right would put them.
"""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

# How far a subtree reaches to the left (row 0) and to the right (row 1) of its root, per level.
Outline: TypeAlias = NDArray[np.float64]


def centres(parents: Sequence[int | None], widths: Sequence[float], *, gap: float) -> list[float]:
    """The x of each box's centre, with the leftmost edge at 0. Parents come before children.

    >>> centres([None, 0, 0], [10, 20, 20], gap=10)
    [25.0, 10.0, 40.0]
    """
    children: list[list[int]] = [[] for _ in parents]
    for box, parent in enumerate(parents):
        if parent is not None:
            children[parent].append(box)

    xs = [0.0] * len(parents)  # at first, each relative to its parent
    outlines: dict[int, Outline] = {}
    for box in reversed(range(len(parents))):
        below = [outlines.pop(child) for child in children[box]]
        offsets = _spread(below, gap) if below else []
        outlines[box] = _joined(widths[box], below, offsets)
        for child, offset in zip(children[box], offsets, strict=True):
            xs[child] = offset

    left = float(outlines[0][0].max())
    for box, parent in enumerate(parents):
        xs[box] += left if parent is None else xs[parent]
    return xs


def _spread(siblings: Sequence[Outline], gap: float) -> list[float]:
    forwards = _packed(siblings, gap)
    backwards = _packed([outline[::-1] for outline in reversed(siblings)], gap)
    xs = [(a - b) / 2 for a, b in zip(forwards, reversed(backwards), strict=True)]
    return [x - (xs[0] + xs[-1]) / 2 for x in xs]


def _packed(siblings: Sequence[Outline], gap: float) -> list[float]:
    """Each sibling as far left as those before it allow."""
    wall = np.full(max(outline.shape[1] for outline in siblings), -np.inf)
    xs: list[float] = []
    for left, right in siblings:
        xs.append(float((wall[: len(left)] + left).max()) + gap if xs else 0.0)
        wall[: len(right)] = xs[-1] + right
    return xs


def _joined(width: float, below: Sequence[Outline], offsets: Sequence[float]) -> Outline:
    levels = 1 + max((outline.shape[1] for outline in below), default=0)
    joined = np.full((2, levels), -np.inf)
    joined[:, 0] = width / 2
    for outline, x in zip(below, offsets, strict=True):
        reach = joined[:, 1 : 1 + outline.shape[1]]
        np.maximum(reach, outline + np.array([[-x], [x]]), out=reach)
    return joined
