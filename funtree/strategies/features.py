"""The features that trees and datasets are drawn over: a name, and a few values of one kind.

Values come from small pools, so that ties and repeats are common and not a rare accident.
"""

from collections.abc import Collection
from datetime import date, datetime, timedelta
from functools import lru_cache

from attrs import frozen
from hypothesis import strategies as st

from funtree.core.values import Value

Text = st.SearchStrategy[str] | None

_FLOATS = st.floats(allow_nan=False, allow_infinity=False)
_ORDERED: dict[str, st.SearchStrategy[Value]] = {
    "number": st.integers(0, 9).map(float) | st.integers(-20, 20).map(lambda n: n / 10) | _FLOATS,
    "huge": st.integers(1, 9).map(lambda n: 2**53 + n),
    "date": st.integers(0, 9).map(lambda n: date(2024, 2, 25) + timedelta(days=n)),
    "datetime": st.datetimes(datetime(2024, 1, 1), datetime(2024, 1, 3)).map(
        lambda instant: instant.replace(fold=0)
    ),
    "time": st.times().map(lambda clock: clock.replace(fold=0)),
    "duration": st.timedeltas(timedelta(days=-2), timedelta(days=2)),
}
KINDS = ("number", "text", "boolean", "code", "huge", "date", "datetime", "time", "duration")
COMMON_KINDS = KINDS[:4]


@frozen
class Feature:
    """A name, and the sorted values that its cells or thresholds are taken from."""

    name: str
    kind: str
    values: tuple[Value, ...]

    @property
    def ordered(self) -> bool:
        return self.kind in _ORDERED


def check_kinds(kinds: Collection[str]) -> None:
    """Refuse kinds of feature that cannot be drawn."""
    if not kinds or not set(kinds) <= set(KINDS):
        raise ValueError(f"kinds must be some of {', '.join(KINDS)}, not {kinds!r}")


def check_task(task: str | None) -> None:
    """Refuse anything but a task, or `None` for either."""
    if task not in (None, "classification", "regression"):
        raise ValueError(f'task must be "classification", "regression" or None, not {task!r}')


def tasks(task: str | None) -> st.SearchStrategy[str]:
    """The task asked for, or else either."""
    return st.sampled_from([task] if task else ["classification", "regression"])


@st.composite
def feature_lists(
    draw: st.DrawFn, kinds: Collection[str], text: Text, max_features: int
) -> list[Feature]:
    """One or more features with distinct names."""
    count = draw(st.integers(1, max_features))
    if text is None:
        names = [f"x{i}" for i in range(count)]
    else:
        names = draw(st.lists(text, min_size=1, max_size=count, unique=True))
    chosen = [draw(st.sampled_from([kind for kind in KINDS if kind in kinds])) for _ in names]
    return [
        Feature(name, kind, draw(_pools(kind, text)))
        for name, kind in zip(names, chosen, strict=True)
    ]


def label_sets(text: Text) -> st.SearchStrategy[tuple[Value, ...]]:
    """Two or three sorted labels."""
    if text is None:
        return st.sampled_from([("a", "b"), ("a", "b", "c")])
    return _distinct(text, 3)


@lru_cache  # making a strategy takes longer than drawing from it
def _pools(kind: str, text: Text) -> st.SearchStrategy[tuple[Value, ...]]:
    match kind:
        case "boolean":
            return st.just((False, True))
        case "code":
            return st.integers(2, 4).map(lambda count: tuple(range(count)))
        case "text" if text is None:
            return st.integers(2, 5).map(lambda count: tuple("pqrst"[:count]))
        case "text" if text is not None:
            return _distinct(text, 5)
        case _:
            return _distinct(_ORDERED[kind], 6)


def _distinct(values: st.SearchStrategy[Value], most: int) -> st.SearchStrategy[tuple[Value, ...]]:
    return st.lists(values, min_size=2, max_size=most, unique=True).map(lambda v: tuple(sorted(v)))
