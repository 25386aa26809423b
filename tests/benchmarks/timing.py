"""Timing one piece of work, and setting timings side by side."""

import importlib
import subprocess
import sys
import tracemalloc
from statistics import median
from time import perf_counter
from typing import NamedTuple

import funtree as ft


class Unavailable(Exception):
    """A peer, or a table, is not installed."""


class Timing(NamedTuple):
    name: str
    seconds: float
    leaves: int | None = None

    def __str__(self):
        leaves = "" if self.leaves is None else f"{self.leaves:,} leaves"
        return f"{self.name:<34}{self.seconds:>10.3g} s{leaves:>18}"


def optional(module):
    try:
        return importlib.import_module(module)
    except ImportError:
        raise Unavailable(f"{module} is not installed") from None


def timed(name, work, leaves=None, *, batch=1, fresh=None):
    """The median of up to nine runs after a first to warm up; that first alone if it is long.

    If `fresh` is given, each run works on a new result of it, whose making is not timed.
    """
    times = []
    while len(times) < 10 and (sum(times) < 6 or (len(times) < 4 and times[-1] < 12)):
        result = None  # freeing the last result is not part of the work
        subject = [fresh()] if fresh else []
        start = perf_counter()
        for _ in range(batch):
            result = work(*subject)
        times.append(perf_counter() - start)
    return Timing(name, median(times[1:] or times) / batch, leaves and int(leaves(result)))


def used(tree, rows):
    """The tree, once it has predicted. Timing that too shows that no work is merely put off."""
    ft.predict(tree, rows)
    return tree


def against(ours, *peers):
    """Lines for our timing and each peer's, with how many times longer the peer takes."""
    yield str(ours)
    for peer in peers:
        try:
            theirs = peer()
        except Unavailable as reason:
            yield f"skipped: {reason}"
        else:
            yield f"{theirs}{theirs.seconds / ours.seconds:>9.2f}×"


def peak_megabytes(work):
    """The most memory that Python and numpy held for the work at any one time."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def python(*arguments, **options):
    """Run a fresh interpreter, and return what it printed."""
    command = [sys.executable, *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout
