"""What a builder says about itself, so that its callers need not know which one they hold."""

from collections.abc import Callable
from typing import Any, TypeVar

from funtree.stage import taken_apart
from funtree.support.threads import thread_count

Grow = TypeVar("Grow", bound=Callable[..., Any])


def thread_safe(builder: Grow) -> Grow:
    """Declare that a stage may run on several threads at once, and takes the option `threads`."""
    # The mark is the builder itself, since `functools.wraps` copies marks to a user's wrapper.
    vars(builder)["thread_safe"] = builder
    return builder


def is_thread_safe(grow: object) -> bool:
    """Whether a builder, with or without options, has declared itself `thread_safe`.

    >>> from funtree import cart
    >>> is_thread_safe(cart(min_leaf=5)), is_thread_safe(lambda data: cart(data))
    (True, False)
    """
    function, _ = taken_apart(grow)
    return getattr(function, "thread_safe", None) is function


def on_one_thread(grow: Callable[..., Any], *, cells: int) -> tuple[Callable[..., Any], int]:
    """The builder kept to one thread, and how many it would have used on a table of this size.

    That many calls may run at once instead. A builder that is not `thread_safe` gets just one.
    """
    if not is_thread_safe(grow):
        return grow, 1
    return grow(threads=1), thread_count(taken_apart(grow)[1].get("threads"), cells=cells)
