"""`cart`'s search under a loss that is stated by terms.

That loss is Python's to work out, and a call is worth making only for thousands of candidates. So
the tree grows a level at a time, and a level's nodes are searched together, in batches. The rest is
as for the built-in losses: the sorted columns, the order of the candidates, and the partitions.
Where the loss is plain arithmetic, a kernel works it out in Python's place.
"""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from math import log2
from threading import local
from typing import Any, NamedTuple, ParamSpec, TypeAlias, TypeVar

import numpy as np

from funtree.core.formulas import Formula
from funtree.core.terms import TOLERANCE, Floats, TermLoss, slopes_of
from funtree.errors import DataError
from funtree.grow.totals import row_terms
from funtree.grow.training import Training
from funtree.kernels.binary import PENDING, SPLIT, Workspace, workspace
from funtree.kernels.limits import weight_limit
from funtree.kernels.picking import pick_best, split_batch
from funtree.kernels.programs import program_of, search_by_program
from funtree.kernels.tally import Ints, Records, Sample, Settings
from funtree.kernels.terms import (
    NODE,
    PURE,
    SCAN,
    Batch,
    Candidates,
    list_candidates,
    round_amounts,
    sum_levels,
)
from funtree.support.jit import runner
from funtree.support.threads import stop_if_abandoned, thread_pool

P = ParamSpec("P")
R = TypeVar("R")
Digits: TypeAlias = tuple[Floats, Floats]  # of `weight_digits`

_BATCH_ROWS = 1 << 14  # a batch is the nodes that begin within one run of so many rows
_CANDIDATES = 1 << 15  # in one call of the loss: few enough for its arrays to stay in the cache
_ROUNDING = 4 * TOLERANCE  # of a candidate's loss, whose parts may be larger than its node's
_NO_SCORES = np.empty((0, 0))


class Grown(NamedTuple):
    """The splits of one batch, their subsets' levels, and their children that may be split."""

    splits: Records
    codes: Ints
    children: Records


