"""The table of pairs: every kind of model against everything that takes a model.

`kinds` holds the rows. A column is a test of one `kind`, marked with `@column`. Each cell either
passes that test, which takes what it expects from `plain` and `sums`, or is a listed refusal.
"""

from functools import wraps

import pytest

from tests.pairs.kinds import KINDS

NO_COUNTS = {"no_rows": "has counted no rows"}


def column(*names, **refusals):
    """Make a test the column of these functions or commands, and run it on every row.

    A keyword names a trait of the rows that are refused, and gives words of the message. Where a
    row has several of the traits, the first counts.
    """

    def on_every_row(test):
        @wraps(test)
        def cell(kind, **fixtures):
            message = next((words for k, words in refusals.items() if k in kind.traits), None)
            if message is None:
                return test(kind, **fixtures)
            with pytest.raises(ValueError, match=message):
                test(kind, **fixtures)

        cell.columns, cell.refusals = names, refusals
        quiet = pytest.mark.filterwarnings("ignore::funtree.DataWarning")
        return quiet(pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.name)(cell))

    return on_every_row


def close(expected):
    """Numbers, or lists of them to any depth, to within rounding. Anything else must be equal."""
    if isinstance(expected, list | tuple):
        return type(expected)(map(close, expected))
    if isinstance(expected, dict):
        return {key: close(value) for key, value in expected.items()}
    if isinstance(expected, str | None):
        return expected
    return pytest.approx(float(expected), rel=1e-9, abs=1e-12)
