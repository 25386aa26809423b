"""Threads that last for one call.

A pool that outlived the call would hang a forked child, and numba's own pool is no safer.

Only the main thread hears Ctrl-C, and it must then wait for the others. So a pool has a flag,
which is raised when the pool is left. Long work calls `stop_if_abandoned` between its steps, and a
kernel that cannot pause looks at the flag itself.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Executor, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from threading import Lock, local
from typing import TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from funtree.errors import whole

A = TypeVar("A")
B = TypeVar("B")
Flag: TypeAlias = NDArray[np.bool_]  # one cell, so that a kernel can read it

_CELLS_PER_THREAD = 50_000

_own = local()  # a pool's threads have its `flag`, and a task's thread may have its `turn`


def thread_count(threads: int | None, *, cells: int) -> int:
    """The threads asked for; by default, as many as the cores allow and the work repays."""
    if threads is not None:
        return whole("threads", threads, least=1)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, min(cores or 1, cells // _CELLS_PER_THREAD))


def needs_pool(threads: int, *, cells: int) -> bool:
    """Whether kernels should run on a pool: even one thread leaves the caller free for Ctrl-C."""
    return threads > 1 or (cells > _CELLS_PER_THREAD and not hasattr(_own, "flag"))


@contextmanager
def thread_pool(threads: int) -> Iterator[Executor]:
    """The package's one pool. On leaving it, as after an error, unfinished work is abandoned.

    A pool that is opened on another's thread shares that one's flag, and leaves it alone.
    """
    flag, is_outermost = stop_flag(), not hasattr(_own, "flag")
    pool = ThreadPoolExecutor(threads, initializer=setattr, initargs=(_own, "flag", flag))
    try:
        yield pool
    finally:
        if is_outermost:
            flag[0] = True
        pool.shutdown(cancel_futures=True)


def stop_flag() -> Flag:
    """The flag of this thread's pool, or else a new one."""
    return getattr(_own, "flag", np.zeros(1, bool))


def stop_if_abandoned() -> None:
    """Raise `CancelledError` on a pool's thread, if nothing waits for its result any more."""
    if hasattr(_own, "flag") and _own.flag[0]:
        raise CancelledError


@contextmanager
def started(
    function: Callable[[A], B], items: Iterable[A], threads: int
) -> Iterator[Callable[[A], B]]:
    """The function, whose results for these items are worked out on other threads meanwhile.

    An item's error is raised only when its result is asked for.
    """
    if threads == 1:
        yield function
        return
    with thread_pool(threads) as pool:
        futures = {item: pool.submit(function, item) for item in items}
        yield lambda item: futures[item].result()


def taking_turns(tasks: Iterable[Callable[[], B]]) -> list[Callable[[], B]]:
    """The tasks, of which threads run one at a time, except where it is `out_of_turn`.

    numpy lets go of the interpreter in every call. On short arrays, two threads then spend longer
    waking each other than working.
    """
    turn = Lock()

    def in_turn(task: Callable[[], B]) -> B:
        with turn:
            _own.turn = turn
            try:
                return task()
            finally:
                del _own.turn

    return [partial(in_turn, task) for task in tasks]


@contextmanager
def out_of_turn() -> Iterator[None]:
    """Let another task have its turn, if this one takes turns, while a long kernel runs."""
    if turn := getattr(_own, "turn", None):
        turn.release()
    try:
        yield
    finally:
        if turn:
            turn.acquire()


def mapped(function: Callable[[A], B], items: Iterable[A], threads: int) -> list[B]:
    """`list(map(function, items))`, on that many threads."""

    def step(item: A) -> B:
        stop_if_abandoned()
        return function(item)

    if threads == 1:
        return list(map(step, items))
    with thread_pool(threads) as pool:
        return list(pool.map(step, items))
