"""The pruning explorer: one page, needing no network, whose slider steps through T0 … Tn.

The page holds a path's tree once, with the step at which each node is collapsed, or else every tree
of a family. That is all that its scripts need to show any step. The scripts are in `explorer/`,
but figures and names are written here, so that the page agrees with the other exports.
"""

import json
import zlib
from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from importlib.resources import files
from math import inf, isfinite
from string import Template
from typing import NamedTuple

from funtree.core.counted import has_counts
from funtree.core.model import Model, TreeOrModel
from funtree.core.schema import Schema
from funtree.core.stats import Stats
from funtree.core.wording import MARK_NOTE, format_value, loss_text
from funtree.costs import Cost, error, traits
from funtree.errors import whole
from funtree.export import captions
from funtree.export.html_tree import Json, finite, rated_labels, stored_tree
from funtree.export.palette import RAMP, class_colours
from funtree.export.rates import rate_title
from funtree.export.series import Series, Subject, series_of
from funtree.infer.savings import impurity_loss
from funtree.objectives.plain import objective_of
from funtree.pruning.path import Step
from funtree.selection.findings import (
    HeldOut,
    constant_text,
    nearly_as_good,
    ranking_title,
    saving_text,
)
from funtree.stage import stage
from funtree.support.figures import figure, fixed, legible, shortest
from funtree.support.numbers import Number, exact, nearest, non_negative
from funtree.support.table import printable

_SCRIPTS = (
    *("dom.js", "model.js", "layout.js", "drawing.js", "chart.js", "snapshot.js"),
    *("downloads.js", "findings.js", "pruning.js", "panels.js", "keyboard.js", "main.js"),
)


class Kept(NamedTuple):
    """A Model with the questions of the opening step, to show in its place, and how it differs."""

    model: Model
    note: str


class Page(NamedTuple):
    """What an explorer shows.

    `held_out` is of the opening `step`, where the caller knows more of that than the series does.
    `command` is the words around an alpha, in the options that grow its step again.
    """

    series: Series
    step: int
    within_se: Number
    title: str | None
    about: Sequence[str]
    held_out: HeldOut | None = None
    kept: Kept | None = None
    command: tuple[str, str] | None = None


@stage
def to_html(
    subject: Subject,
    /,
    *,
    cost: Cost | None = None,
    step: int | None = None,
    within_se: Number = 0,
    title: str | None = None,
    schema: Schema | None = None,
    about: Iterable[str] = (),
) -> str:
    """The explorer: an interactive web page, in which a slider prunes the tree.

    `subject` is a tree or Model, a mapping from sizes to trees, or the scores from `cross_validate`
    or `validate`. `title` is the page's heading.

    It opens at T`step`: by default the largest tree, and for scores the step that `select` chooses
    with the same `within_se`. `cost` defaults to `error`, and to the scores' own for a path.
    `schema`, such as `data.schema` and by default a Model's own, names the target and goes into
    the trees that are downloaded. `about` holds phrases to show under the title, such as the
    names of the table and the learner. A tree without counts has no path, and is shown alone.

    The page shows a Model's intervals, and any importances that the opening step's score has. It
    stores the tree once, with the step at which each node is collapsed, and draws only the boxes
    in view. Its size is about 65 kB, plus a little for each node.
    """
    non_negative("within_se", within_se)
    phrases = [about] if isinstance(about, str) else list(about)
    if not isinstance(title, str | None):
        raise ValueError(f"title must be text, not {title!r}")
    if not all(isinstance(phrase, str) for phrase in phrases):
        raise ValueError(f"about must be phrases of text, not {about!r}")
    if isinstance(subject, TreeOrModel) and not has_counts(subject):
        subject = {1: subject}
    series = series_of(subject, cost)
    if step is None:
        step = series.selected(within_se) if series.is_scored else 0
    if (step := whole("step", step, least=0)) >= len(series.steps):
        raise ValueError(f"step is {step}, but the path ends at step {len(series.steps) - 1}")
    series = series if schema is None else series.with_schema(schema)
    return page_text(Page(series, step, within_se, title, phrases))


def page_text(page: Page) -> str:
    """The HTML of a page."""
    series = page.series
    banner = captions.banner(series.trees[0])
    title = (banner or "A decision tree") if page.title is None else page.title
    size = f"n = {figure(series.root.n)}" if series.root.n else "no counts"
    about = [banner * (banner != title), *page.about, size, *captions.filler_notes(*series.trees)]
    data = json.dumps(_payload(page), separators=(",", ":"))
    return Template(_asset("page.html")).substitute(
        title=escape(printable(title)),
        about=escape(printable(" · ".join(filter(None, about)))),
        style=_asset("style.css"),
        data=b64encode(zlib.compress(data.encode())).decode(),
        script="\n".join(map(_asset, _SCRIPTS)),
    )


def _asset(name: str) -> str:
    return (files("funtree.export") / "explorer" / name).read_text(encoding="utf-8")


