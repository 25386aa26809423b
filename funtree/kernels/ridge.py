"""Ridge regression for every penalty at once, and the scan that proposes where to split.

These are plain loops, since the order in which BLAS adds, and so its last digits, can depend on the
number of threads.

The sums of products of the target and the columns, with the target first, are made tridiagonal by
Householder's reflections. Those leave the target alone and only rotate the columns, which changes
no ridge penalty. After that, each penalty takes one pass along the diagonal.
"""

from math import copysign, log, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from funtree.kernels.tally import Floats, Ints
from funtree.support.jit import kernel


class Tridiagonal(NamedTuple):
    """Row k of `matrix` ends up with its diagonal entry, and after it the k-th reflection."""

    matrix: Floats
    beside: Floats  # the entry to the right of each diagonal one
    spare: Floats


@kernel
def add_products(
    rows: Ints, columns: NDArray[np.int32], values: Floats, weight: Floats, sums: Floats
) -> None:
    """Add each row's weighted products to an upper triangle. A row's `columns` are rising."""
    for row in rows:
        places, cells = columns[row], values[row]
        for a in range(len(cells)):
            line, weighted = sums[places[a]], weight[row] * cells[a]
            later_places, later = places[a:], cells[a:]
            for b in range(len(later)):
                line[np.uint32(later_places[b])] += weighted * later[b]


@kernel
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@kernel
def _add_multiple(vector: Floats, factor: float, other: Floats) -> None:
    for i in range(len(vector)):
        vector[i] += factor * other[i]


@kernel
def _tridiagonalise(form: Tridiagonal) -> None:
    """Each reflection is I - vvᵀ."""
    for k in range(len(form.matrix) - 1):
        v, p = form.matrix[k][k + 1 :], form.spare[k + 1 :]
        length = sqrt(_dot(v, v))
        form.beside[k] = -copysign(length, v[0])
        unit = 1 / sqrt(length * (length + abs(v[0]))) if length > 1e-100 else 0.0
        v[0] -= form.beside[k]
        for i in range(len(v)):
            v[i], p[i] = v[i] * unit, 0.0
        for i in range(len(v)):
            _add_multiple(p, v[i], form.matrix[k + 1 + i][k + 1 :])
        _add_multiple(p, -_dot(v, p) / 2, v)
        for i in range(len(v)):
            line, own_v, own_p = form.matrix[k + 1 + i][k + 1 :], v[i], p[i]
            for j in range(len(line)):
                line[j] -= own_v * p[j] + own_p * v[j]


@kernel
def _pivots(form: Tridiagonal, penalty: float) -> None:
    """Eliminate the columns from the last up. The target's pivot is its penalised squared error."""
    pivots, fill = form.spare, 0.0
    for k in range(len(pivots) - 1, 0, -1):
        pivots[k] = max(form.matrix[k, k] - fill, 0.0) + penalty
        fill = form.beside[k - 1] * form.beside[k - 1] / pivots[k]
    pivots[0] = form.matrix[0, 0] - fill


@kernel
def ridge_profile(form: Tridiagonal, penalties: Floats, squares: Floats, volumes: Floats) -> None:
    """For each penalty λ, the least |y - Xβ|² + λ|β|², and ln det(I + XᵀX / λ)."""
    _tridiagonalise(form)
    for i in range(len(penalties)):
        _pivots(form, penalties[i])
        squares[i], volumes[i] = form.spare[0], 0.0
        for k in range(1, len(form.spare)):
            volumes[i] += log(form.spare[k] / penalties[i])


@kernel
def ridge_solution(form: Tridiagonal, penalty: float, solution: Floats) -> None:
    """After `ridge_profile`: -1 for the target, and then the coefficients."""
    _pivots(form, penalty)
    solution[0] = -1.0
    for k in range(1, len(solution)):
        solution[k] = -form.beside[k - 1] * solution[k - 1] / form.spare[k]
    for k in range(len(solution) - 2, -1, -1):
        v, rest = form.matrix[k][k + 1 :], solution[k + 1 :]
        _add_multiple(rest, -_dot(v, rest), v)


@kernel
def add_line_gains(
    order: Ints,
    wanted: Ints,
    z: Floats,
    residual: Floats,
    weight: Floats,
    sums: Floats,
    gains: Floats,
) -> None:
    """Add what the best line in one column of `z` saves, on each `wanted` number of first rows.

    `wanted` is rising, and `sums` is four rows of zeros, as long as those of `z`.
    """
    total, squares, products, saved = sums[0], sums[1], sums[2], sums[3]
    n = missed = 0.0
    start = 0
    for i in range(len(wanted)):
        for row in order[start : wanted[i]]:
            w, r, cells = weight[row], residual[row], z[row]
            n, missed = n + w, missed + w * r
            for j in range(len(cells)):
                weighted = w * cells[j]
                total[j] += weighted
                squares[j] += weighted * cells[j]
                products[j] += weighted * r
        start, mean, share, best = wanted[i], missed / n, 1 / n, 0.0
        for j in range(len(saved)):
            covariance = products[j] - total[j] * mean
            saved[j] = covariance * covariance / (squares[j] - total[j] * total[j] * share + 1)
        for j in range(len(saved)):
            best = saved[j] if saved[j] > best else best
        gains[i] += missed * mean + best
