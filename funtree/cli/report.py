"""`fit --report`: the explorer, open at the tree that was kept."""

import os
import shlex

from attrs import evolve

import funtree as ft
from funtree.cli import study
from funtree.cli.arguments import Arguments
from funtree.cli.summary import Fit
from funtree.data.opening import file_name
from funtree.export.html import Kept, Page, page_text
from funtree.export.series import Subject, series_of
from funtree.selection.findings import HeldOut

# What may be done to the chosen tree, by the option that asks for it.
_LATER = {
    "honest": "counted again on rows that played no part in growing it",
    "shrink": "shrunk",
    "fill_gaps": "given fillers for missing values",
    "cover": "given {cover} from held-out rows",
}


def report(fit: Fit, kept: ft.Model, held: HeldOut | None, args: Arguments) -> str:
    """The explorer, open at the tree that was kept. One that is on no path starts its own.

    An optimal tree's prunings are shown by size, without alphas, since that learner's `--alpha`
    finds other trees.
    """
    subject: Subject = fit.scores or fit.sizes or (fit.grown if fit.step else fit.tree)
    about = [_shared_name(args.file), f"grown by {args.learner_name}"]
    if args.learner == "optimal" and not args.is_by_size:
        subject = _by_size(fit, args)
        about.append("the smaller trees are prunings of the largest, and are not proved optimal")
    elif fit.method == "pessimistic":
        about.append("already pruned pessimistically")
    later = dict(args.given(*_LATER))
    if fit.method == "validation":
        about.append(f"validated on {_shared_name(args.validate)}")
        later.pop("fill_gaps", None)  # the steps were scored with their fillers, and keep them
    done = ", and ".join(_LATER[option] for option in later)
    note = (
        f"This tree was then {done.format(cover=kept.calibration and kept.calibration.title)}. "
        f"The {'errors' if fit.scores else 'training figures'} and the other trees on this page "
        "are from before that."
    )
    series = series_of(subject, args.cost_function).with_schema(kept.schema)
    shown = Kept(kept, note) if later else None
    command = None if fit.method == "pessimistic" else selecting(args)
    page = Page(series, fit.index, args.within_se or 0, None, about, held, shown, command)
    return page_text(page)


def _shared_name(path: str) -> str:
    """A file's or folder's own name. The page will be passed on, so it tells no more than that."""
    return file_name(path if path == "-" else os.path.basename(os.path.abspath(path)))


def _by_size(fit: Fit, args: Arguments) -> Subject:
    """The steps of a fit's path, with any scores, as trees that no alpha is said to select."""
    if fit.scores:
        return [evolve(score, step=evolve(score.step)) for score in fit.scores]
    return {step.leaves: step.tree for step in fit.path(args.cost_function)}


def selecting(args: Arguments) -> tuple[str, str] | None:
    """The options that take the place of this fit's way of pruning, before and after an alpha."""
    if args.is_by_size or args.learner == "optimal":
        return None
    column = study.fold_column(args)
    if column and args.given("honest", "cover"):  # without it, other rows would be held back
        return None
    others = ["--cost", args.cost] * bool(args.cost) + ["--ignore", column] * bool(column)
    return "--alpha ", "".join(f" {shlex.quote(word)}" for word in others)