def _payload(page: Page) -> Json:
    """All that the page's scripts read, in plain values."""
    series, kept = page.series, page.kept
    first, root, held = series.trees[0], series.root, page.held_out
    measured = held or series.scores[page.step]
    return {
        "trees": [stored_tree(tree, series.schedule) for tree in series.trees],
        "kept": kept and stored_tree(kept.model, None) | {"note": kept.note},
        "isPath": series.schedule is not None,
        "opening": page.step,
        "leaves": [step.leaves for step in series.steps],
        "costs": list(map(finite, series.costs)),
        "alphas": list(map(_alpha, series.steps)) if series.schedule else None,
        "call": _call(series.cost),
        "command": page.command,
        "training": _training(series) if has_counts(first) else None,
        "validation": _validation(page) if series.is_scored else None,
        "heldBack": _held_back(held, root) if held and not series.is_scored else None,
        "ranking": measured and _ranking(measured.concordance, root),
        "importances": measured and _importances(measured.importances or {}, root),
        "prices": captions.price_list(root),
        "colours": _colours(root),
        "ramp": RAMP,
        "banner": captions.banner(first),
        "rateTitles": [rate_title(first, label) for label in rated_labels(root)],
        "prefix": captions.leaf_prefix(first),
        "defaultNote": captions.DEFAULT_NOTE,
        "markNote": MARK_NOTE,
        "priceNotes": captions.price_notes(root),
        "equationNotes": captions.equation_notes(*series.trees),
    }


def _colours(root: Stats) -> Json | None:
    if root.task == "regression":
        return None
    colours = class_colours(root)
    return {"hues": colours.colours, "key": colours.key()}


def _alpha(step: Step) -> tuple[str, str, str] | None:
    """The alpha and cp that select a step, if any do, and any fraction that `fit` prints for it.

    The page leads with the decimal, which can be compared with any g(t).
    """
    if step.alpha == step.until:
        return None
    alpha, cp = str(shortest(step.alpha, step.until)), str(step.heading()["cp"] or "")
    printed = str(legible(step.alpha, step.until, floats=False))
    return alpha.lower(), cp.lower(), printed * ("/" in printed)


def _call(cost: Cost | None) -> tuple[str, str]:
    """The words around an alpha, in the call that selects its step."""
    name = traits(cost).name or getattr(cost, "__name__", "…")
    return "prune(T0, alpha=", ")" if traits(cost).is_loss else printable(f", cost={name})")


def _against(root: Stats, baseline: float, in_folds: bool = False) -> str:
    """The loss of one constant, and what that predicts."""
    return f"{loss_text(root, baseline)} for {constant_text(root, baseline if in_folds else None)}"


def _training(series: Series) -> Json:
    """Each step's cost; and if that is the objective's, its mean loss on its own rows."""
    root, totals = series.root, series.costs
    pairs = zip(series.steps, totals, strict=True)
    costs = [figure(total if isfinite(total) else step.cost) for step, total in pairs]
    found: Json = {"costName": series.cost_name, "costs": costs, "name": series.error_name}
    found["isHonest"] = bool(captions.honesty_notes(series.trees[0]))
    n, baseline = nearest(root.n), nearest(exact(error(root.bare if root.equation else root)))
    if traits(series.cost).is_loss and all(map(isfinite, [*totals, baseline])) and 0 < n < inf:
        found["texts"] = [loss_text(root, total / n, baseline=baseline / n) for total in totals]
        found["against"] = _against(root, baseline / n)
    return found


def _validation(page: Page) -> Json:
    series, within_se = page.series, page.within_se
    root, scores, last = series.root, list(filter(None, series.scores)), series.scores[-1]
    folds, selected = max(len(score.fold_errors) for score in scores), series.selected(within_se)
    is_constant = last and last.step.leaves == 1 and not root.equation
    baseline = last.error if last and is_constant else None
    baseline = page.held_out.baseline if page.held_out else baseline
    near = None if baseline is None else nearly_as_good(scores, baseline, root)[0]
    smaller = next((i for i, score in enumerate(series.scores) if near and score is near), 0)
    (errors, ses), (limit, rule) = series.errors(), series.limit(within_se)
    return {
        "name": series.error_name,
        "folds": folds,
        "texts": [s and loss_text(root, s.error, s.se, baseline) for s in series.scores],
        "against": None if baseline is None else _against(root, baseline, bool(folds)),
        "values": list(map(finite, errors)),
        "ses": list(map(finite, ses)),
        "selected": selected,
        "withinSe": figure(within_se) if within_se else None,
        "smaller": max(selected, smaller),
        "rule": rule,
        "limit": finite(limit),
    }


def _held_back(held: HeldOut, root: Stats) -> Json:
    text = loss_text(root, held.error, held.se, held.baseline)
    return {"how": held.how, "text": text, "against": _against(root, held.baseline)}


def _ranking(concordance: float | None, root: Stats) -> tuple[str, str] | None:
    return None if concordance is None else (ranking_title(root), fixed(concordance))


def _importances(found: Mapping[str, float], root: Stats) -> Json | None:
    """What the features save on held-out rows. Only one step's are shown: each takes a pass."""
    loss = impurity_loss(objective_of(root))
    savings = [
        (format_value(name), saved, saving_text(saved, signed=loss.signed))
        for name, saved in found.items()
        if (saved if loss.signed else round(saved, 3)) > 0
    ]
    what = f"the {'amount' if loss.signed else 'share'} of the {printable(loss.title)}"
    return {"what": what, "savings": savings} if savings else None
