"""A Stability as a picture: how often each feature is used, and where its thresholds fall."""

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from funtree.errors import whole
from funtree.export.palette import HUES, MUTED, WASH
from funtree.plot.canvas import literal, new_figure, shortened
from funtree.selection.stability import Stability
from funtree.stage import stage

_BLUE, _ORANGE = HUES[:2]


@stage
def stability(found: Stability, /, *, max_features: int = 15) -> Figure:
    """The `max_features` most used features of `stability`'s result, and each tree's thresholds.

    A threshold is placed by the share of the rows at or below it, so all features have one scale.
    """
    if not isinstance(found, Stability):
        raise ValueError(f"expected what funtree.stability gives, not {type(found).__name__}")
    shown = found.features[: whole("max_features", max_features, least=1)]
    places, text = range(len(shown)), literal()
    figure = new_figure(9.6, 1.9 + 0.42 * len(shown))
    uses, cuts = figure.subplots(1, 2, sharey=True, width_ratios=[2, 3])
    uses.barh(places, [each.used for each in shown], 0.7, color=_BLUE, label="used")
    uses.barh(places, [each.at_root for each in shown], 0.35, color=_ORANGE, label="at the root")
    uses.set_yticks(places, [shortened(each.feature) for each in shown], **text)
    uses.set(xlabel="share of the trees", ylim=(max(len(shown), 1) - 0.5, -0.5))
    for place, each in enumerate(shown):
        if each.positions:
            cuts.axhline(place, color=WASH, zorder=0)
            cuts.vlines(each.positions, place - 0.3, place + 0.3, color=_BLUE, alpha=0.45)
            cells = each.cells()
            span = " to ".join(dict.fromkeys(str(cells[end]) for end in ("from", "to")))
            where = cuts.get_yaxis_transform()
            cuts.text(1.02, place, span, transform=where, va="center", color=MUTED, **text)
    cuts.set_xlabel("share of the rows at or below each tree's threshold")
    cuts.tick_params(left=False)
    for axes in uses, cuts:
        axes.set_xlim(0, 1)
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.spines[["top", "right"]].set_visible(False)
    uses.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False, borderaxespad=0)
    figure.suptitle(found.summary(), fontsize="medium")
    return figure
