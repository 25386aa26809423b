"""The figures that `gains` finds, and how they are shown."""

from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from heapq import nsmallest
from typing import Any, final, overload

from attrs import field, frozen

from funtree.core.values import Value
from funtree.core.wording import spell
from funtree.support.figures import figure, fixed
from funtree.support.numbers import nearest
from funtree.support.tabular import aligned, html_table

_SHOWN = 4  # tests per feature in a printed table


@final
@frozen
class FeatureGain:
    """One feature's figures. For regression, `gain` is the share of squared error removed.

    `threshold` is where an ordered feature has that gain. `gini` maps each value `a` to the Gini
    index left by asking "is it a?", or an ordered feature's best threshold to the index left by
    asking "is it at most that?". The key `None` asks "is it missing?". For regression,
    `squared_error` takes the place of `gini`.
    """

    feature: str
    gain: float
    split_information: float
    gain_ratio: float
    ordered: bool
    threshold: Value
    gini: Mapping[Value, Fraction] = field(factory=dict, hash=False)
    squared_error: Mapping[Value, Fraction] = field(factory=dict, hash=False)


@final
@frozen(repr=False)
class GainTable(Sequence[FeatureGain]):
    """A `FeatureGain` per feature, by position or name. `entropy` is H(D); `None` for numbers."""

    rows: tuple[FeatureGain, ...]
    entropy: float | None

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[FeatureGain]:
        return iter(self.rows)

    def __contains__(self, item: object) -> bool:
        return any(item in (row, row.feature) for row in self.rows)

    @overload
    def __getitem__(self, key: int | str) -> FeatureGain: ...
    @overload
    def __getitem__(self, key: slice) -> Sequence[FeatureGain]: ...
    def __getitem__(self, key: int | str | slice) -> FeatureGain | Sequence[FeatureGain]:
        if isinstance(key, str):
            return {row.feature: row for row in self.rows}[key]
        return self.rows[key]

    def __repr__(self) -> str:
        lines, title = self._shown()
        return f"{title}\n{aligned(lines)}"

    def _repr_html_(self) -> str:
        return html_table(*self._shown())

    def _shown(self) -> tuple[list[dict[str, Any]], str]:
        title = (
            "gain is the share of the squared error removed"
            if self.entropy is None
            else f"H(D) = {fixed(self.entropy, 6)} bits"
        )
        lines = [
            {"feature": row.feature}
            | {name: Decimal(fixed(bits, 6)) for name, bits in _figures(row).items()}
            | ({"threshold": _threshold(row)} if any(r.ordered for r in self) else {})
            | {self._impurity: _summary(row)}
            for row in self.rows
        ]
        return lines, title

    def records(self) -> list[dict[str, Any]]:
        """Flat rows of floats and text, for a DataFrame or JSON, with each best two-way test."""
        return [
            {"feature": row.feature, **_figures(row), "threshold": _threshold(row)}
            | dict(zip(("test", self._impurity), _best(row), strict=True))
            for row in self.rows
        ]

    @property
    def _impurity(self) -> str:
        return "squared_error" if self.entropy is None else "gini"


def _figures(row: FeatureGain) -> dict[str, float]:
    return {name: getattr(row, name) for name in ("gain", "split_information", "gain_ratio")}


def _threshold(row: FeatureGain) -> str | None:
    return None if row.threshold is None else spell(row.threshold)


def _tests(row: FeatureGain, most: int) -> list[tuple[str, Fraction]]:
    """The two-way tests that leave the least impurity, best first."""
    left = row.gini or row.squared_error
    sign = "<=" if row.ordered else "="
    return [
        ("is missing" if value is None else f"{sign} {spell(value)}", left[value])
        for value in nsmallest(most, left, key=left.__getitem__)
    ]


def _best(row: FeatureGain) -> tuple[str | None, float | None]:
    rounded = ((test, nearest(left)) for test, left in _tests(row, 1))
    return next(rounded, (None, None))


def _summary(row: FeatureGain) -> str:
    more = len(row.gini or row.squared_error) - _SHOWN
    shown = (
        f"{test}: {left if row.gini and left.denominator < 1000 else figure(left)}"
        for test, left in _tests(row, _SHOWN)
    )
    return ", ".join(shown) + (f", and {figure(more)} more" if more > 0 else "")
