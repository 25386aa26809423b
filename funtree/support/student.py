"""Student's t distribution, for any degrees of freedom from 1 up, whole or not."""

from functools import lru_cache
from itertools import count
from math import exp, lgamma, log, log1p, pi
from statistics import NormalDist

_NEARLY_NORMAL = 1e4  # from so many degrees of freedom, two terms of Fisher's expansion are enough


def normal_reach(level: float) -> float:
    """The z such that a standard normal variable lies within ±z with this probability."""
    return -NormalDist().inv_cdf((1 - level) / 2)


@lru_cache(maxsize=4096)
def student_reach(level: float, freedom: float) -> float:
    """The same for Student's t, by Newton's method.

    >>> round(student_reach(0.95, 1), 3), round(student_reach(0.95, 30), 3)
    (12.706, 2.042)
    """
    z = normal_reach(level)
    t = z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)
    while t and freedom < _NEARLY_NORMAL:
        step = (_tails(t, freedom) - (1 - level)) / (2 * _density(t, freedom))
        t += step
        if abs(step) < 1e-7 * t + 1e-14:
            break
    return t


def _density(t: float, freedom: float) -> float:
    scale = lgamma((freedom + 1) / 2) - lgamma(freedom / 2) - log(freedom * pi) / 2
    return exp(scale - (freedom + 1) / 2 * log1p(t * t / freedom))


def _tails(t: float, freedom: float) -> float:
    """The probability beyond ±t: an incomplete beta function, by the quicker of two series."""
    x, top, factor = t * t / (freedom + t * t), (freedom + 1) / 2, 2 * t * _density(t, freedom)
    if x < 1 / 2 and t < 4:  # further out, the subtraction would leave too few digits
        return 1 - factor * _series(top, 3 / 2, x)
    return factor / freedom * _series(top, freedom / 2 + 1, freedom / (freedom + t * t))


def _series(a: float, c: float, x: float) -> float:
    """The hypergeometric function F(a, 1; c; x)."""
    total = term = 1.0
    for k in count():
        term *= (a + k) / (c + k) * x
        if total == (total := total + term):
            break
    return total
