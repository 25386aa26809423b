"""Colours for classes and means that colour-blind readers can tell apart.

Colour never stands alone: every leaf also names its prediction.
"""

from collections.abc import Iterable
from operator import attrgetter
from typing import TypeAlias

from attrs import frozen

from funtree.core.rewards import Rewards
from funtree.core.stats import Counts, Moments, Stats
from funtree.core.sums import Sums
from funtree.core.wording import format_value
from funtree.support.figures import figure

PAPER = "#ffffff"
INK = "#1c2430"
MUTED = "#525d6c"
LINE = "#b3bcc8"
WASH = "#e9edf2"

# Okabe and Ito's seven hues, then Paul Tol's indigo and wine, and near-black.
HUES = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442"),
    *("#332288", "#882255", "#222222"),
)
OTHER = "#c8c8c8"

# Low to high. Lightness falls all the way, so the order survives any colour vision, and grey.
RAMP = ("#f2d45c", "#8cc474", "#2f9e96", "#2468a2", "#332288")

_ESTIMATE = attrgetter("estimate")

Slice: TypeAlias = tuple[str, float]  # a colour, and its share of a bar


@frozen
class ClassColours:
    """A colour per label. When the hues run out, the lightest classes share a grey."""

    names: tuple[str, ...]
    colours: tuple[str, ...]

    def colour(self, stats: Stats) -> str:
        assert stats.task == "classification"
        return self.colours[stats.predicted]

    def bar(self, stats: Stats) -> list[Slice]:
        assert stats.task == "classification"
        shares = dict.fromkeys((*HUES, OTHER), 0.0)
        for place, share in bar_shares(stats):
            shares[self.colours[place]] += share
        return [(colour, share) for colour, share in shares.items() if share]

    def key(self) -> list[tuple[str, str]]:
        """Each colour, with what it stands for."""
        every = list(zip(self.colours, self.names, strict=True))
        named = [pair for pair in every if pair[0] != OTHER]
        rest = len(every) - len(named)
        return [*named, (OTHER, f"{figure(rest)} other classes")] if rest > 1 else every


@frozen
class RampColours:
    """A ramp of colour from the lowest mean to the highest."""

    low: Moments | Sums
    high: Moments | Sums

    def colour(self, stats: Stats) -> str:
        return ramp(self._place(stats))

    def bar(self, stats: Stats) -> list[Slice]:
        # The lowest mean keeps a stub, or it would show no colour at all.
        return [(self.colour(stats), 0.06 + 0.94 * self._place(stats))]

    def _place(self, stats: Stats) -> float:
        assert stats.task == "regression"
        span = self.high.estimate - self.low.estimate
        return float((stats.estimate - self.low.estimate) / span) if span else 0.5


Palette: TypeAlias = ClassColours | RampColours


def palette(root: Stats, shown: Iterable[Stats]) -> Palette:
    """Colours for the root's classes, or for the range of the means shown."""
    if root.task == "classification":
        return class_colours(root)
    means = [stats for stats in (root, *shown) if stats.task == "regression"]
    return RampColours(min(means, key=_ESTIMATE), max(means, key=_ESTIMATE))


def bar_shares(stats: Counts | Rewards) -> list[tuple[int, float]]:
    """The place of each label in a node's bar, and its share. An action fills the bar alone."""
    if isinstance(stats, Rewards):
        return [(stats.predicted, 1.0)] if stats.n else []
    n = stats.n
    return [(place, float(mass / n)) for place, mass in enumerate(stats.mass) if mass]


def class_colours(root: Counts | Rewards) -> ClassColours:
    """Colours that depend on the root alone, so that every pruning of a tree has the same."""
    indices = range(len(root.labels))
    amounts = root.totals if isinstance(root, Rewards) else root.mass
    heaviest = sorted(indices, key=amounts.__getitem__, reverse=True)[: len(HUES)]
    hue = dict(zip(sorted(heaviest), HUES, strict=False))
    return ClassColours(
        tuple(map(format_value, root.labels)), tuple(hue.get(i, OTHER) for i in indices)
    )


def ramp(place: float) -> str:
    """The colour at a place from 0 to 1.

    >>> ramp(0) == RAMP[0] and ramp(1) == RAMP[-1]
    True
    """
    along = place * (len(RAMP) - 1)
    stop = min(int(along), len(RAMP) - 2)
    return _mix(RAMP[stop], RAMP[stop + 1], along - stop)


def tint(colour: str) -> str:
    """A shade pale enough to write on."""
    return _mix(PAPER, colour, 0.15)


def _mix(start: str, end: str, share: float) -> str:
    channels = zip(bytes.fromhex(start[1:]), bytes.fromhex(end[1:]), strict=True)
    return "#" + bytes(round(a + (b - a) * share) for a, b in channels).hex()
