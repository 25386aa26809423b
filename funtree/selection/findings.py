"""What is said first of a chosen tree, in `fit`'s summary and in the explorer alike."""

from collections.abc import Mapping, Sequence
from decimal import ROUND_FLOOR, Context, Decimal
from math import isclose
from typing import NamedTuple

from funtree.core.stats import Stats, is_squared
from funtree.core.wording import format_value
from funtree.costs import error
from funtree.objectives.hazards import survival_objective
from funtree.objectives.plain import objective_of
from funtree.selection.scores import Scored, chosen
from funtree.support.figures import figure, percent
from funtree.support.numbers import nearest

# What a tree that is nearly as good may give up, of the gain over the baseline.
_SLIGHT, _TOO_MUCH = 1 / 20, 1 / 4
_CONCORDANCE_LOST = 0.02  # at most


class HeldOut(NamedTuple):
    """A tree's mean loss on rows that it did not see, and the `baseline` of one constant there."""

    how: str  # which rows those were, in words
    error: float
    se: float
    baseline: float
    concordance: float | None  # for two classes, the AUC
    importances: Mapping[str, float]


def nearly_as_good(
    scores: Sequence[Scored], baseline: float, root: Stats
) -> tuple[Scored, Decimal]:
    """The smallest tree within a margin of the best that ranks nearly as well; and the margin.

    A tree of few leaves may label the rows as well as the best does, and yet have a far lower AUC.
    """
    within = _margin(best := chosen(scores), baseline, root)
    least, own = (best.concordance or 0) - _CONCORDANCE_LOST, chosen(scores, within_se=within)
    while own is not best and (own.concordance or 0) < least:
        scores = [each for each in scores if each is not own]
        own = chosen(scores, within_se=within)
    return own, within


def _margin(best: Scored, baseline: float, root: Stats) -> Decimal:
    """The standard errors by which a tree that is nearly as good may err more: 1, with two limits.

    On many rows a standard error is so small that the tree hardly shrinks, so a slight loss is
    always allowed. On few it may be all that the tree gains, so too much never is.
    """
    if not best.se or not (gain := baseline - best.error) > 0:
        return Decimal(0)
    slight = _SLIGHT * (gain if objective_of(root).signed else min(gain, best.error))
    reach = min(max(1, slight / best.se), _TOO_MUCH * gain / best.se)
    return Context(1, ROUND_FLOOR).create_decimal(reach)


def ranking_title(root: Stats) -> str:
    """What a tree's concordance is called."""
    return "concordance" if survival_objective(root.objective) else "AUC"


def constant_text(root: Stats, in_folds: float | None = None) -> str:
    """What the baseline predicts. Its error `in_folds` shows if their roots differ on a label."""
    objective = objective_of(root)
    if is_squared(root):
        return "the mean"
    if not (objective.judges_labels or objective.actions):
        return "one answer for all rows"
    if in_folds is not None and not isclose(in_folds, nearest(error(root) / root.n)):
        return "one answer for all rows"
    verb = "choosing" if objective.actions else "predicting"
    return f"always {verb} {format_value(root.prediction)}"


def saving_text(saved: float, *, signed: bool) -> str:
    """A column's importance: a share of the loss, or an amount of one that may be negative."""
    return figure(saved, 3) if signed else percent(round(saved, 3))
