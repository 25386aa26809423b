"""Base-2 logarithms under which log(ab) is exactly log(a) + log(b).

Each prime gets one fixed-point logarithm, and other numbers get sums of those. Entropies that are
equal in the reals are then equal here. Factors are sought below 4,096, which fully factors every
count below 16 million; a larger remainder is treated as one prime.
"""

from decimal import Context
from functools import lru_cache
from math import gcd, prod

ONE = 1 << 128

_DIGITS = Context(prec=50)
_SCALE = _DIGITS.divide(ONE, _DIGITS.ln(2))
_COMPOSITES = {m for p in range(2, 64) for m in range(p * p, 4096, p)}
_PRIMES = [p for p in range(2, 4096) if p not in _COMPOSITES]
_PRIMORIAL = prod(_PRIMES)


@lru_cache(maxsize=1 << 16)
def log2(n: int) -> int:
    """log2(n) in units of 1/ONE, for a positive whole number.

    >>> log2(8) == 3 * ONE and log2(15) == log2(3) + log2(5)
    True
    """
    total = 0
    small = gcd(n, _PRIMORIAL)
    for prime in _PRIMES:
        if small == 1:
            break
        if small % prime == 0:
            small //= prime
            while n % prime == 0:
                n //= prime
                total += _prime_log2(prime)
    return total + _prime_log2(n)


@lru_cache(maxsize=1 << 16)
def _prime_log2(prime: int) -> int:
    return round(_DIGITS.multiply(_DIGITS.ln(prime), _SCALE))