def splits_on_terms(
    rows: Training, sample: Sample, settings: Settings, loss: TermLoss, digits: Digits, threads: int
) -> Iterator[Grown]:
    """Split the root, and every node below it that can be split."""
    search = _Search.of(rows, sample, settings, loss, digits)
    features, size = sample.keys.shape
    steps = 3 * features * search.width
    expected, spent = size * min(log2(size), settings.max_depth), 0
    level = np.zeros(1, PENDING)
    level["end"] = size
    with thread_pool(threads) if threads > 1 else nullcontext() as pool:
        while len(level):
            ends = np.cumsum(level["end"] - level["start"])
            spent += int(ends[-1])
            batches = np.split(level, np.flatnonzero(np.diff(ends // _BATCH_ROWS)) + 1)
            work = [steps * max(expected, spent)] * len(batches)
            each = pool.map if pool and len(batches) > 1 else map
            yield from (grown := list(each(search.split, batches, work)))
            level = np.concatenate([batch.children for batch in grown])


class _Search(NamedTuple):
    """What all batches share. Each writes only to its own rows' cells."""

    sample: Sample
    settings: Settings
    loss: TermLoss
    formula: Formula | None
    # After the terms comes what a unit of each row's weight would lose in a leaf of its own, if
    # that is finite for every row. `amounts` has the weight, and then the amounts of all these.
    terms: Floats
    amounts: Ints
    width: int  # how many sums the loss reads
    searches: Ints
    levels: int
    digits: Digits
    per_thread: local

    @classmethod
    def of(
        cls, rows: Training, sample: Sample, settings: Settings, loss: TermLoss, digits: Digits
    ) -> "_Search":
        terms, weights = row_terms(rows, loss), rows.data.weights
        if weights is not None:  # in their own unit, since a loss need not be in proportion to them
            sample = sample._replace(weight=weights.values[rows.source])
        with np.errstate(over="ignore"):
            if not np.isfinite((np.abs(terms) * sample.weight).sum(axis=1)).all():
                raise DataError(
                    f"the terms of {rows.data.objective} are too large to add in floats"
                )
        sample = sample._replace(label=_kinds_of_row(terms), boundary=0)
        alone = np.vstack([np.ones(len(rows)), terms])
        own, own_losses = loss.judge(alone)
        if _is_drowned(loss, alone * sample.weight, own):
            raise DataError(
                f"the objective {rows.data.objective} would miss real splits, since the rounding "
                "of its terms hides how the rows differ: subtract any large offset from the target"
            )
        terms = np.vstack([terms, own_losses]) if np.isfinite(own_losses).all() else terms
        orderings = 1 if settings.one_against_rest else len(loss.level_scores(alone[:, :1]))
        searches = [
            (feature, ordering)
            for feature, is_nominal in enumerate(sample.nominal)
            for ordering in range(orderings if is_nominal else 1)
        ]
        amounts = np.empty((len(rows), len(terms) + 1), np.int64)
        parts = np.ascontiguousarray(terms.T), amounts, len(alone), np.array(searches, np.int64)
        formula = loss.formula(len(alone), guarded=True)
        return cls(sample, settings, loss, formula, *parts, rows.levels, digits, local())

    def split(self, pending: Records, steps: float) -> Grown:
        """Find and apply the best split of each of some nodes."""
        work, *_ = self._arrays()
        common = self.sample, self.settings, work
        batch = self._opened(pending, work, steps)
        if self.sample.nominal.any():
            batch = self._with_scores(batch, work, steps)
        done, advance = 0, self._ask_loss if self.formula is None else self._run_formula
        while done < len(pending) * len(self.searches):
            stop_if_abandoned()
            with np.errstate(all="ignore"):
                done = advance(batch, done, steps)
        height, splits, codes = self._kernel(split_batch, steps)(batch.nodes, *common)
        children = work.stack[:height].copy()
        return Grown(work.splits[:splits].copy(), work.codes[:codes].copy(), children)

    def _ask_loss(self, batch: Batch, done: int, steps: float) -> int:
        """Weigh the candidates of some more scans, and return how many scans are then done."""
        work, listed, _ = self._arrays()
        common = batch, self.sample, self.settings, work, listed
        done, scans, count = self._kernel(list_candidates, steps)(*common, done, _CANDIDATES)
        for start in range(0, count, 2 * _CANDIDATES):
            some = slice(start, min(start + 2 * _CANDIDATES, count))
            left, right = (self.loss.judge(sums[:, some])[1] for sums in listed.sums)
            np.add(left, right, out=listed.losses[some])
        self._kernel(pick_best, steps)(*common, scans, _ROUNDING)
        return done

    def _run_formula(self, batch: Batch, done: int, steps: float) -> int:
        """`_ask_loss`, without a return to Python for each list of candidates."""
        work, listed, program = self._arrays()
        common = batch, self.sample, self.settings, work, listed
        search = self._kernel(search_by_program, steps)
        return search(*common, done, 64 * _CANDIDATES, program, _ROUNDING)

    def _opened(self, pending: Records, work: Workspace, steps: float) -> Batch:
        """The nodes with their sums, and with the bar that a first split must clear."""
        nodes = np.zeros(len(pending), NODE)
        nodes["start"], nodes["end"] = pending["start"], pending["end"]
        nodes["depth"], nodes["listed_by"] = pending["depth"], pending["feature"]
        shape = self.amounts.shape[1], len(nodes)
        totals, units = np.empty(shape, np.int64), np.empty(shape)
        first_level = np.zeros((len(nodes), len(self.sample.keys)), np.int64)
        batch = Batch(nodes, self.amounts, totals, units, self.searches, first_level, _NO_SCORES)
        weighted, spare = self.settings.weighted, work.tally.amount
        self._kernel(round_amounts, steps)(batch, self.sample, weighted, self.terms, spare)
        sums, least = np.split(totals * units, [self.width])
        predictions, losses = self.loss.judge(sums)
        tolerances = self.loss.tolerances(sums, predictions, losses)
        with np.errstate(all="ignore"):
            is_pure = (np.abs(losses - least) <= tolerances).any(axis=0)
            # A split that gains nothing is still made, since those below it may gain.
            nodes["bar"] = np.where(is_pure, PURE, np.nextafter(losses + tolerances, np.inf))
        nodes["feature"], nodes["tolerance"] = -1, tolerances
        return batch._replace(totals=totals[: self.width])

    def _with_scores(self, batch: Batch, work: Workspace, steps: float) -> Batch:
        """The batch with scores for each level of each node's categories."""
        most = np.minimum(batch.nodes["end"] - batch.nodes["start"], self.levels).sum()
        sums = np.empty((self.width, most * self.sample.nominal.sum()))
        count = self._kernel(sum_levels, steps)(batch, self.sample, self.settings, work, sums)
        return batch._replace(scores=self.loss.level_scores(sums[:, :count])) if count else batch

    def _kernel(self, function: Callable[P, R], steps: float) -> Callable[P, R]:
        return runner(function, work=steps, usual_types=not len(self.digits[1]))

    def _arrays(self) -> tuple[Workspace, Candidates, Any]:
        """This thread's working arrays."""
        if not hasattr(self.per_thread, "arrays"):
            rows, limit = len(self.amounts), weight_limit(*self.digits, self.levels)
            nodes = min(rows, _BATCH_ROWS)
            work = workspace(rows, 0, self.levels, limit)._replace(
                stack=np.empty(nodes + 2, PENDING), splits=np.empty(nodes, SPLIT)
            )
            room = _CANDIDATES + 2 * rows + 2  # the last scan may have two for each row
            scans, (begin, cut) = np.empty(_CANDIDATES, SCAN), np.empty((2, room), np.int32)
            sums, losses = np.empty((2, self.width, room)), np.empty(room)
            running, missing = np.empty(rows, np.int64), np.empty(self.width, np.int64)
            listed = Candidates(scans, begin, cut, running, missing, sums, losses)
            program = None if self.formula is None else program_of(self.formula, self.width)
            self.per_thread.arrays = work, listed, program
        arrays: tuple[Workspace, Candidates, Any] = self.per_thread.arrays
        return arrays


def _is_drowned(loss: TermLoss, by_row: Floats, predictions: Floats) -> bool:
    """Whether rounding could hide a split that saves a thousandth of all that splits can save.

    A choice, such as an action, does not move with the totals, and splits may truly save nothing.
    So may they where the rows' own `predictions` are all alike.
    """
    root = by_row.sum(axis=1, keepdims=True)
    best, whole = loss.judge(root)
    with np.errstate(all="ignore"):
        saving = np.abs(whole - loss.judge(by_row)[1].sum())
        return bool(
            (saving / 1000 < loss.tolerances(root, best, whole)).all()
            and np.ptp(predictions) > 64 * TOLERANCE * np.abs(predictions).max()
            and slopes_of(lambda sums: loss.judge(sums)[0], root, np.abs(root)).any()
        )


def _kinds_of_row(terms: Floats) -> Any:
    """A number for each row, which two rows share if they have the same terms."""
    kinds = np.zeros(terms.shape[1], np.int64)
    for term in terms:
        if kinds.max() + 1 < len(kinds):
            _, ranks = np.unique(term, return_inverse=True)
            _, kinds = np.unique(kinds * len(kinds) + ranks, return_inverse=True)
    return kinds.astype(np.int32)
