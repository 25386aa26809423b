"""`fit --report`: the explorer, open at the tree that was kept."""

import shlex

from attrs import evolve

import funtree as ft
from funtree.cli import study
from funtree.cli.arguments import Arguments, flag
from funtree.cli.summary import Fit
from funtree.data.opening import file_name
from funtree.export.series import Subject


def report(fit: Fit, kept: ft.Model, args: Arguments) -> str:
    """The explorer, open at the tree that was kept. One that is on no path starts its own.

    An optimal tree's prunings are shown by size, without alphas, since that learner's `--alpha`
    finds other trees.
    """
    schema = kept.schema
    subject: Subject = fit.scores or fit.sizes or (fit.grown if fit.step else fit.tree)
    about = [file_name(args.file), f"grown by {args.learner_name}"]
    if args.honest:
        about.append("pruned on other rows: pruning it further ends its honesty")
        title = f"The honest tree for {schema.target}"
        return ft.to_html(kept, cost=args.cost_function, title=title, about=about)
    if args.learner == "optimal" and not args.is_by_size:
        subject = _by_size(fit, args)
        about.append("the smaller trees are prunings of the largest, and are not proved optimal")
    elif fit.method == "pessimistic":
        about.append("already pruned pessimistically: fit --alpha does not select these trees")
    elif not args.is_by_size:
        about.append(f"fit {_selecting(args)} grows a step again")
    later = dict(args.given("shrink", "fill_gaps", "cover"))
    if fit.method == "validation":
        about.append(f"validated on {file_name(args.validate)}")
        later.pop("fill_gaps", None)  # the steps were scored with their fillers, and keep them
    if later:
        about.append(f"shown and downloaded without {' and '.join(map(flag, later))}")
    return ft.to_html(
        subject,
        cost=args.cost_function,
        step=fit.index,
        within_se=args.within_se or 0,
        title=f"{'Trees by size' if args.is_by_size else 'Pruning the tree'} for {schema.target}",
        schema=schema,
        about=about,
    )


def _by_size(fit: Fit, args: Arguments) -> Subject:
    """The steps of a fit's path, with any scores, as trees that no alpha is said to select."""
    if fit.scores:
        return [evolve(score, step=evolve(score.step)) for score in fit.scores]
    return {step.leaves: step.tree for step in fit.path(args.cost_function)}


def _selecting(args: Arguments) -> str:
    """The options that take the place of this fit's way of pruning, to select by an alpha."""
    cost = ["--cost", args.cost] if args.cost else []
    folds = ["--ignore", column] if (column := study.fold_column(args)) else []
    return " ".join(["--alpha A", *map(shlex.quote, cost + folds)])
