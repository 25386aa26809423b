"""One kernel source, run by the interpreter for small work and compiled by numba for large.

Loading numba takes most of a second, which small work never earns back. Kernels allocate nothing,
so they are compiled without reference counting, whose atomic updates threads would fight over.

A kernel that Python calls returns numbers or plain tuples of them. To return a NamedTuple, numba
runs Python code without checking for errors, so Ctrl-C during the call would crash the process.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")

# The interpreter takes this many kernel steps in a fraction of the time numba needs to load.
SMALL_WORK = 100_000

_forced: ContextVar[bool | None] = ContextVar("compiled", default=None)
_dispatchers: dict[Callable[..., Any], Any] = {}
_listeners: list[Callable[[], object]] = []


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Mark a function as one that numba can compile, along with the kernels that it calls."""
    vars(function)["is_kernel"] = True
    return function


def inlined(function: Callable[P, R]) -> Callable[P, R]:
    """Mark a kernel to be compiled into its callers.

    numba passes each array as several words, so on a node of a few rows, a call with a tuple of
    arrays takes longer than its work does.
    """
    vars(function)["is_inlined"] = True
    return kernel(function)


def runner(function: Callable[P, R], *, work: float, usual_types: bool = True) -> Callable[P, R]:
    """The kernel in the form that suits `work`, a rough count of its innermost steps.

    Once it is compiled it takes small work too, unless other types would have it compiled again.
    """
    compiled = _forced.get()
    if compiled is None:
        compiled = work > SMALL_WORK or (usual_types and function in _dispatchers)
    return _compiled(function) if compiled else function


def is_loaded() -> bool:
    """Whether numba has been paid for, so that a small kernel repays compiling on less work."""
    return bool(_dispatchers)


@contextmanager
def forcing(*, compiled: bool) -> Iterator[None]:
    """Run every kernel one way, whatever the size of the work, to compare the two."""
    token = _forced.set(compiled)
    try:
        yield
    finally:
        _forced.reset(token)


@contextmanager
def announcing(callback: Callable[[], object]) -> Iterator[None]:
    """Have `callback` called when a kernel turns out to need compiling, on whichever thread."""
    _listeners.append(callback)
    try:
        yield
    finally:
        _listeners.remove(callback)


def _announce() -> None:
    for callback in _listeners:
        callback()


def _compiled(function: Callable[P, R]) -> Callable[P, R]:
    if function not in _dispatchers:
        from funtree.support.compiler import dispatcher

        _dispatchers.setdefault(function, dispatcher(function, _callees(function), _announce))
    compiled: Callable[P, R] = _dispatchers[function]
    return compiled


def _callees(function: Any) -> set[Any]:
    """The kernels that one calls, directly or not."""
    named = map(function.__globals__.get, function.__code__.co_names)
    direct = {value for value in named if hasattr(value, "is_kernel")}
    return direct.union(*map(_callees, direct))
