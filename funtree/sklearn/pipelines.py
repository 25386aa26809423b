"""What the steps of a Pipeline do to the columns that its tree reads.

An imported tree asks about the columns that the Pipeline is given. It can do so if each step only
chooses columns or fills in their missing cells with a constant, since the first renames a question
and the second only decides its default branch. Any other step is refused.
"""

from collections.abc import Iterator
from math import nan
from typing import Any, NamedTuple

from sklearn.feature_selection import SelectorMixin
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline

from funtree.core.values import is_missing
from funtree.errors import TreeError


class Input(NamedTuple):
    """A column that the tree reads: its name in the rows, and what its missing cells become."""

    name: str
    fill: Any = nan


def steps_of(estimator: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """The named steps that do something, through nested Pipelines. An estimator is one step."""
    if isinstance(estimator, Pipeline):
        for inner, step in estimator.steps:
            yield from steps_of(step, inner)
    elif estimator not in (None, "passthrough"):
        yield name, estimator


def check_step(name: str, step: Any) -> None:
    """Refuse a step that makes new values, which no question about the raw cells can stand for."""
    fills = type(step) is SimpleImputer and is_missing(step.missing_values)
    if not (isinstance(step, SelectorMixin) or (fills and not step.add_indicator)):
        raise TreeError(
            f"the Pipeline's step {name!r} ({type(step).__name__}) changes the cells that its tree "
            "reads: import pipeline[-1] and give it the rows of pipeline[:-1].transform, "
            "or fit the tree without that step"
        )


def after(inputs: list[Input], step: Any) -> list[Input]:
    """The columns that a selector or an imputer makes of these."""
    if isinstance(step, SelectorMixin):
        return [inputs[place] for place in step.get_support(indices=True)]
    return [
        Input(each.name, fill) if is_missing(each.fill) else each
        for each, fill in zip(inputs, step.statistics_.tolist(), strict=True)
        if not is_missing(fill)  # an imputer drops a column that held nothing
    ]
