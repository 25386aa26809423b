"""How good a fit is, which `fit` says first: its held-out figures, its size and its columns.

The figures are of the folds, or else of the file of `--validate`, or else of the rows that
`--cover` or `--honest` held back. Where no row was held out there are none.
"""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial
from typing import NamedTuple

from attrs import evolve
from toolz import valmap

import funtree as ft
from funtree.cli import study
from funtree.cli.arguments import Arguments, flag
from funtree.cli.reading import AnyTable
from funtree.cli.report import selecting
from funtree.cli.summary import Fit, size_text, tested_text
from funtree.core.model import TreeOrModel, tree_of, unguaranteed
from funtree.core.wording import loss_text
from funtree.data.digests import is_training_table
from funtree.infer.savings import impurity_loss
from funtree.objectives.plain import objective_of
from funtree.selection import chosen
from funtree.selection.findings import (
    HeldOut,
    constant_text,
    nearly_as_good,
    ranking_title,
    saving_text,
)
from funtree.support.figures import counted, figure, fixed, percent
from funtree.support.table import Record, printable

_IMPORTANT = 5  # columns
_NOTABLE = 0.01  # of the loss, for a column that only the trees of the folds ask about
_UNCOUNTED = ", before the honest counts"
_UNSHRUNK = ", before --shrink"


class Smaller(NamedTuple):
    """The smallest tree that is nearly as good, and any option that gives it."""

    leaves: int
    error: float
    se: float
    concordance: float | None
    option: str | None


class Quality(NamedTuple):
    """The `importances` are the training rows' if none were `held_out`."""

    held_out: HeldOut | None
    smaller: Smaller | None
    importances: Mapping[str, float]


def quality_of(
    fit: Fit,
    kept: ft.Model,
    data: AnyTable,
    args: Arguments,
    *,
    answering: ft.Dataset | None,
    calibrating: ft.Dataset | None,
) -> Quality:
    """The figures of a fit on `data`. The Model that is `kept` has not yet seen its validation."""
    with warnings.catch_warnings(action="ignore", category=ft.DataWarning):  # all were printed
        if fit.validation is not None:
            seen, tree = is_training_table(kept, fit.validation), fit.scores[fit.index].step.tree
            held = None if seen else _on_rows(tree, fit.validation, _how(fit, args))
        elif fit.scores:
            held = _in_folds(fit, data, args)
        elif calibrating is not None:
            rows = f"the {figure(len(calibrating))} that --cover held back"
            held = _on_rows(unguaranteed(kept), calibrating, rows)
        elif answering is not None:
            rows = f"the {figure(len(answering))} that --honest held back{_UNCOUNTED}"
            rows += _UNSHRUNK * (args.shrink is not None)
            held = _on_rows(fit.tree, answering, rows)
        else:
            held = None
        if held is None:
            return Quality(None, None, ft.importances(fit.tree))
        return Quality(held, _smaller(fit, held, args) if fit.scores else None, held.importances)


def _how(fit: Fit, args: Arguments) -> str:
    """How the steps were scored, which was before anything else was done to the chosen one."""
    honest = _UNCOUNTED * bool(args.honest)
    return tested_text(fit, args) + honest + _UNSHRUNK * (args.shrink is not None)


def _in_folds(fit: Fit, data: AnyTable, args: Arguments) -> HeldOut:
    own, roots = fit.scores[fit.index], fit.scores
    if fit.tree.stats.equation:  # the last step is then one equation, and no constant
        roots = study.cross_validated(data.with_objective(None), ft.cart(max_depth=0), args)
    figures = own.error, own.se, roots[-1].error, own.concordance
    return HeldOut(_how(fit, args), *figures, dict(own.importances or {}))


def _on_rows(tree: TreeOrModel, rows: ft.Dataset, name: str) -> HeldOut:
    root, found = tree_of(tree).stats, ft.evaluate(tree, rows)
    constant = ft.Leaf(root.bare if root.equation else root)
    baseline = ft.evaluate(constant, rows.with_objective(None) if root.equation else rows).loss
    saved = ft.importances(tree, rows)
    return HeldOut(name, found.loss, found.se, baseline, _concordance(found), saved)


def with_concordance(scores: Sequence[ft.Scored], rows: ft.Dataset) -> Sequence[ft.Scored]:
    """Scores from `validate` that can also tell their concordance, as those from folds can."""

    @cache
    def concordance(index: int) -> float | None:
        with warnings.catch_warnings(action="ignore", category=ft.DataWarning):
            return _concordance(ft.evaluate(scores[index].step.tree, rows))

    return [evolve(each, concordance=partial(concordance, i)) for i, each in enumerate(scores)]


def _concordance(found: ft.Evaluation) -> float | None:
    return found.auc if found.labels and len(found.known) == 2 else found.concordance


def _smaller(fit: Fit, held: HeldOut, args: Arguments) -> Smaller | None:
    """`--within-se` cannot give it if a still smaller tree, which ranks worse, is in the margin."""
    own, within = nearly_as_good(fit.scores, held.baseline, fit.tree.stats)
    if own.step.leaves >= fit.scores[fit.index].step.leaves:
        return None
    option = None
    if chosen(fit.scores, within_se=within) is own:
        option = f"--within-se {within:f}"
    elif words := selecting(args):
        option = str(study.alpha_cells(own.step)["alpha"]).join(words)
    return Smaller(own.step.leaves, own.error, own.se, own.concordance, option)


