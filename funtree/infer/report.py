"""An Evaluation in words and tables."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from funtree.core.values import Value
from funtree.core.wording import spell
from funtree.support.figures import counted, figure, fixed, plus_minus
from funtree.support.numbers import root_mean
from funtree.support.table import Record
from funtree.support.tabular import SCREENFUL, aligned

if TYPE_CHECKING:
    from funtree.infer.evaluation import Evaluation

_NAMES = {"auc": "AUC", "log_loss": "log loss", "brier": "Brier score", "r2": "R²"}
_MOST_COLUMNS = 10  # of a confusion matrix that is still easy to read


def report(found: "Evaluation", label: Value = None) -> str:
    """The loss, the other measures, and for classes the confusion and calibration tables."""
    return "\n\n".join(_parts(found, label))


def _parts(found: "Evaluation", label: Value) -> Iterator[str]:
    title, loss, se = _headline(found)
    measures: Any = list(found.record().items())[3:]
    named = ((_NAMES.get(k, k if found.labels else k.upper()), v) for k, v in measures)
    others = [f"{name} {figure(v, 4)}" for name, v in named if v is not None and name != title]
    yield (f"{counted(found.rows, 'row')}: {title} {plus_minus(loss, se)}\n" + ", ".join(others))
    if found.labels:
        hidden = max(len(found.labels) - SCREENFUL, 0)
        yield aligned(_classes(found)) + f"\n… {counted(hidden, 'more label')}" * (hidden > 0)
        yield f"{calibrated(found, label)}:\n{found.calibration(label)!r}"


def _headline(found: "Evaluation") -> tuple[str, float, float]:
    """The loss's name, mean and standard error. A squared error is given in the target's unit."""
    if found.objective is not None:
        return f"mean {found.objective.title}", found.loss, found.se
    if found.labels:
        return "error rate", found.loss, found.se
    return "RMSE", *root_mean(found.loss, found.se)


def calibrated(found: "Evaluation", label: Value = None) -> str:
    """The title of a calibration table."""
    likeliest = label is None and len(found.known) > 2
    return f"Calibration of {'the likeliest label' if likeliest else spell(found.label(label))}"


def _classes(found: "Evaluation") -> Iterator[Record]:
    confusion, precision, recall = found.confusion, found.precision, found.recall
    sizes: Any = Counter()
    for (truth, _), weight in confusion.items():
        sizes[truth] += weight
    columns = found.labels if len(found.labels) <= _MOST_COLUMNS else ()
    for truth in found.labels[:SCREENFUL]:
        yield {
            "truth": spell(truth),
            "n": figure(sizes[truth]),
            **{f"said {spell(said)}": figure(confusion[truth, said]) for said in columns},
            "precision": fixed(precision[truth]),
            "recall": fixed(recall[truth]),
        }
