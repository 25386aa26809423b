"""The ROC curve and the calibration of an Evaluation."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from funtree.core.values import Value
from funtree.core.wording import spell
from funtree.export.picture.palette import HUES, MUTED
from funtree.infer.evaluation import Evaluation
from funtree.infer.ranking import area
from funtree.infer.report import calibrated
from funtree.plot.figures import canvas, literal, new_figure
from funtree.stage import stage


@stage
def roc(found: Evaluation, /, *, label: Value = None, ax: Axes | None = None) -> Figure:
    """The ROC curve of a label against the rest: by default the second of two, or else of each."""
    figure, axes = _square(found, ax, "false positive rate", "true positive rate")
    several = label is None and 2 < len(found.known) <= len(HUES)
    labels = found.known if several else [found.label(label)]
    curves = {each: curve for each in labels if (curve := found.roc(each))}
    if not curves:
        raise ValueError("an ROC curve needs rows that have the label and rows that do not")
    lines = [
        axes.plot(*list(zip(*curve, strict=True))[1:], color=hue, marker=".")[0]
        for curve, hue in zip(curves.values(), HUES, strict=False)
    ]
    names = [f"{spell(each)}: AUC {area(curve):.3f}" for each, curve in curves.items()]
    for text in axes.legend(lines, names, loc="lower right", frameon=False).get_texts():
        text.set(**literal())
    return figure


@stage
def calibration(
    found: Evaluation, /, *, label: Value = None, bins: int = 10, ax: Axes | None = None
) -> Figure:
    """Observed against predicted rates, with dots as large as their bins. The diagonal is ideal."""
    figure, axes = _square(found, ax, "predicted probability", "observed rate")
    _, _, weights, predicted, observed = zip(*found.calibration(label, bins=bins), strict=True)
    sizes = [10 + 300 * weight / max(weights) for weight in weights]
    axes.plot(predicted, observed, color=HUES[0], linewidth=1)
    axes.scatter(predicted, observed, sizes, color=HUES[0], clip_on=False, zorder=3)
    axes.set_title(calibrated(found, label), **literal())
    return figure


def _square(found: Evaluation, ax: Axes | None, across: str, up: str) -> tuple[Figure, Axes]:
    if not isinstance(found, Evaluation):
        raise ValueError(f"expected what evaluate gives, not {type(found).__name__}")
    figure, axes = canvas(ax or new_figure(4.8, 4.8).add_subplot())
    axes.plot([0, 1], [0, 1], color=MUTED, linestyle="--", linewidth=1)
    axes.set(xlabel=across, ylabel=up, xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), aspect="equal")
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes
