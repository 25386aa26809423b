"""Threads that last for one call.

A pool that outlived the call would hang a forked child, and numba's own pool is no safer.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from funtree.errors import whole

A = TypeVar("A")
B = TypeVar("B")

_CELLS_PER_THREAD = 50_000


def thread_count(threads: int | None, *, cells: int) -> int:
    """The threads asked for; by default, as many as the cores allow and the work repays."""
    if threads is not None:
        return whole("threads", threads, least=1)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, min(cores or 1, cells // _CELLS_PER_THREAD))


@contextmanager
def thread_pool(threads: int) -> Iterator[Executor]:
    """The package's one pool. On leaving it, as after an error, work not yet begun is dropped."""
    pool = ThreadPoolExecutor(threads)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def mapped(function: Callable[[A], B], items: Iterable[A], threads: int) -> list[B]:
    """`list(map(function, items))`, on that many threads."""
    if threads == 1:
        return list(map(function, items))
    with thread_pool(threads) as pool:
        return list(pool.map(function, items))
