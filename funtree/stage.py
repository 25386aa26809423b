"""Stages: functions of one subject that can be configured now and applied later."""

from collections.abc import Callable, Iterator
from functools import wraps
from inspect import signature
from typing import Any, Concatenate, Generic, ParamSpec, Protocol, TypeVar, cast, final, overload

import toolz
from attrs import frozen

Options = ParamSpec("Options")
Subject_contra = TypeVar("Subject_contra", contravariant=True)
Result_co = TypeVar("Result_co", covariant=True)
A = TypeVar("A")
B = TypeVar("B")
C = TypeVar("C")
D = TypeVar("D")
E = TypeVar("E")
F = TypeVar("F")


class Stage(Protocol[Subject_contra, Options, Result_co]):
    """`f(x, **options)` runs now; `f(**options)` waits for its subject."""

    __name__: str

    @overload
    def __call__(
        self, subject: Subject_contra, /, *args: Options.args, **options: Options.kwargs
    ) -> Result_co: ...

    @overload
    def __call__(
        self, *args: Options.args, **options: Options.kwargs
    ) -> "Configured[Subject_contra, Result_co]": ...


@final
@frozen(repr=False)
class Configured(Generic[Subject_contra, Result_co]):
    """A stage with options chosen. It is a stage itself, and later options replace earlier ones."""

    function: Callable[..., Any]
    options: tuple[tuple[str, Any], ...]

    @overload
    def __call__(self, subject: Subject_contra, /, **options: Any) -> Result_co: ...
    @overload
    def __call__(self, /, **options: Any) -> "Configured[Subject_contra, Result_co]": ...
    def __call__(self, /, *subject: Any, **options: Any) -> Any:
        return self.function(*subject, **dict(self.options) | options)

    def __repr__(self) -> str:
        options = ", ".join(f"{name}={value!r}" for name, value in self.options)
        return f"{self.function.__name__}({options})"


def taken_apart(function: Any) -> tuple[Any, dict[str, Any]]:
    """A configured stage's function and options. Any other function has none."""
    if isinstance(function, Configured):
        return function.function, dict(function.options)
    return function, {}


def stage(function: Callable[Concatenate[A, Options], B]) -> Stage[A, Options, B]:
    """Let a function of one subject and keyword options be called without its subject.

    An option may be positional too, as `rows` is in `predict(tree, rows)`. To wait, name it.

    >>> @stage
    ... def scale(x, /, *, by):
    ...     return x * by
    >>> scale(2, by=3), scale(by=3)(2), scale(by=3)(by=4)(2)
    (6, 6, 8)
    """
    parameters = signature(function)
    first = list(parameters.parameters.values())[:1]
    subject_names = {each.name for each in first if each.kind is each.POSITIONAL_OR_KEYWORD}

    @wraps(function)
    def staged(*subject: Any, **options: Any) -> Any:
        if subject or not subject_names.isdisjoint(options):
            return function(*subject, **options)
        try:
            parameters.bind_partial(None, **options)  # a misspelling is the likelier cause
            parameters.bind(None, **options)
        except TypeError as error:
            raise TypeError(f"{function.__name__}(): {error}") from None
        return Configured(staged, tuple((k, _lasting(options[k])) for k in sorted(options)))

    return cast("Stage[A, Options, B]", staged)


def _lasting(option: object) -> object:
    """A generator, `zip` or the like as a tuple, since a stage may run twice. A file stays one."""
    is_plain = isinstance(option, Iterator) and type(option).__module__ in ("builtins", "itertools")
    return tuple(cast("Iterator[Any]", option)) if is_plain else option


@overload
def pipe(value: A, /) -> A: ...
@overload
def pipe(value: A, f: Callable[[A], B], /) -> B: ...
@overload
def pipe(value: A, f: Callable[[A], B], g: Callable[[B], C], /) -> C: ...
@overload
def pipe(value: A, f: Callable[[A], B], g: Callable[[B], C], h: Callable[[C], D], /) -> D: ...
@overload
def pipe(
    value: A, f: Callable[[A], B], g: Callable[[B], C], h: Callable[[C], D], i: Callable[[D], E], /
) -> E: ...
@overload
def pipe(
    value: A,
    f: Callable[[A], B],
    g: Callable[[B], C],
    h: Callable[[C], D],
    i: Callable[[D], E],
    j: Callable[[E], F],
    /,
) -> F: ...
@overload
def pipe(
    value: A,
    f: Callable[[A], B],
    g: Callable[[B], C],
    h: Callable[[C], D],
    i: Callable[[D], E],
    j: Callable[[E], F],
    k: Callable[[F], Any],
    /,
    *rest: Callable[[Any], Any],
) -> Any: ...
def pipe(value: Any, /, *functions: Callable[[Any], Any]) -> Any:
    """Pass a value through functions, left to right.

    >>> pipe(-3, abs, str)
    '3'
    """
    return toolz.pipe(value, *functions)
