"""`fit --round`: the chosen tree gets short thresholds, from only the rows that grew it."""

from collections.abc import Sequence
from typing import Any

from attrs import evolve
from toolz import valmap

import funtree as ft
from funtree.cli.arguments import Arguments
from funtree.cli.output import working
from funtree.cli.reading import AnyTable
from funtree.cli.summary import Fit


def rounded(fit: Fit, data: AnyTable, args: Arguments) -> Fit:
    """The fit with its tree rounded, and any others that will be shown."""
    shorten = ft.round_thresholds(data=data)
    with working("rounding"):
        fit = evolve(fit, tree=shorten(fit.tree))
        if fit.validation is not None:  # whose rows may have changed sides
            chosen = fit.scores[fit.index]
            (new,) = ft.validate({chosen.step.leaves: shorten(chosen.step.tree)}, fit.validation)
            again = evolve(chosen, error=new.error, se=new.se)
            fit = evolve(fit, scores=[again if each is chosen else each for each in fit.scores])
        if fit.tree.children and not args.report:
            return fit
        sizes = fit.sizes and valmap(shorten, dict(fit.sizes))
        scores = fit.scores and _rounded_steps(fit.scores, data, args)
        return evolve(fit, grown=shorten(fit.grown), sizes=sizes, scores=scores)


def _rounded_steps(scores: Sequence[ft.Scored], data: AnyTable, args: Arguments) -> list[ft.Scored]:
    """The steps of a path are all cut from one tree, so only that need be rounded."""
    first, shorten = scores[0].step, ft.round_thresholds(data=data)
    if first.schedule is None:
        return [evolve(s, step=evolve(s.step, tree=shorten(s.step.tree))) for s in scores]
    whole = first.model.with_tree(first.schedule.tree) if first.model else first.schedule.tree
    path: Sequence[ft.Step[Any]] = ft.pruning_path(shorten(whole), cost=args.cost_function)
    return [evolve(score, step=step) for score, step in zip(scores, path, strict=True)]
