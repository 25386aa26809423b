"""Sparing Python's cycle collector, where work makes very many objects."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_SELDOM = 200_000  # new objects between two collections; Python's own figure is 700 or 2,000


@contextmanager
def collecting_seldom() -> Iterator[None]:
    """Collect seldom during the block. Frequent rounds would visit the same objects many times."""
    usual = gc.get_threshold()
    if not 0 < usual[0] < _SELDOM:  # the user's choice, or that of a block that is still open
        yield
        return
    gc.set_threshold(_SELDOM)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
