"""One kernel source, run by the interpreter for small work and compiled by numba for large.

Loading numba takes over a second, which small work never earns back. Kernels allocate nothing,
so they are compiled without reference counting, whose atomic updates threads would fight over.

A kernel that Python calls returns numbers or plain tuples of them. To return a NamedTuple, numba
runs Python code without checking for errors, so Ctrl-C during the call would crash the process.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from types import FunctionType
from typing import Any, ParamSpec, TypeVar
from zlib import crc32

P = ParamSpec("P")
R = TypeVar("R")

# The interpreter takes this many kernel steps in a fraction of the time numba needs to load.
SMALL_WORK = 100_000

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}

_announce: ContextVar[Callable[[], object] | None] = ContextVar("announce", default=None)
_forced: ContextVar[bool | None] = ContextVar("compiled", default=None)
_dispatchers: dict[Callable[..., Any], Any] = {}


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
    """Have `callback` called when a kernel turns out to need compiling, which takes seconds."""
    token = _announce.set(callback)
    try:
        yield
    finally:
        _announce.reset(token)


def _compiled(function: Callable[P, R]) -> Callable[P, R]:
    if function not in _dispatchers:
        family = _family(function)
        # numba notices edits only to a kernel's own file. Naming the cached code after all the
        # sources that it uses keeps it from going stale when a kernel in another file changes.
        files = sorted({member.__code__.co_filename for member in family})
        version = crc32(b"".join(Path(file).read_bytes() for file in files))
        _dispatchers.setdefault(function, _dispatcher(function, family, version))
    dispatcher: Callable[P, R] = _dispatchers[function]
    return dispatcher


def _callees(function: Any) -> dict[str, Any]:
    named = {name: function.__globals__.get(name) for name in function.__code__.co_names}
    return {name: value for name, value in named.items() if hasattr(value, "is_kernel")}


def _family(function: Any) -> list[Any]:
    """A kernel and all that it calls, callees first."""
    below = [member for callee in _callees(function).values() for member in _family(callee)]
    return list(dict.fromkeys([*below, function]))


def _dispatcher(entry: Any, family: list[Any], version: int) -> Any:
    from numba import config, njit

    from funtree.support.kernel_cache import ForgivingCache

    if vars(config)["DISABLE_JIT"]:
        return entry
    made: dict[Any, Any] = {}
    for function in family:
        callees = {name: made[callee] for name, callee in _callees(function).items()}
        twin = FunctionType(function.__code__, function.__globals__ | callees)
        twin.__qualname__ = f"{function.__name__}_{version:08x}"
        called, inline = function is not entry, hasattr(function, "is_inlined")
        own = {"no_cpython_wrapper": called, "forceinline": called and inline}
        made[function] = njit(**_OPTIONS, **own)(twin)  # type: ignore[call-overload]
    with suppress(RuntimeError):  # no folder is writable, so each process compiles afresh
        made[entry]._cache = ForgivingCache(made[entry].py_func)
    announce = _announce.get()
    if announce and not any(Path(made[entry].stats.cache_path or "").glob(f"*_{version:08x}-*")):
        announce()
    return made[entry]