def quality_lines(quality: Quality, fit: Fit, args: Arguments) -> Iterator[str]:
    """A few lines, of which the first say how good the tree is on new rows."""
    (held, smaller, _), root = quality, fit.tree.stats
    measure, ranking = objective_of(root).score_title, ranking_title(root)
    if held is None:
        yield from _unmeasured_lines(fit, args)
    else:
        yield f"On held-out rows ({held.how}):"
        yield from (f"  {line}" for line in _measured_lines(held, fit))
    yield f"Size: {size_text(fit.tree)}."
    if held and smaller:
        also = f" and {ranking} {fixed(smaller.concordance)}" * (smaller.concordance is not None)
        loss = loss_text(root, smaller.error, baseline=held.baseline)
        leaves = counted(smaller.leaves, "leaf", "leaves")
        yield f"Nearly as good: {leaves}, with {measure} {loss}{also}."
        option = smaller.option or "--report FILE, and download it from that page"
        verb = "prune instead with" if option.startswith("--alpha") else "add"
        yield f"  To get that tree, {verb} {option}."
    elif held and fit.scores and fit.tree.children and not args.within_se:
        yield "No smaller tree is nearly as good."
    if columns := _columns(quality, fit)[:_IMPORTANT]:
        listed = ", ".join(text for text, saved in columns if saved > 0) or "none"
        loss = impurity_loss(objective_of(root)).title
        unit = "the" if objective_of(root).signed else "the share of the"
        how = f"{unit} held-out {loss} that each saves" if held else "their share in training"
        yield f"Columns that matter, by {how}:"
        yield f"  {listed}"


def other_columns(quality: Quality, fit: Fit) -> Iterator[str]:
    """A line on the columns that the first lines had no room for, or that saved nothing."""
    columns = enumerate(_columns(quality, fit))
    if others := [text for rank, (text, saved) in columns if rank >= _IMPORTANT or saved <= 0]:
        yield f"Columns that matter less: {', '.join(others)}."


def quality_record(quality: Quality, fit: Fit) -> Record:
    """The same facts, for a program to read. An error is a mean loss, and never its root."""
    (held, smaller, importances), root = quality, fit.tree.stats

    def record(figures: HeldOut | Smaller) -> Record:
        found = figures._asdict()
        found[ranking_title(root).lower()] = found.pop("concordance")
        return {name: value for name, value in found.items() if name != "importances"}

    return {
        "held_out": held and {"loss": objective_of(root).title} | record(held),
        "smaller": smaller and record(smaller),
        "importances": importances if held else None,
        "training_importances": None if held else importances,
    }


def _measured_lines(held: HeldOut, fit: Fit) -> Iterator[str]:
    root = fit.tree.stats
    constant = constant_text(root, held.baseline if fit.method == "cross-validation" else None)
    objective, own = objective_of(root), loss_text(root, held.error, held.se, held.baseline)
    if isinstance(root, ft.Counts) and objective.recorded is None:
        own += f" (accuracy {percent(1 - held.error, 3)})"
    name, baseline = objective.score_title, loss_text(root, held.baseline)
    yield f"{name[0].upper()}{name[1:]} {own}, against {baseline} for {constant}."
    if held.concordance is not None:
        name = ranking_title(root)
        yield f"{name[0].upper()}{name[1:]} {fixed(held.concordance)}, against 0.5 for guessing."
    if objective.actions:
        gain = held.baseline - held.error
        yield f"Per row, the tree earns {figure(abs(gain), 4)} {'less' if gain < 0 else 'more'}."


def _unmeasured_lines(fit: Fit, args: Arguments) -> Iterator[str]:
    if fit.validation is not None:
        yield "On held-out rows: not measured, since --validate names the training rows."
        yield "  To measure it, give a file of other rows, or --folds 10 in its place."
        return
    yield "On held-out rows: not measured, since every row was used to grow the tree."
    instead = [flag(name) for name in args.given("no_prune", "alpha", "confidence")]
    folds = f"--folds 10 in place of {instead[0]}" if instead else "--folds 10"
    yield "  To measure it, --save the tree and run funtree score on other rows."
    if fit.method != "none" or args.no_prune:  # or else the table has one row
        yield f"  Or give {folds}, to prune by cross-validation."


def _columns(quality: Quality, fit: Fit) -> list[tuple[str, float]]:
    """The tree's columns, and any others that saved much in the folds, with their figures."""
    asked, found = ft.needs(fit.tree), dict(quality.importances)
    found |= {name: 0 for name in asked if name not in found}
    signed = quality.held_out is not None and objective_of(fit.tree.stats).signed
    return [
        (f"{printable(name)} {saving_text(saved, signed=signed)}", saved)
        for name, saved in (found if signed else valmap(lambda x: round(x, 3), found)).items()
        if name in asked or (asked and saved >= _NOTABLE and not signed)
    ]
