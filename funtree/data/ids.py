"""Columns that only name or number their rows. A tree can fit anything by one, and learns nothing.

Text shows that by its cells. Distinct whole numbers may as well be amounts, so their name must say
it. Where a table has no names, it is shown by how closely the numbers are packed.
"""

import re

import numpy as np

from funtree.data.columns import Column, Numbers
from funtree.data.summaries import FeatureSummary
from funtree.errors import DataError, option

_NEARLY_ALL = 0.9  # the share of distinct cells in an id, since real tables repeat a few rows
_FEW_ROWS = 10  # in fewer, any text may well be unique
_SCALES = range(2, 121), range(1800, 2101)  # a table may have a row for each age, or each year

_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])|[\W_]+")
# What a row may be. One of these words alone names an id, whereas `loan` may be an amount.
_ROWS = (
    "row|record|case|obs|observation|serial|customer|client|user|member|employee|student|patient|"
    "subject|subj|participant|respondent|person"
)
_THINGS = (
    f"{_ROWS}|sample|seq|sequence|code|order|invoice|account|emp|ticket|transaction|item|loan|"
    "policy|claim|application|contract|booking|listing|product|acct|cust|rec|pat|pt|entry|line|"
    "file|chart|card|roll|reg|registration|ref|reference|receipt|badge|passenger|household|phone"
)
# Other words that end in "id" are run together, as in pid and hhid.
_WORDS_IN_ID = (
    r"aid|mid|kid|lid|grid|covid|(max|min|high|low|avg|best|last|final|open)?bid"
    r"|.*(paid|acid|lipid|liquid|fluid|solid|valid|hybrid|rapid|humid|[lnpr]oid|ioid)"
)
_ID_NAME = re.compile(
    rf"(.* )?(id|uid|uuid|guid|identifier)|id .*|(?!({_WORDS_IN_ID})$)[a-z]+id"
    rf"|{_ROWS}|(.* )?({_THINGS}) ?(id|no|nr|num|number|index|key|code)"
    r"|index|idx|no|nr|pk|mrn|ssn|seqn?|s[lr]? ?no|row ?names?|unnamed[ \d]+|level 0|#|№|.*nummer"
    r"|.*[^\x00-\x7f信型][号號]|.*[编編][码碼]|.*[^\x00-\x7f]id"
)
_NUMBER_SIGN = re.compile(rf"({_THINGS})[ _]?#|\.\.\.1", re.I)  # the last is from R's readr


def says_id(name: str) -> bool:
    """Whether a column's name is one that ids go by.

    >>> [says_id(name) for name in ("pid", "PatientNo", "病历号", "paid", "atomic number")]
    [True, True, True, False, False]
    """
    words = _WORD_START.sub(" ", name).strip() or name
    return bool(_ID_NAME.fullmatch(words.casefold()) or _NUMBER_SIGN.fullmatch(name))


def is_id(summary: FeatureSummary, rows: int) -> bool:
    """Whether a feature is text, or whole numbers that `says_id`, with nearly no value repeated."""
    if not summary.may_be_id or summary.known < (2 if says_id(summary.name) else _FEW_ROWS):
        return False
    needed = max(rows / 3 if summary.categorical else 2, _NEARLY_ALL * summary.known)
    low, high = summary.distinct()
    if low < needed <= high:
        either = option("ignore") + " or " + option("keep")
        raise DataError(
            f"column {summary.name!r} has so many distinct cells that it may be an id: "
            "name it in " + either,
            column=summary.name,
        )
    return low >= needed


def is_counter(column: Column) -> bool:
    """Whether a column is distinct whole numbers, so close that measurements would have repeated.

    Of n measurements over a span of s whole numbers, at least n² / 2s pairs are expected to be
    equal. That must exceed 5, so 1 to 10 is no counter. The rows' order has no say.
    """
    if not isinstance(column, Numbers) or not column.values[0].is_integer():
        return False
    values = column.values
    low, high = float(values.min()), float(values.max())
    if not len(values) <= high - low + 1 < len(values) ** 2 / 10:
        return False
    are_whole = (values == np.floor(values)).all()
    is_scale = any(int(low) in scale and int(high) in scale for scale in _SCALES)
    return bool(are_whole) and not is_scale and len(np.unique(values)) == len(values)


def is_unnamed_index(name: object) -> bool:
    """Whether pandas or Dask made up this name, to store a frame's row labels as a column."""
    return re.fullmatch(r"__index_level_\d+__|__null_dask_index__", str(name)) is not None
