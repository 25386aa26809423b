"""One leaf as a segment of a population, and its row in a table."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Literal, TypeAlias, final

from attrs import field, frozen

from funtree.core.curves import SurvivalCurve, median_text
from funtree.core.values import Value
from funtree.core.wording import format_value
from funtree.data.text import cell_text
from funtree.infer.intervals import (
    Interval,
)
from funtree.infer.premises import KnownCells
from funtree.infer.rules import Rule
from funtree.objectives.terms import terms_objective
from funtree.support.figures import figure, fixed, percent
from funtree.support.table import Record

Source: TypeAlias = Literal["training", "held-out", "honest"]


@final
@frozen
class Segment:
    """One leaf, and the rows that reach it. `size` is their weight, and `share` its part of all.

    For classes, `rate` is the share of `label` among them; for numbers, `mean` is their mean.
    `lift` is that figure over the same one for all rows. Each is `None` where it is undefined.
    Under priors, all but `size` are for the stated population.

    Under an objective that is stated by terms, `value` takes the place of `mean`: it is what that
    objective would predict for just these rows, such as the effect of a treatment on them.

    For censored times, `events` is the weight of those that ended in one, and `median` is when
    their Kaplan–Meier `curve` reaches a half, if it does. `lift` is their hazard over that of all.

    Under rewards, `mean` is the mean reward of the action `label`, and `rewards` has them all.

    The `source` of the figures is the "training" rows, "held-out" ones or a Model's "honest"
    counts. Only the last two give `low` and `high`, the ends of a confidence interval at `level`.

    Where the way to the leaf asks about features that a Model has `filled`, `rule` covers the rows
    that have those cells. `rules` are all the leaf's rules, which cover every row that is counted.
    `known` is what is known of those rows' cells, so that the printed rule is true of them.
    """

    leaf: int
    rule: Rule
    size: float
    share: float
    lift: float | None
    label: Value = None
    rate: float | None = None
    mean: float | None = None
    value: float | None = field(default=None, kw_only=True)
    events: float | None = field(default=None, kw_only=True)
    median: float | None = field(default=None, kw_only=True)
    curve: SurvivalCurve | None = field(default=None, repr=False, kw_only=True)
    _means: tuple[tuple[Value, float | None], ...] = field(default=(), repr=False, kw_only=True)
    low: float | None = field(default=None, kw_only=True)
    high: float | None = field(default=None, kw_only=True)
    level: float | None = field(default=None, repr=False, kw_only=True)
    source: Source = field(default="training", kw_only=True)
    footnote: str = field(default="", eq=False, repr=False, kw_only=True)
    filled: tuple[str, ...] = field(default=(), repr=False, kw_only=True)
    rules: Sequence[Rule] = field(default=(), eq=False, repr=False, kw_only=True)
    known: KnownCells = field(factory=KnownCells, eq=False, repr=False, kw_only=True)

    @property
    def rewards(self) -> Mapping[Value, float | None]:
        """Each action's mean reward; empty, unless the rows have rewards."""
        return MappingProxyType(dict(self._means))

    def record(self) -> Record:
        """The segment as a row of a `Table`."""
        premises = self.known.in_full(self.rule.conditions) + self._filling()
        rule = {"rule": premises, "prediction": self.rule.recorded()}
        found = (
            {"mean": self.mean} if self.label is None else {"label": self.label, "rate": self.rate}
        )
        if self.is_valued:
            found = {"value": self.value}
        if self.events is not None:
            found = {"events": self.events, "median": self.median}
        if self._means:
            rewards = {f"reward_{cell_text(action)}": mean for action, mean in self._means}
            found = {"label": self.label, "mean": self.mean, **rewards}
        sizes = {"size": self.size, "share": self.share}
        trust = {"low": self.low, "high": self.high, "level": self.level, "source": self.source}
        return {"leaf": self.leaf, **rule, **sizes, **found, "lift": self.lift, **trust}

    def cells(self) -> Record:
        found: Record = {"mean": _figure(self.mean)}
        if self.label is not None:
            found = {
                "of": format_value(self.label),
                "rate": "-" if self.rate is None else percent(self.rate),
            }
        if self.is_valued:
            found = {"value": "-" if self.value is None else figure(self.value, 4)}
        if self.events is not None:
            median = "-" if self.curve is None else median_text(self.curve)
            found = {"events": figure(self.events), "median": median}
        rest: Record = {"lift": fixed(self.lift, 2)}
        if self._means:
            rest = {f"if {format_value(a)}": _figure(mean) for a, mean in self._means}
            found = {"action": format_value(self.label), "reward": _figure(self.mean)}
        return {
            "leaf": self.leaf,
            "size": figure(self.size),
            "share": percent(self.share),
            **found,
            **self._ends(),
            **rest,
            "rule": self.known.premises(self.rule.conditions) + self._filling() or "all rows",
        }

    @property
    def is_valued(self) -> bool:
        """Whether its figure is `value`."""
        stats = self.rule.stats
        return stats is not None and terms_objective(stats.objective) is not None

    def _ends(self) -> Record:
        if self.low is None or self.high is None:
            return {} if self.level is None else {"low": "-", "high": "-"}
        low, high = Interval(self.low, self.high).formatted(as_percent=self.mean is None)
        return {"low": low, "high": high}

    def _filling(self) -> str:
        return " (after filling)" if self.filled else ""


def _figure(mean: float | None) -> str:
    return "-" if mean is None else figure(mean, 4)
